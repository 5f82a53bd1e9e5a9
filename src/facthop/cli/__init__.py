"""The command line: parse, call, show."""

import io
import os
import sys
from importlib import import_module

import typer

from facthop import __version__
from facthop.cli import output
from facthop.errors import FacthopError

_COMMANDS = {
    "add": "building.add",
    "extract": "building.extract",
    "ask": "asking.ask",
    "chat": "chat.chat",
    "search": "asking.search",
    "facts": "inspecting.facts",
    "documents": "inspecting.documents",
    "show": "inspecting.show",
    "conflicts": "inspecting.conflicts",
    "info": "inspecting.info",
    "check": "inspecting.check",
    "set": "editing.set_value",
    "retract": "editing.retract",
    "correct": "editing.correct",
    "merge": "editing.merge",
    "split": "editing.split",
    "history": "editing.history",
    "undo": "editing.undo",
    "remove": "editing.remove",
    "import": "exchanging.import_graph",
    "export": "exchanging.export_graph",
    "serve": "serving.serve",
    "mcp": "serving.mcp",
    "eval": "measuring.evaluate",
}
_GROUPS = {"train": "training", "models": "models"}


def make_app(wanted: str = "") -> typer.Typer:
    """With every command, or just the `wanted` one: importing them all takes longer than some take to run."""
    app = typer.Typer(
        help="Turn documents into facts, and answer multi-hop questions with citations.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    places = _COMMANDS | _GROUPS
    for name in [wanted] if wanted in places else places:
        module, _, function = places[name].partition(".")
        found = import_module(f"facthop.cli.{module}")
        if function:
            app.command(name)(getattr(found, function))
        else:
            app.add_typer(found.app, name=name)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"facthop {__version__}")
        raise typer.Exit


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
        make_app(*sys.argv[1:2])(prog_name="facthop")
    except FacthopError as error:
        output.warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        output.warn(f"Error: {error}. Check the path, its permissions and the free disk space.")
        sys.exit(1)
