"""Answers, facts and edits as lines for a person to read."""

from rich.text import Text

from facthop.cli import output
from facthop.cli.output import one_line
from facthop.records import Answer, Edit, Fact, Hit, Passage, Route, Source, Step
from facthop.rendering import MOST_STEPS, ORIGINS, with_state
from facthop.text import locate, without_markup


def place_of(cited: Source | Passage) -> str:
    return one_line(cited.document) + (f", page {cited.page}" if cited.page else "")


def fact_line(fact: Fact) -> str:
    places = "; ".join(dict.fromkeys(map(place_of, fact.sources))) or ORIGINS[fact.origin]
    return f"{fact.id}  {_opening(fact)}{one_line(fact.value)}  [{places}]"


def quote_line(source: Source) -> str:
    return f"{place_of(source)}: “{one_line(source.quote)}”"


def route_line(route: Route) -> str:
    links = "".join(f" → {relation} → {end}" for _, relation, end in route.links)
    return one_line(route.links[0][0] + links) + ("" if route.weight is None else f"  ({route.weight:+.2g})")


def edit_line(edit: Edit) -> str:
    if edit.action == "set":
        what = f"{edit.subject} → {edit.relation} → {edit.value}" + (
            f", replacing {edit.replaces}" * bool(edit.replaces)
        )
    elif edit.fact_id:
        what = edit.fact_id + f" ({edit.subject} → {edit.relation} → {edit.value})" * bool(edit.relation)
    elif edit.documents:
        what = f"{edit.subject} is {edit.value} in {', '.join(edit.documents)}"
    else:
        what = f"{edit.subject} and {edit.value}"
    return one_line(f"edit {edit.id}: {edit.action} {what}")


def show_answer(answer: Answer) -> None:
    if answer.understood:
        output.out.print(Text(f"Understood as: {one_line(answer.understood)}", "dim"))
    if answer.answer and "\n" in answer.answer and not any(step.fact and step.source for step in answer.steps):
        _show_prose(answer)
        return
    if answer.answers:
        members = "; ".join(map(one_line, answer.answers))
        output.out.print(Text.assemble((members, "bold green"), (f"  (confidence {answer.confidence:.2f})", "dim")))
    else:
        output.out.print(Text(answer.status, "bold yellow"))
    for number, step in enumerate(answer.steps[:MOST_STEPS], 1):
        output.out.print(Text.assemble("\n" if number == 1 else "", f"{number}. ", _step_text(step)))
    if len(answer.steps) > MOST_STEPS:
        output.out.print(Text(f"… and {len(answer.steps) - MOST_STEPS} more, which --json lists.", "dim"))
    if answer.program:
        output.out.print(Text("\n" + "\n".join(map(one_line, answer.program)), "dim"))
    if answer.note:
        output.out.print(Text(f"\n{one_line(answer.note)}"))
    if answer.conflicts:
        output.out.print(Text("\nAnother document disagrees; `facthop set` settles it:", "yellow"))
    for step in answer.conflicts:
        output.out.print(Text.assemble("-  ", _step_text(step)))
    if answer.passages:
        output.out.print(Text("\nThe nearest passages:"))
    for hit in answer.passages:
        output.out.print(Text.assemble("-  ", hit_text(hit)))


def _show_prose(answer: Answer) -> None:
    """Its lines are the quotes, so only their places follow."""
    output.say("\n".join(map(one_line, "\n\n".join(answer.answers).splitlines())))
    places = [place_of(step.source) for step in answer.steps if step.source]
    places += [ORIGINS[step.fact.origin] for step in answer.steps if step.fact and not step.source]
    output.out.print(Text.assemble("\nFrom ", ("; ".join(dict.fromkeys(places)), "cyan")))
    if answer.note:
        output.out.print(Text(one_line(answer.note)))


def hit_text(hit: Hit, score: str = "") -> Text:
    """Its place and section, and below them its words as a reader sees them."""
    passage = hit.passage
    words = (
        one_line(hit.corrected or passage.text)
        if passage.cells
        else one_line(without_markup(hit.corrected or passage.text))
    )
    edited = "(as edited) " * bool(hit.corrected)
    return Text.assemble((place_of(passage), "cyan"), _section(passage.section), score, f"\n   {edited}{words}")


def _section(section: tuple[str, ...]) -> Text:
    """Below the title, which the document's name mostly repeats."""
    return Text("".join(f" › {one_line(part)}" for part in section[1:]), "dim")


def show_trace(answer: Answer) -> None:
    facts = [step.fact for step in answer.steps if step.fact]
    output.say("\nTriples used:" + "".join(f"\n  {_opening(fact)}{one_line(fact.value)}" for fact in facts))
    output.say("\nTrace:\n" + (answer.trace or "\n".join(answer.program) or "This reasoner keeps none."))


def _opening(fact: Fact) -> str:
    return f"{one_line(fact.subject)} → {one_line(with_state(fact.relation, fact.state))} → "


def _step_text(step: Step) -> Text:
    lines, fact = [], step.fact
    if fact:
        lines.append(Text.assemble(_opening(fact), (one_line(fact.value), "bold")))
    if step.source:
        quote = Text(f"“{one_line(step.source.quote)}”")
        for start, end in locate(quote.plain, one_line(fact.value))[:1] if fact else ():
            quote.stylize("bold yellow", start, end)
        lines += [Text.assemble((place_of(step.source), "cyan"), _section(step.source.section)), quote]
    elif fact:
        lines.append(Text(ORIGINS[fact.origin], "cyan"))
    return Text("\n   ").join(lines)
