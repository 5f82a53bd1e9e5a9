"""The commands that look inside a base."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from facthop.cli import options, output
from facthop.cli.display import fact_line, quote_line
from facthop.cli.output import counted, one_line
from facthop.cli.settings import model_choices
from facthop.records import Fact
from facthop.text.words import key


def facts(
    subject: Annotated[
        str | None, Argument(metavar="[NAME]", help="A name, an alias or part of a name.", show_default=False)
    ] = None,
    relation: Annotated[str | None, Argument(help="Words of the relation.", show_default=False)] = None,
    as_subject: Annotated[bool, Option("--subject", help="Only the facts whose subject is NAME.")] = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """List the facts in force and their sources: all, or those with NAME at either end."""
    with options.open_base(kb) as base:
        found = base.facts(subject, relation) if as_subject or relation else []
        found = found if found or as_subject else base.facts(relation=relation, name=subject)
    for fact in found:
        output.result(fact.to_dict(), fact_line(fact), as_json)
    if not found:
        output.warn("No stored fact matches. `facthop ask` also reads the passages.")


def conflicts(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """List where documents disagree on a single value."""
    with options.open_base(kb) as base:
        found = base.conflicts()
    for conflict in found:
        lines = [
            f"  {one_line(_other_end(f, conflict.subject))} — {quote_line(source)}"
            for f in conflict.facts
            for source in f.sources
        ]
        output.result(
            conflict.to_dict(), "\n".join([one_line(f"{conflict.subject} → {conflict.relation}"), *lines]), as_json
        )
    if not found:
        output.warn("No stored facts disagree.")


def _other_end(fact: Fact, subject: str) -> str:
    return fact.subject if key(fact.value) == key(subject) else fact.value


def documents(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """List the documents."""
    with options.open_base(kb) as base:
        for document in base.documents():
            output.result(document.to_dict(), one_line(document.name), as_json)


def show(
    document: Annotated[str, Argument(help="Its name, or the end of its path.")],
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Print a document's stored text, which citations count in."""
    with options.open_base(kb) as base:
        found = base.show(document)
    output.result({"document": found.name, "text": found.text}, found.text.removesuffix("\n"), as_json)


def info(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Say what the base holds, which models built it, and which model and server are in use."""
    choices = model_choices()
    with options.open_base(kb, model=choices["model"], base_url=choices["base_url"]) as base:
        about = base.info()
    if as_json:
        output.emit(about)
        return
    for name, value in about.items():
        shown = ", ".join(value) if isinstance(value, list) else f"{value:,}" if isinstance(value, int) else value
        output.say(f"{name.replace('_', ' '):<21}{one_line(shown or 'none')}")


def check(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Verify the file and every citation."""
    with options.open_base(kb) as base:
        problems, about = base.check(), base.info()
    if as_json:
        output.emit({"ok": not problems, "problems": [asdict(problem) for problem in problems]})
    elif problems:
        for problem in problems:
            output.say(one_line(f"{problem.name}: {problem.reason}"))
        output.say("Restore a copy of the file, or add the documents to a new one.")
    else:
        output.say(f"No faults in {counted(about['documents'], 'document')} and {counted(about['facts'], 'fact')}.")
    raise Exit(bool(problems))
