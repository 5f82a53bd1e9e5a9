"""The command line: parse, call, show."""

import io
import os
import sys
from collections.abc import Callable

import typer

from facthop import __version__
from facthop.cli import (
    asking,
    building,
    chat,
    editing,
    exchanging,
    inspecting,
    measuring,
    models,
    output,
    serving,
    training,
)
from facthop.errors import FacthopError

app = typer.Typer(
    help="Turn documents into facts, and answer multi-hop questions with citations.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "add": building.add,
    "extract": building.extract,
    "ask": asking.ask,
    "chat": chat.chat,
    "search": asking.search,
    "facts": inspecting.facts,
    "documents": inspecting.documents,
    "show": inspecting.show,
    "conflicts": inspecting.conflicts,
    "info": inspecting.info,
    "check": inspecting.check,
    "set": editing.set_value,
    "retract": editing.retract,
    "merge": editing.merge,
    "split": editing.split,
    "history": editing.history,
    "undo": editing.undo,
    "remove": editing.remove,
    "import": exchanging.import_graph,
    "export": exchanging.export_graph,
    "serve": serving.serve,
    "mcp": serving.mcp,
    "eval": measuring.evaluate,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(training.app, name="train")
app.add_typer(models.app, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"facthop {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Print the version."),
) -> None:
    output.show_logs()


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:  # it would garble names and arguments
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="facthop")
    except FacthopError as error:
        output.warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        output.warn(f"Error: {error}. Check the path, its permissions and the free disk space.")
        sys.exit(1)
