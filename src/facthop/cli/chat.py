"""`facthop chat`."""

import sys

from facthop.cli import options, output
from facthop.cli.ask import AsOf, Only
from facthop.cli.base_or_server import BaseOrServer
from facthop.cli.display import show_answer
from facthop.cli.settings import model_choices
from facthop.errors import InputError, ReplyError

_PROMPT = "\n? "


def chat(
    threshold: options.Threshold = None,
    only: Only = None,
    as_of: AsOf = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Ask one question a line, and follow-ups. An empty line starts afresh, and Ctrl-D ends."""
    options.check_threshold(threshold, False)
    history: list[dict[str, str | None]] = []
    with BaseOrServer(kb, model_choices(model, base_url, encoder, planner, graph_model)) as base:
        while (question := _next_line()) is not None:
            if not question:
                history.clear()
                continue
            try:
                answer = base.ask(question, history=history, threshold=threshold, only=only or (), as_of=as_of)
            except (InputError, ReplyError) as error:
                output.warn(f"Could not answer: {error}")
                continue
            history.append({"question": answer.understood or question, "answer": "; ".join(answer.answers) or None})
            if as_json:
                output.emit(answer.to_dict())
            else:
                show_answer(answer)


def _next_line() -> str | None:
    try:
        return input(_PROMPT if sys.stdin.isatty() and sys.stdout.isatty() else "").strip()
    except EOFError:
        return None
