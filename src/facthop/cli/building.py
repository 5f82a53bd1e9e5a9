"""`facthop add` and `facthop extract`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from facthop.cli import options, output
from facthop.cli.output import counted
from facthop.cli.settings import chosen
from facthop.cli.showing import edit_line, quote_line
from facthop.records import AddReport


def add(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files and folders.")],
    no_extract: options.NoExtract = False,
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Pass over these; may be repeated.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    sync: Annotated[bool, Option("--sync", help="Also remove documents whose files are gone.")] = False,
    force: Annotated[bool, Option("--force", help="Let --sync remove most of a folder's documents.")] = False,
    ray: options.Ray = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Add documents, and update those that changed."""
    path = Path(":memory:") if dry_run and not kb.exists() else kb
    # Ray prints its warnings to standard output.
    with redirect_stdout(sys.stderr), options.opened(path, create=True, **chosen(model, base_url, encoder)) as base:
        report = base.add(
            paths, extract=not no_extract, exclude=exclude or (), dry_run=dry_run, sync=sync, force=force, ray=ray
        )
    warn_of(report)
    if not as_json:
        for moved in report.renamed:
            output.say(output.one_line(f"{'Would rename' if dry_run else 'Renamed'} {moved.old} to {moved.new}"))
        for name in () if dry_run else report.removed:
            output.say(f"Removed {output.one_line(name)}")
    if dry_run and not as_json:
        for verb, names in (("add", report.added), ("update", report.updated), ("remove", report.removed)):
            for name in names:
                output.say(f"Would {verb} {output.one_line(name)}")
        output.say(f"{counted(len(report.unchanged), 'document')} unchanged.")
    else:
        output.result(asdict(report), summary(report), as_json)
    raise Exit(bool(report.problems))


def warn_of(report: AddReport) -> None:
    output.report_problems(report.problems)
    for warning in report.warnings:
        output.warn(output.one_line(f"{warning.name}: {warning.reason}."))
    for found in report.contradictions:
        output.warn(f"{quote_line(found.source)} contradicts {edit_line(found.edit)}.")
        output.warn(f"  The edit stands; `facthop undo {found.edit.id}` takes it back.")


def summary(report: AddReport) -> str:
    added, removed = counted(len(report.added), "document"), f", {len(report.removed):,} removed" * bool(report.removed)
    return f"Added {added}; {len(report.updated):,} updated, {len(report.unchanged):,} unchanged{removed}."


def extract(
    redo: Annotated[bool, Option("--redo", help="Read every passage again, as for a better model.")] = False,
    ray: options.Ray = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Extract facts from the passages that still lack them."""
    with redirect_stdout(sys.stderr), options.opened(kb, create=False, **chosen(model, base_url)) as base:
        try:
            report = base.extract(redo=redo, ray=ray)
        except KeyboardInterrupt:
            if redo:
                output.warn("To go on without starting again, leave out --redo.")
            raise
    output.report_problems(report.problems)
    if as_json:
        output.emit(asdict(report))
    else:
        read, kept = counted(report.passages, "passage"), counted(report.kept, "fact")
        output.say(f"Read {read}. Kept {kept}, and dropped {report.dropped:,} that their passage does not state.")
    raise Exit(bool(report.problems))
