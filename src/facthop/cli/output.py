"""Writes to the terminal. Users' text is never markup, and its control characters are shown, not obeyed."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress as Bars
from rich.progress import TaskID
from rich.text import Text

from facthop.records import Problem, Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 10
_INTERRUPTED = 130

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def safe(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return safe(" ".join(text.split()))


def say(text: str) -> None:
    """Prints plain text, which skips the cost of styling."""
    sys.stdout.write(safe(text) + "\n")


def warn(text: str) -> None:
    err.print(Text(safe(text)))


def emit(row: dict[str, Any]) -> None:
    """Prints one line of JSON."""
    sys.stdout.write(json.dumps(row) + "\n")
    sys.stdout.flush()


def result(row: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        emit(row)
    else:
        say(text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        warn(f"Skipped {one_line(problem.name)}: {problem.reason}")


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def show_logs() -> None:
    logger = logging.getLogger("facthop")
    logger.handlers, logger.propagate = [_LogLines()], False
    logger.setLevel(logging.INFO)


class _ProgressDisplay:
    """A bar in a terminal; elsewhere, such as in a log file, a line now and then."""

    def __init__(self) -> None:
        self._bars = Bars(console=err, transient=True, redirect_stdout=False, speed_estimate_period=120)
        self._task: TaskID | None = None
        self._stage = ""
        self._started = self._shown = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if done >= total or stage != self._stage:
            self.stop()
        if done >= total:
            return
        if not self._stage:
            self._stage, self._started, self._shown = stage, now, now
        if err.is_interactive:
            if self._task is None:
                self._task = self._bars.add_task(stage)
                self._bars.start()
            self._bars.update(self._task, completed=done, total=total)
        elif done and now - self._shown >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - self._started) * (total - done) / done))
            warn(f"{stage}: {done / total:.0%}, {left} left")
            self._shown = now

    def stop(self) -> None:
        if self._task is not None:
            self._bars.stop()
            self._bars.remove_task(self._task)
        self._task, self._stage = None, ""


@contextmanager
def long_work() -> Iterator[Progress]:
    """A progress display for the block. Ctrl-C in it exits with status 130."""
    display = _ProgressDisplay()
    try:
        yield display
    except KeyboardInterrupt:
        display.stop()
        warn("Stopped. Finished work is kept; run the same command to go on.")
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        display.stop()
