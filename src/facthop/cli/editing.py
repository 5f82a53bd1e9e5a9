"""The commands that correct a base, or forget a document."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from facthop.cli import options, output
from facthop.cli.output import counted, one_line
from facthop.cli.settings import chosen
from facthop.cli.showing import edit_line, fact_line, quote_line
from facthop.records import EditReport


def set_value(
    subject: str,
    relation: Annotated[str, Argument(help="In your own words.")],
    value: str,
    replaces: Annotated[str | None, Option(metavar="OLD", help="The value to supersede.")] = None,
    new: Annotated[bool, Option("--new", help="The subject is new, though spelt like a known one.")] = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Correct a fact. Later answers use it, whatever the documents say."""
    with options.opened(kb, create=False, **chosen(model, base_url)) as base:
        report = base.set(subject, relation, value, replaces=replaces, new=new)
    _show(report, as_json)
    if replaces and not report.superseded and not report.sources:
        output.warn(
            f"Found no fact or passage that links {one_line(subject)} with {one_line(replaces)}; check the spelling."
        )
    elif report.edit.keeps_others:
        output.warn("This relation has many values, so none was superseded. To supersede one, give --replaces OLD.")


def retract(fact_id: str, kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Stop using a fact, by the id that `facts` or `ask --json` gives."""
    with options.opened(kb) as base:
        report = base.retract(fact_id)
    _show(report, as_json)
    if not report.superseded:
        output.warn("No fact in force has this id. Its two ends will no longer be linked when passages are read.")


def merge(name: str, other: str, kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Treat two names as one entity."""
    with options.opened(kb) as base:
        _show(base.merge(name, other), as_json)


def split(
    name: str,
    other: str,
    document: Annotated[list[str] | None, Option(help="Where NAME means a namesake, to be called OTHER.")] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Keep two names apart, or separate two entities of one name."""
    with options.opened(kb) as base:
        _show(base.split(name, other, documents=document or ()), as_json)


def history(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """List the edits, oldest first."""
    with options.opened(kb) as base:
        edits = base.history()
    for edit in edits:
        output.result(asdict(edit), edit_line(edit), as_json)
    if not edits:
        output.warn("There are no edits.")


def undo(
    edit: Annotated[
        int | None, Argument(help="Its number in `history`. Default: the last.", show_default=False)
    ] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Take back an edit."""
    with options.opened(kb) as base:
        undone = base.undo(edit)
    output.result(asdict(undone), f"Undid {edit_line(undone)}", as_json)


def remove(
    documents: Annotated[list[str], Argument(metavar="DOCUMENT...", help="Names, or the ends of their paths.")],
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Forget documents and all that came from them. Their files are not touched."""
    with options.opened(kb) as base:
        removed = base.remove(documents)
    output.result({"removed": removed}, f"Removed {counted(len(removed), 'document')}.", as_json)


def _show(report: EditReport, as_json: bool) -> None:
    cited = {source for fact in report.superseded for source in fact.sources}
    lines = [
        f"Saved {edit_line(report.edit)}",
        *(f"  supersedes {fact_line(fact)}" for fact in report.superseded),
        *(f"  overrides {quote_line(source)}" for source in report.sources if source not in cited),
        *(f"  keeps {fact_line(fact)}" for fact in report.kept),
    ]
    output.result(report.to_dict(), "\n".join(lines), as_json)
