"""The command line: the table of commands, and the entry point. Each command parses, calls and shows."""

import io
import os
import sys
from importlib import import_module

import typer

from facthop import __version__
from facthop.cli import output
from facthop.errors import FacthopError

_COMMANDS = {
    "add": "add.add",
    "extract": "add.extract",
    "ask": "ask.ask",
    "chat": "chat.chat",
    "search": "ask.search",
    "facts": "browse.facts",
    "documents": "browse.documents",
    "show": "browse.show",
    "conflicts": "browse.conflicts",
    "info": "browse.info",
    "check": "browse.check",
    "set": "edit.set_value",
    "retract": "edit.retract",
    "correct": "edit.correct",
    "merge": "edit.merge",
    "split": "edit.split",
    "history": "edit.history",
    "undo": "edit.undo",
    "remove": "edit.remove",
    "import": "import_export.import_graph",
    "export": "import_export.export_graph",
    "serve": "serve.serve",
    "mcp": "serve.mcp",
    "eval": "evaluate.evaluate",
}
_GROUPS = {"train": "train.commands.app", "models": "models.app"}


def make_app(wanted: str = "") -> typer.Typer:
    """The Typer app, with every command or just the `wanted` one: importing them all takes longer than some take to
    run."""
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
        module, _, attribute = places[name].rpartition(".")
        found = getattr(import_module(f"facthop.cli.{module}"), attribute)
        if name in _GROUPS:
            app.add_typer(found, name=name)
        else:
            app.command(name)(found)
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
