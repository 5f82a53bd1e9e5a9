"""Answers, facts and edits as lines for a person to read."""

from collections.abc import Sequence
from textwrap import shorten

from rich import box
from rich.table import Table
from rich.text import Text

from facthop.answer_html import MAX_STEPS, ORIGINS, with_state
from facthop.cli import output
from facthop.cli.output import one_line
from facthop.records import Answer, Computation, Edit, Fact, Grid, Hit, Passage, Route, Source, Step
from facthop.text.words import locate, without_markup

_MAX_COLUMNS = 7


def place_of(cited: Source | Passage) -> str:
    return one_line(cited.document) + (f", page {cited.page}" if cited.page else "") + _dated(cited)


def _dated(cited: Source | Passage) -> str:
    return f" ({cited.date})" if cited.date and cited.date not in cited.document else ""


def fact_line(fact: Fact) -> str:
    places = "; ".join(dict.fromkeys(map(place_of, fact.sources))) or ORIGINS.get(fact.origin, "read while answering")
    period = f" (from {fact.valid_from})" * bool(fact.valid_from) + f" (until {fact.valid_to})" * bool(fact.valid_to)
    return f"{fact.id}  {_opening(fact)}{one_line(fact.value)}{period}  [{places}]"


def quote_line(source: Source) -> str:
    return f"{place_of(source)}: “{one_line(source.quote)}”"


def route_line(route: Route) -> str:
    links = "".join(f" → {relation} → {end}" for _, relation, end in route.links)
    return one_line(route.links[0][0] + links) + ("" if route.weight is None else f"  ({route.weight:+.2g})")


def edit_line(edit: Edit) -> str:
    return one_line(f"edit {edit.id}: {edit.summary}")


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
    if answer.computation:
        _show_computation(answer.computation, answer.steps)
    else:
        _show_steps(answer)
    if answer.note:
        output.out.print(Text(f"\n{one_line(answer.note)}"))
    if answer.conflicts:
        output.out.print(Text("\nAnother document disagrees; `facthop set` settles it:", "yellow"))
    for step in answer.conflicts:
        output.out.print(Text.assemble("-  ", _step_text(step)))
    if answer.replaced:
        output.out.print(Text("\nThis replaced:"))
    for step in answer.replaced:
        output.out.print(Text.assemble("-  ", _step_text(step)))
    if answer.passages:
        output.out.print(Text("\nThe nearest passages:"))
    for hit in answer.passages:
        output.out.print(Text.assemble("-  ", hit_text(hit)))


def _show_prose(answer: Answer) -> None:
    """Prints an answer in prose. Its lines are the quotes, so only their places follow."""
    output.say("\n".join(map(one_line, "\n\n".join(answer.answers).splitlines())))
    places = [place_of(step.source) for step in answer.steps if step.source]
    places += [ORIGINS[step.fact.origin] for step in answer.steps if step.fact and not step.source]
    output.out.print(Text.assemble("\nFrom ", ("; ".join(dict.fromkeys(places)), "cyan")))
    if answer.note:
        output.out.print(Text(one_line(answer.note)))


def _show_steps(answer: Answer) -> None:
    for number, step in enumerate(answer.steps[:MAX_STEPS], 1):
        output.out.print(Text.assemble("\n" if number == 1 else "", f"{number}. ", _step_text(step)))
    if len(answer.steps) > MAX_STEPS:
        output.out.print(Text(f"… and {len(answer.steps) - MAX_STEPS} more, which --json lists.", "dim"))
    if answer.program:
        output.out.print(Text("\n" + "\n".join(map(one_line, answer.program)), "dim"))


def _show_computation(computation: Computation, steps: Sequence[Step]) -> None:
    """Prints a table program, with its rows in place of steps. A used column has a star, for a terminal that shows no
    colour."""
    if computation.result:
        output.out.print(_grid_table(computation.result, computation.result.count))
    output.out.print(Text("".join(f"\n{n}. {one_line(line)}" for n, line in enumerate(computation.sentences, 1))))
    for grid in computation.tables:
        output.out.print(_grid_table(grid, MAX_STEPS))
        if grid.count > MAX_STEPS:
            output.out.print(Text(f"… and {grid.count - MAX_STEPS:,} more rows.", "dim"))
    places = [place_of(step.source) for step in steps if step.source]
    places += [ORIGINS[step.fact.origin] for step in steps if step.fact and not step.source]
    if places := list(dict.fromkeys(places)):
        output.out.print(Text("From " + "; ".join(places), "cyan"))


def _grid_table(grid: Grid, limit: int) -> Table:
    """The first rows as a table. Of a wide one, the key and the used columns are kept before any other."""
    shown = sorted(
        sorted(range(len(grid.columns)), key=lambda n: n and n not in grid.used)[
            : max(_MAX_COLUMNS, len(grid.used) + 1)
        ]
    )
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place in shown:
        is_used = place in grid.used
        header = Text(one_line(grid.columns[place]) + "*" * is_used)
        table.add_column(header, style="bold yellow" if is_used else "", overflow="fold")
    for row in grid.rows[:limit]:
        cells = (one_line(row[n]) if n in grid.used else shorten(one_line(row[n]), 40, placeholder="…") for n in shown)
        table.add_row(*map(Text, cells))
    return table


def hit_text(hit: Hit, score: str = "") -> Text:
    """A hit's place and section, and below them its words as a reader sees them."""
    passage = hit.passage
    words = (
        one_line(hit.corrected or passage.text)
        if passage.cells
        else one_line(without_markup(hit.corrected or passage.text))
    )
    edited = "(as edited) " * bool(hit.corrected)
    return Text.assemble((place_of(passage), "cyan"), _section(passage.section), score, f"\n   {edited}{words}")


def _section(section: tuple[str, ...]) -> Text:
    """The section path without the title, which the document's name mostly repeats."""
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
