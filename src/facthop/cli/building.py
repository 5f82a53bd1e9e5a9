"""`facthop add` and `facthop extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from facthop.cli import options, output
from facthop.cli.output import counted
from facthop.cli.settings import chosen
from facthop.records import AddReport


def add(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files and folders.")],
    no_extract: options.NoExtract = False,
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Pass over these; may be repeated.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Add documents, and update those that changed."""
    path = Path(":memory:") if dry_run and not kb.exists() else kb
    with options.opened(path, create=True, **chosen(model, base_url, encoder)) as base:
        report = base.add(paths, extract=False, exclude=exclude or (), dry_run=dry_run)
        output.report_problems(report.problems)  # now, since extraction may take long
        failed = () if no_extract or dry_run else base.extract().problems
        output.report_problems(failed)
        facts = base.info()["facts"]
    if as_json:
        output.emit({**asdict(report), "problems": [asdict(problem) for problem in report.problems + failed]})
    elif dry_run:
        for verb, names in (("add", report.added), ("update", report.updated)):
            for name in names:
                output.say(f"Would {verb} {output.one_line(name)}")
        output.say(f"{counted(len(report.unchanged), 'document')} unchanged.")
    else:
        output.say(f"{summary(report)} The base holds {counted(facts, 'fact')}.")
    raise Exit(bool(report.problems or failed))


def summary(report: AddReport) -> str:
    added = counted(len(report.added), "document")
    return f"Added {added}; {len(report.updated):,} updated, {len(report.unchanged):,} unchanged."


def extract(
    redo: Annotated[bool, Option("--redo", help="Read every passage again, as for a better model.")] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Extract facts from the passages that still lack them."""
    with options.opened(kb, create=False, **chosen(model, base_url)) as base:
        try:
            report = base.extract(redo=redo)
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
