"""`facthop add` and `facthop extract`."""

import sys
from contextlib import redirect_stdout, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from facthop.cli import options, output
from facthop.cli.display import edit_line, quote_line
from facthop.cli.output import counted
from facthop.cli.settings import model_choices
from facthop.records import AddReport


def add(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files and folders.")],
    no_extract: options.NoExtract = False,
    exclude: options.Exclude = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    sync: Annotated[bool, Option("--sync", help="Also remove documents whose files are gone.")] = False,
    watch: Annotated[bool, Option("--watch", help="Sync now, and again at each change, until Ctrl-C.")] = False,
    force: Annotated[bool, Option("--force", help="Let --sync remove most of a folder's documents.")] = False,
    ray: options.Ray = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Add documents, and update those that changed."""
    if watch:
        if dry_run or ray:
            raise BadParameter(
                "It works here, and changes the base. Leave out --dry-run and --ray.", param_hint="--watch"
            )
        from facthop.server.service import Service
        from facthop.server.watcher import Watcher

        watcher = Watcher(paths, exclude or (), extract=not no_extract, force=force)
        with (
            output.long_work() as progress,
            suppress(KeyboardInterrupt),
            Service(
                kb, model_choices(model, base_url, encoder), read_only=False, warm=False, progress=progress
            ) as service,
        ):
            output.warn(output.one_line(f"Watching {', '.join(paths)}. Ctrl-C stops it."))
            watcher.run(service, partial(show_report, as_json=as_json), output.warn)
        return
    path = Path(":memory:") if dry_run and not kb.exists() else kb
    # Ray prints its warnings to standard output.
    with (
        redirect_stdout(sys.stderr),
        options.open_base(path, create=True, **model_choices(model, base_url, encoder)) as base,
    ):
        report = base.add(
            paths, extract=not no_extract, exclude=exclude or (), dry_run=dry_run, sync=sync, force=force, ray=ray
        )
    show_report(report, as_json=as_json, dry_run=dry_run)
    raise Exit(bool(report.problems))


def show_report(report: AddReport, *, as_json: bool, dry_run: bool = False) -> None:
    show_warnings(report)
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
    sys.stdout.flush()


def show_warnings(report: AddReport) -> None:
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
    with redirect_stdout(sys.stderr), options.open_base(kb, create=False, **model_choices(model, base_url)) as base:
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
