"""Questions paired with their plans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from facthop.formats.json_lines import Row, read_rows
from facthop.models.ct2.t5_prompts import planner_prompt, spaced
from facthop.plans import parse_plan
from facthop.text.values import comparable
from facthop.text.words import find_all, key, words
from facthop.train.builtin import public_sets
from facthop.train.builtin.sources import ExampleSources

Pair = tuple[str, str]

_NESTED_A_PASS = 1000
_DECOMPOSITIONS = "decompositions/musique_train.jsonl.gz"
_SLOTS = ("<A>", "<B>", "<C>")
_NAME = re.compile(r"\[((?:the )?[A-Z][^\]#]*)\]")
_NAME_WORD = re.compile(r"\b[A-Z][a-z]{3,}\b")


@dataclass
class _Chain:
    start: str
    relations: list[str]
    value: str


def planner_examples(material: ExampleSources) -> list[Pair]:
    pairs = material.mix(
        {
            "written": _written,
            "corpus": _corpus,
            "frames": _frames,
            "chains": _nested,
            "labelled": _labelled,
            "triples": _triples,
            "steps": _steps,
        }
    )
    return [(planner_prompt(question), spaced(plan)) for question, plan in pairs if parse_plan(plan)]


def _written_rows(material: ExampleSources) -> list[Row]:
    files = sorted((material.recipe.examples / "plans").glob("everyday-*.jsonl"))
    rows = [row for path in files for row in read_rows(path)]
    return rows + [row for _, questions in material.collections() for row in questions]


def _written(material: ExampleSources) -> Iterator[Pair]:
    """The written plans.

    Half of them with invented names, so that the planner copies names and does not recall them.
    """
    rows = _written_rows(material)
    pool = sorted({word for row in rows for name in _NAME.findall(row["plan"]) for word in _NAME_WORD.findall(name)})
    for row in rows:
        question, plan = row["question"], row["plan"]
        for name in dict.fromkeys(_NAME.findall(plan)) if material.random.random() < 0.5 else ():
            for word in _NAME_WORD.findall(name)[:1]:
                invented = material.random.choice(pool)[:3] + material.random.choice(pool)[2:]
                question, plan = (re.sub(rf"\b{word}\b", invented, text) for text in (question, plan))
        yield question, plan


def _corpus(material: ExampleSources) -> Iterator[Pair]:
    """The questions on real documents that have a plan, as people type them."""
    folder = material.recipe.examples
    plans = {row["id"]: row["plan"] for row in read_rows(folder / "plans/corpus.jsonl")}
    for row in (row for path in sorted((folder / "corpus").glob("*.jsonl")) for row in read_rows(path)):
        if plan := plans.get(row["id"]):
            yield row.get("standalone") or row["question"], plan


def _name_pools(material: ExampleSources) -> list[list[str]]:
    sources = (_written, _triples, _steps)
    return [sorted({name for _, plan in source(material) for name in _NAME.findall(plan)}) for source in sources]


def _nested(material: ExampleSources) -> Iterator[Pair]:
    """Questions of up to four hops, made by putting one relation's phrase inside the next one's."""
    hops, pools, choose = (
        read_rows(material.recipe.examples / "plans/chains.jsonl"),
        _name_pools(material),
        material.random.choice,
    )
    for _ in range(_NESTED_A_PASS):
        chain = [choose(hops)]
        for _ in range(choose((1, 2, 2, 3, 3))):
            if earlier := [hop for hop in hops if hop["to"] in chain[0]["from"] and hop not in chain]:
                chain.insert(0, choose(earlier))
        name = phrase = choose(choose(pools))
        for place, hop in enumerate(chain, 1):
            wordings = hop["questions" if place == len(chain) else "phrases"]
            if phrase.startswith("the ") and phrase != name:  # "the man who runs it's wife" would be ambiguous
                wordings = [wording for wording in wordings if "[X]'s" not in wording]
            wording = choose(wordings)
            phrase = wording.replace("[X]", phrase)
        chain[-1] = {**chain[-1], "questions": [wording]}
        yield phrase, " ; ".join(_lookup(hop, f"#{place}" if place else name) for place, hop in enumerate(chain))


def _frames(material: ExampleSources) -> Iterator[Pair]:
    """Comparisons and kinship, which turn on one word, with the names of other examples filled in."""
    pools = _name_pools(material)
    for row in read_rows(material.recipe.examples / "plans/frames.jsonl"):
        question, plan = row["question"], row["plan"]
        for slot, name in zip(_SLOTS, material.random.sample(material.random.choice(pools), len(_SLOTS)), strict=True):
            question, plan = question.replace(slot, name), plan.replace(slot, name)
        yield question, plan


def _labelled(material: ExampleSources) -> Iterator[Pair]:
    plans = public_sets.labelled_plans(material)
    for row in public_sets.hotpotqa(material) + public_sets.musique(material, _DECOMPOSITIONS):
        if plan := plans.get(row.get("_id") or row["id"]):
            yield " ".join(row["question"].split()), plan


def _lookup(wording: Row, subject: str) -> str:
    return f"{wording['relation']}: {wording['questions'][0].replace('[X]', f'[{subject}]')}"


def _steps(material: ExampleSources) -> Iterator[Pair]:
    """Decompositions in which every step is `entity >> relation`."""
    wordings = material.wordings()
    for row in public_sets.musique(material, _DECOMPOSITIONS):
        steps = [step["question"].partition(" >> ") for step in row["question_decomposition"]]
        if all(relation in wordings and ("#" in name or name in row["question"]) for name, _, relation in steps):
            yield (
                row["question"],
                " ; ".join(_lookup(wordings[relation], name) for name, _, relation in steps),
            )


def _triples(material: ExampleSources) -> Iterator[Pair]:
    """Plans that follow each question's gold triples."""
    wordings = material.wordings()
    for row in public_sets.two_wiki(material):
        chains = _chains(row)
        if not chains or any(relation not in wordings for chain in chains for relation in chain.relations):
            continue
        steps: list[str] = []
        ends = []
        for chain in chains:
            for number, relation in enumerate(chain.relations):
                steps.append(_lookup(wordings[relation], f"#{len(steps)}" if number else chain.start))
            ends.append(f"#{len(steps)}")
        if len(chains) == 1:
            yield row["question"], " ; ".join(steps)
        elif operation := _operation(row["answer"], chains):
            yield row["question"], " ; ".join([*steps, f"{operation}({', '.join(ends)})"])


def _chains(row: Row) -> list[_Chain]:
    """The one or two chains of triples, in the question's order and with its spelling of their names."""
    triples, question = row["evidences"], row["question"]
    width = 2 if "comparison" in row["type"] else 1
    if len(triples) % width or [t[1] for t in triples[::width]] != [t[1] for t in triples[width - 1 :: width]]:
        return []
    chains = []
    for path in (triples[first::width] for first in range(width)):
        found = find_all(question, re.sub(r"\s*\(.*\)$", "", path[0][0]))
        if not found:
            return []
        start, end = found[0]
        if words(path[0][0])[0] == "the" and question[:start].endswith("The "):
            start -= 4
        tail = re.match(r"[!.]*(?: \([^)]*\))?", question[end:])
        name = question[start : end + (tail.end() if tail else 0)]
        chains.append(_Chain(name + ")" * (name.count("(") - name.count(")")), [t[1] for t in path], path[-1][2]))
    return sorted(chains, key=lambda chain: question.index(chain.start[:-1]))


def _operation(answer: str, chains: list[_Chain]) -> str | None:
    """The computation that turns the chains' values into the gold answer."""
    if answer in ("yes", "no"):
        return "same"
    order = comparable([chain.value for chain in chains])
    chosen = [number for number, chain in enumerate(chains) if key(chain.start).startswith(key(answer))]
    if order is None or order[0] == order[1] or len(chosen) != 1:
        return None
    return "min" if order[chosen[0]] == min(order) else "max"
