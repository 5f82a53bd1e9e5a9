"""`facthop ask` and `facthop search`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from rich.text import Text
from typer import Argument, BadParameter, Exit, Option

from facthop.answer_html import PAGE_OPENING, as_page
from facthop.cli import options, output
from facthop.cli.add import show_warnings, summary
from facthop.cli.base_or_server import BaseOrServer
from facthop.cli.display import hit_text, route_line, show_answer, show_trace
from facthop.cli.output import one_line
from facthop.cli.settings import model_choices
from facthop.errors import InputError, ReplyError
from facthop.formats.outputs import check_not_base, check_target, write_outputs
from facthop.models.start_nodes import has_chat_starts
from facthop.records import REASONERS, RETRIEVERS, Answer
from facthop.store.file_modes import own_files
from facthop.text.periods import checked_day

Question = Annotated[str | None, Argument(help="In quotation marks.", show_default=False)]
Questions = Annotated[Path | None, Option(metavar="FILE", help='JSON Lines of {"id", "question"}, or such a table.')]
Only = Annotated[list[str] | None, Option(metavar="GLOB", help="Use just these documents; may be repeated.")]


def _checked_day(given: str | None) -> str | None:
    try:
        return None if given is None else checked_day(given)
    except InputError as error:
        raise BadParameter(str(error)) from error


AsOf = Annotated[str | None, Option(metavar="DATE", callback=_checked_day, help="Answer from what held on that date.")]


def ask(
    question: Question = None,
    questions: Questions = None,
    reasoner: Annotated[str, Option(metavar="|".join(REASONERS), help="How to answer.")] = "auto",
    paths: Annotated[list[str] | None, Option("--from", metavar="PATH", help="Add this first.")] = None,
    guess: options.Guess = False,
    threshold: options.Threshold = None,
    only: Only = None,
    as_of: AsOf = None,
    trace: Annotated[bool, Option("--trace", help="Also print the triples used and the raw lookups.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the answer as a web page.")] = None,
    force: options.Overwrite = False,
    replay: Annotated[Path | None, Option(metavar="FILE", help="Run the actions that --json saved again.")] = None,
    paper_lookup: options.PaperLookup = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    sparql: options.Sparql = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Answer a question, citing the words that each hop rests on."""
    options.check_choice("--reasoner", reasoner, REASONERS)
    options.check_threshold(threshold, guess)
    if sparql and paths:
        raise BadParameter("An endpoint's graph cannot be added to. Leave out --from.", param_hint="--sparql")
    if html and questions:
        raise BadParameter("A page holds one answer. Leave out --questions.", param_hint="--html")
    if html:
        try:
            check_not_base(html, own_files(kb))
        except InputError as error:
            raise BadParameter(str(error), param_hint="--html") from error
        check_target(html, own_files(kb), force=force, opening=PAGE_OPENING)
    if replay and (question or questions or html or guess or as_of or threshold is not None):
        raise BadParameter(
            "The file holds the questions and how they were asked. Give it alone.", param_hint="--replay"
        )
    questions = questions or replay
    asked, failed = _questions_to_ask(question, questions), False
    models = model_choices(model, base_url, encoder, planner, graph_model)
    with BaseOrServer(kb, models, create=bool(paths), sparql=sparql) as base:
        if paths:
            report = base.local.add(paths)
            show_warnings(report)
            failed = bool(report.problems)
            if report.added or report.updated:
                output.warn(summary(report))
        arguments: dict[str, Any] = {"reasoner": reasoner, "guess": guess, "threshold": threshold, "only": only or ()}
        arguments |= {"paper_lookup": paper_lookup, "as_of": as_of}

        def answers_from(first: int) -> Iterator[Answer]:
            if replay:
                return map(partial(base.local.replay, only=only or ()), _rows_in(replay)[first:])
            if len(asked) == 1 or any(history for *_, history in asked):
                return (base.ask(text, history=history, **arguments) for _, text, history in asked[first:])
            return base.local.ask_many([text for _, text, _ in asked[first:]], **arguments)

        answers = answers_from(0)
        for done, (name, text, _) in enumerate(asked, 1):
            try:
                answer = next(answers)
            except ReplyError as error:
                output.warn(f"Could not answer {one_line(text)!r}: {error}")
                answer, failed = Answer(text, (), 0.0, reasoner, 0.0, (), f"Failed: {error}", error=str(error)), True
                answers = answers_from(done)
            if as_json:
                output.emit({"id": name, **answer.to_dict()})
            else:
                if questions:
                    output.say(f"\n{one_line(text)}")
                show_answer(answer)
                if trace:
                    show_trace(answer)
            if html:
                page = as_page(answer.to_dict()).encode()
                write_outputs({html: page}, own_files(kb), force=force, opening=PAGE_OPENING)
    raise Exit(failed)


def search(
    question: Question = None,
    questions: Questions = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many passages.")] = 5,
    retriever: Annotated[str | None, Option(metavar="|".join(RETRIEVERS), help="Default: the best.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show the paths that led to each passage.")] = False,
    only: Only = None,
    encoder: options.Encoder = None,
    graph_model: options.GraphModel = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Rank the passages that match a question."""
    options.check_choice("--retriever", retriever, RETRIEVERS)
    if explain and retriever not in (None, "graph"):
        raise BadParameter(
            f"The {retriever} retriever follows no paths. Leave out --retriever.", param_hint="--explain"
        )
    asked, models = _questions_to_ask(question, questions), model_choices(encoder=encoder, graph_model=graph_model)
    used = ["encoder", "graph_model", *["model", "base_url"] * has_chat_starts()]
    with BaseOrServer(kb, {name: models[name] for name in used}) as base:
        for name, text, _ in asked:
            hits = base.search(text, k=k, retriever=retriever, only=only or (), explain=explain)
            if as_json:
                output.emit({"id": name, "question": text, "results": [hit.to_dict() for hit in hits]})
                continue
            if questions:
                output.say(f"\n{one_line(text)}")
            for number, hit in enumerate(hits, 1):
                output.out.print(Text.assemble(f"{number}. ", hit_text(hit, f"  {hit.score:.3g}")))
                for route in hit.paths or ():
                    output.out.print(Text(f"   ↳ {route_line(route)}", "dim"))
            if not hits:
                output.say("No passage matches.")


def _questions_to_ask(question: str | None, path: Path | None) -> list[tuple[Any, str, Any]]:
    """Ids, questions and earlier turns. The whole file is checked before any work starts."""
    if path is None and question and question.strip():
        return [("q1", question, ())]
    if path is None or question is not None:
        raise BadParameter("Give either a question or --questions FILE.")
    from facthop.answering.follow_ups import turns_of

    asked = []
    for number, row in enumerate(_rows_in(path), 1):
        if not isinstance(row.get("question"), str) or not row["question"].strip():
            raise InputError(f'{path}: row {number} has no "question". Write {{"id": …, "question": …}} on each line.')
        name = next((row[n] for n in ("id", "_id") if row.get(n) is not None), f"q{number}")
        try:
            turns_of(history := row.get("history") or ())
        except InputError as error:
            raise InputError(f"{path}: row {number}: {error}") from error
        asked.append((name, row["question"], history))
    return asked


def _rows_in(path: Path) -> list[dict[str, Any]]:
    from facthop.formats.question_files import read_questions  # slow to load

    return read_questions(path)
