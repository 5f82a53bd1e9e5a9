"""`facthop eval`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from facthop.cli import options, output
from facthop.cli.settings import model_choices
from facthop.evaluate import run
from facthop.evaluate.baselines import BASELINES, ONE_SEARCH
from facthop.evaluate.datasets import HUB_FILES, DataSet, collections_in, load_dataset
from facthop.evaluate.predictions import read_predictions
from facthop.evaluate.report import summarise
from facthop.evaluate.systems import SEARCHES
from facthop.formats.json_lines import Row
from facthop.methods.g_reasoner.network.backends import PARTITIONERS
from facthop.records import REASONERS


def evaluate(
    datasets: Annotated[
        list[str],
        Argument(metavar="DATASET...", help=f"Files, data set folders, or from the hub: {', '.join(HUB_FILES)}."),
    ],
    corpus: Annotated[list[Path] | None, Option(metavar="PATH", help="Documents to add to the pooled base.")] = None,
    reasoner: Annotated[
        list[str] | None, Option(metavar="NAME", help="Default: auto, if nothing else is named.")
    ] = None,
    baseline: Annotated[list[str] | None, Option(metavar="NAME", help=f"{', '.join(BASELINES)}.")] = None,
    retriever: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"Measure search alone: {', '.join(SEARCHES.values())}.")
    ] = None,
    guess: options.Guess = False,
    threshold: options.Threshold = None,
    no_extract: options.NoExtract = False,
    hide_titles: Annotated[bool, Option("--hide-titles", help="Link passages as if they had no titles.")] = False,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="Passages that RAG reads; depth of recall.")] = 5,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Ask a sample of this size.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the sample and the intervals.")] = 0,
    shard: Annotated[str, Option(metavar="I/N", help="Ask one share; a run without it merges them.")] = "1/1",
    folder: Annotated[Path, Option("--output", metavar="DIR", help="For bases and predictions.")] = Path(
        "facthop-eval"
    ),
    predictions: Annotated[list[Path] | None, Option(metavar="FILE", help="Score these; ask nothing.")] = None,
    retrieval: Annotated[list[Path] | None, Option(metavar="FILE", help="RAG reads these search results.")] = None,
    protocol: Annotated[str | None, Option(metavar="kbevo", help="Measure --model as its paper does.")] = None,
    builder: Annotated[str | None, Option(help="For --protocol: another model, or a file of triples.")] = None,
    gold_passages: Annotated[bool, Option("--gold-passages", help="For --protocol: no distractors.")] = False,
    own_bases: Annotated[bool, Option("--own-bases", help="For --protocol: one base a question.")] = False,
    greedy: Annotated[bool, Option("--greedy", help="For --protocol: do not sample.")] = False,
    paper_lookup: options.PaperLookup = False,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    encoder: options.Encoder = None,
    planner: options.Planner = None,
    graph_model: options.GraphModel = None,
    split: options.Split = None,
    sparql: options.Sparql = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Measure answers or searches against a data set. Run it again to resume."""
    for flag, names, choices in (
        ("--reasoner", reasoner, REASONERS),
        ("--baseline", baseline, tuple(BASELINES)),
        ("--retriever", retriever, tuple(SEARCHES.values())),
        ("--split", [split] if split else None, PARTITIONERS),
        ("--protocol", [protocol] if protocol else None, ("kbevo",)),
    ):
        for name in names or ():
            options.check_choice(flag, name, choices)
    options.check_threshold(threshold, guess)
    if retrieval and not any(name in ONE_SEARCH for name in baseline or ()):
        raise BadParameter("Add a --baseline such as rag-dense to read it.", param_hint="--retrieval")
    if not protocol and (builder or gold_passages or own_bases or greedy):
        raise BadParameter("--builder, --gold-passages, --own-bases and --greedy need --protocol kbevo.")
    # Few data sets are the published splits, so a retriever's figure means little without these two.
    searches = [f"{name} search" for name in ([*retriever, "keyword", "dense"] if retriever else ())]
    settings = run.Settings(
        systems=list(dict.fromkeys([*(reasoner or ()), *(baseline or ()), *searches])) or ["auto"] * (not protocol),
        output=folder,
        kb=kb,
        corpus=corpus or (),
        models=model_choices(model, base_url, encoder, planner, graph_model) | ({"sparql": sparql} if sparql else {}),
        guess=guess,
        extract=not no_extract,
        k=k,
        seed=seed,
        shard=_shard(shard),
        retrieval=retrieval or (),
        hide_titles=hide_titles,
        split=split,
        paper_lookup=paper_lookup,
        threshold=threshold,
    )

    def reports_on(data: DataSet) -> Iterator[Row]:
        if predictions:
            scores = summarise(run.shard_of(data, settings.shard), read_predictions(predictions), k, seed)
            yield {"dataset": data.name, "system": "saved", **scores}
            return
        if protocol:
            from facthop.evaluate import kbevo

            variant = kbevo.Protocol(builder, gold_passages, own_bases, greedy)
            yield kbevo.evaluate(data, settings, variant, progress)
        yield from run.evaluate(data, settings, progress) if settings.systems else ()

    failed, show = False, output.emit if as_json else _show
    with output.long_work() as progress:
        parts = {
            name: [load_dataset(part, limit, seed) for part in collections_in(name) or [name]] for name in datasets
        }
        for name, members in parts.items():
            done = []
            for data in members:
                for report in reports_on(data):
                    show(report)
                    done.append((data, report))
                    failed = failed or bool(report["failed"] or report["bad_citations"])
            for report in run.overall(name, done, settings) if len(members) > 1 and not predictions else ():
                show(report)
    raise Exit(failed)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadParameter("Write it as 2/4, for the second of four.", param_hint="--shard")
    return int(match[1]), int(match[2])


def _show(report: Row) -> None:
    output.say(f"\n{output.one_line(report['dataset'])}, {report['system']} (mean and 95% interval)")
    base = [("the base", report["base"])] if "base" in report else []
    for kind, scores in [("all", report), *report["by_type"].items(), *base]:
        output.say(f"  {output.one_line(kind)}: {output.counted(scores['questions'], 'question')}")
        for name, (low, high) in scores["intervals"].items():
            digits = 2 if name == "seconds" else 1
            label = name.replace("_", " ")
            output.say(f"    {label:<26}{scores[name]:6.{digits}f}  ({low:.{digits}f} to {high:.{digits}f})")
    output.say(
        f"  {report['failed']} failed or missing; {report['bad_citations']} of {report['citations']} citations bad"
    )
    if "predictions" in report:
        asked = report.get("triples_file") or output.counted(report["documents"], "document")
        output.say(f"  {asked}; predictions in {report['predictions']}")
    for path in report.get("benchmark_files", ()):
        output.say(f"  for GraphRAG-Bench's own scoring: {path}")
