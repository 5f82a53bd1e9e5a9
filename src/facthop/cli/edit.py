"""The commands that correct a base, or forget a document."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, confirm

from facthop.cli import options, output
from facthop.cli.display import edit_line, fact_line, quote_line
from facthop.cli.output import counted, one_line
from facthop.cli.settings import model_choices
from facthop.errors import InputError
from facthop.records import EditReport

DryRun = Annotated[bool, Option("--dry-run", help="Show what it would override, and save nothing.")]
Force = Annotated[bool, Option("--force", help="Also override what has the old value under another relation.")]

_MAX_LISTED = 20


def set_value(
    subject: str,
    relation: Annotated[str, Argument(help="In your own words.")],
    value: str,
    replaces: Annotated[str | None, Option(metavar="OLD", help="The value to supersede.")] = None,
    new: Annotated[bool, Option("--new", help="The subject is new, though spelt like a known one.")] = False,
    corrects: Annotated[str | None, Option(metavar="FACT_ID", help="The fact or hop whose place it takes.")] = None,
    force: Force = False,
    dry_run: DryRun = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Correct a fact. Later answers use it, whatever the documents say."""
    with options.open_base(kb, create=False, **model_choices(model, base_url)) as base:
        edit = partial(base.set, subject, relation, value, replaces=replaces, new=new, corrects=corrects, force=force)
        report = _apply(edit, dry_run, as_json)
    if replaces and not (report.superseded or report.sources or report.spared):
        output.warn(
            f"Found no fact or passage that links {one_line(subject)} with {one_line(replaces)}; check the spelling."
        )
    elif report.edit.keeps_others:
        output.warn("This relation has many values, so none was superseded. To supersede one, give --replaces OLD.")


def retract(
    fact_id: str,
    force: Force = False,
    dry_run: DryRun = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Stop using a fact, by the id that `facts` or `ask --json` gives."""
    with options.open_base(kb) as base:
        report = _apply(partial(base.retract, fact_id, force=force), dry_run, as_json)
    if not report.superseded:
        output.warn("No fact in force has this id. Its two ends will no longer be linked when passages are read.")


def correct(
    question: str,
    answer: Annotated[str | None, Argument(help="Default: only mark it wrong.", show_default=False)] = None,
    step: Annotated[int | None, Option(min=1, metavar="N", help="Correct this hop's value, not the answer.")] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Correct the answer to a question, or one of its hops, or mark it wrong."""
    if not question.strip():
        raise BadParameter("Write the question in quotation marks.")
    with options.open_base(kb, create=False, **model_choices(model, base_url)) as base:
        if step is None:
            return _show(base.correct(question, answer), as_json)
        steps = base.ask(question).steps
        if not (fact := steps[step - 1].fact if step <= len(steps) else None):
            fault = "only quotes" if step <= len(steps) else f"is not among its {counted(len(steps), 'step')}"
            raise InputError(f"Step {step} {fault}. Leave out --step to correct the answer itself.")
        if answer is None:
            _apply(partial(base.retract, fact.id), False, as_json)
        else:
            _apply(partial(base.set, fact.subject, fact.relation, answer, corrects=fact.id), False, as_json)


def merge(
    name: Annotated[str | None, Argument(show_default=False)] = None,
    other: Annotated[str | None, Argument(show_default=False)] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Treat two names as one entity. With no names, list the pairs that may be one."""
    if (name is None) != (other is None):
        raise BadParameter("Give two names to merge, or none to list likely pairs.")
    with options.open_base(kb) as base:
        if name is not None and other is not None:
            return _show(base.merge(name, other), as_json)
        pairs = base.similar_names()
    for first, second in pairs:
        output.result({"name": first, "other": second}, one_line(f"{first}  ≈  {second}"), as_json)
    output.warn("`facthop merge` joins a pair, and `facthop split` drops it." if pairs else "No names look alike.")


def split(
    name: str,
    other: str,
    document: Annotated[list[str] | None, Option(help="Where NAME means a namesake, to be called OTHER.")] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Keep two names apart, or separate two entities of one name."""
    with options.open_base(kb) as base:
        _show(base.split(name, other, documents=document or ()), as_json)


def history(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """List the edits, oldest first."""
    with options.open_base(kb) as base:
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
    with options.open_base(kb) as base:
        undone = base.undo(edit)
    output.result(asdict(undone), f"Undid {edit_line(undone)}", as_json)


def remove(
    documents: Annotated[list[str], Argument(metavar="DOCUMENT...", help="Names, or the ends of their paths.")],
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Forget documents and all that came from them. Their files are not touched."""
    with options.open_base(kb) as base:
        removed = base.remove(documents)
    output.result({"removed": removed}, f"Removed {counted(len(removed), 'document')}.", as_json)


def _apply(edit: Callable[..., EditReport], dry_run: bool, as_json: bool) -> EditReport:
    """Makes the edit and shows its report. At a terminal, one that reaches another subject or relation is confirmed
    first."""
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not (as_json or dry_run)
    if is_interactive and (preview := edit(dry_run=True)).others:
        _show(preview, as_json)
        if not confirm("It overrides facts under another subject or relation. Save it?", default=True):
            raise Exit(1)
        report = edit()
        output.say(f"Saved {edit_line(report.edit)}")
    else:
        _show(report := edit(dry_run=dry_run), as_json)
    if report.spared and not (report.sources or report.superseded):
        output.warn("No sentence was found to state this relation. To override those too, make the edit with --force.")
    return report


def _show(report: EditReport, as_json: bool) -> None:
    cited = {source for fact in report.superseded for source in fact.sources}
    lines = [f"Saved {edit_line(report.edit)}" if report.edit.id else f"Not saved: {one_line(report.edit.summary)}"]
    for verb, items in {
        "supersedes": list(map(fact_line, report.superseded)),
        "overrides": [quote_line(source) for source in report.sources if source not in cited],
        "keeps": list(map(fact_line, report.kept)),
        "leaves": list(map(quote_line, report.spared)),
    }.items():
        more = [f"{len(items) - _MAX_LISTED:,} more, which --json lists"] * (len(items) > _MAX_LISTED)
        lines += [f"  {verb} {item}" for item in (*items[:_MAX_LISTED], *more)]
    output.result(report.to_dict(), "\n".join(lines), as_json)
