"""The commands that look inside a base."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit

from facthop.cli import options, output
from facthop.cli.asking import place_of
from facthop.cli.output import counted, one_line


def facts(
    subject: Annotated[str | None, Argument(help="A name or alias.", show_default=False)] = None,
    relation: Annotated[str | None, Argument(help="Words of the relation.", show_default=False)] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """List the stored facts and their sources."""
    with options.opened(kb) as base:
        found = base.facts(subject, relation)
    for fact in found:
        if as_json:
            output.emit(fact.to_dict())
        else:
            state = "" if fact.state == "asserted" else f" ({fact.state})"
            places = "; ".join(dict.fromkeys(map(place_of, fact.sources)))
            output.say(f"{fact.id}  " + one_line(f"{fact.subject} → {fact.relation}{state} → {fact.value} [{places}]"))
    if not found:
        output.warn("No stored fact matches. `facthop ask` also reads the passages.")


def documents(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """List the documents."""
    with options.opened(kb) as base:
        for document in base.documents():
            if as_json:
                output.emit({"document": document.name, "title": document.title, "characters": len(document.text)})
            else:
                output.say(one_line(document.name))


def show(
    document: Annotated[str, Argument(help="Its name, or the end of its path.")],
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Print a document's stored text, which citations count in."""
    with options.opened(kb) as base:
        found = base.show(document)
    if as_json:
        output.emit({"document": found.name, "text": found.text})
    else:
        output.say(found.text.removesuffix("\n"))


def info(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Say what the base holds and which models built it."""
    with options.opened(kb) as base:
        about = base.info()
    if as_json:
        output.emit(about)
        return
    for name, value in about.items():
        shown = ", ".join(value) if isinstance(value, list) else f"{value:,}" if isinstance(value, int) else value
        output.say(f"{name.replace('_', ' '):<21}{one_line(shown or 'none')}")


def check(kb: options.Kb = options.DEFAULT_KB, as_json: options.Json = False) -> None:
    """Verify the file and every citation."""
    with options.opened(kb) as base:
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
