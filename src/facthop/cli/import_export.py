"""`facthop import` and `facthop export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option

from facthop.cli import options, output
from facthop.cli.output import counted, one_line
from facthop.cli.settings import model_choices
from facthop.formats.graphs import FORMATS, IMPORT_ONLY

_INTERRUPTED = 130
_READABLE = (*FORMATS, *IMPORT_ONLY)
ImportFormat = Annotated[str | None, Option("--format", metavar="NAME", help=f"{', '.join(_READABLE)}.")]
ExportFormat = Annotated[str | None, Option("--format", metavar="NAME", help=f"{', '.join(FORMATS)}.")]


def import_graph(
    path: Path,
    format: ImportFormat = None,
    encoder: options.Encoder = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Add the facts of a graph file, another tool's index, or a whole exported base."""
    options.check_choice("--format", format, _READABLE)
    with options.open_base(kb, create=True, encoder=model_choices(encoder=encoder)["encoder"]) as base:
        try:
            report = base.import_graph(path, format=format)
        except KeyboardInterrupt:
            output.warn("Stopped. An import is kept only whole; run the same command to do it again.")
            raise Exit(_INTERRUPTED) from None
    numbers = {"fact": report.facts, "document": report.documents, "edit": report.edits}
    counts = [counted(number, noun) for noun, number in numbers.items() if number]
    for warning in report.warnings:
        output.warn(one_line(f"{warning.name} {warning.reason}."))
    output.result(asdict(report), f"Imported {', '.join(counts) or 'nothing new'}.", as_json)


def export_graph(
    path: Path,
    format: ExportFormat = None,
    force: options.Overwrite = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Write the facts to a graph file. A .jsonl file holds the whole base."""
    if format in IMPORT_ONLY:
        message = f"{format} can only be imported. Export as one of: {', '.join(FORMATS)}."
        raise BadParameter(message, param_hint="--format")
    options.check_choice("--format", format, FORMATS)
    with options.open_base(kb) as base:
        base.export_graph(path, format=format, force=force)
    output.result({"path": str(path)}, f"Wrote {path}.", as_json)
