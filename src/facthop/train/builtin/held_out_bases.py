"""Bases with labelled questions that the other models never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from facthop.evaluate.bases import Corpus
from facthop.evaluate.metrics import exact_match, f1
from facthop.evaluate.run import digest
from facthop.formats.json_lines import Row, read_rows
from facthop.knowledge_base import KnowledgeBase
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Fact, Progress
from facthop.train.builtin import public_sets
from facthop.train.builtin.cases import GoldHop, written_hops
from facthop.train.builtin.relations import written_facts
from facthop.train.builtin.sources import ExampleSources

Item = TypeVar("Item")

_BUILDERS = ("extractor.safetensors", "verifier.safetensors")
_CLOSE_ENOUGH = 0.5  # token F1: the calibrator should not learn to doubt a right value for its span's edges


@dataclass(frozen=True)
class Asked:
    """A question with its right answers."""

    question: str
    answers: list[str]


@dataclass(frozen=True)
class HeldOutBase:
    """A base and its questions. A written one also has labelled `facts`, and the `hops` that they may answer."""

    name: str
    pool: Corpus
    questions: list[Asked]
    facts: Sequence[Fact] = ()
    hops: Sequence[GoldHop] = ()
    extracts: bool = True

    @property
    def is_written(self) -> bool:
        return bool(self.pool.files)

    def built(self, folder: Path, model: str, models: Models, progress: Progress) -> Path:
        """Its base. Written collections get their facts extracted and public sets do not, to cover both."""
        extracts = self.extracts and self.is_written
        weights = [hub.sha256(models.weights(name)) for name in _BUILDERS]
        place = folder / f"{self.name}-{digest([self.pool.identity, extracts and weights])}"
        place.mkdir(parents=True, exist_ok=True)
        with KnowledgeBase(place / "base.db", model=model, progress=progress) as kb:
            self.pool.fill(kb, place)
            if extracts:
                kb.extract()
        return place / "base.db"


def is_right(value: str | None, golds: list[str]) -> bool:
    return bool(golds) and (f1(value, golds) > _CLOSE_ENOUGH or bool(exact_match(value, golds)))


def held_out_bases(material: ExampleSources) -> Iterator[HeldOutBase]:
    mix = material.recipe.mix
    for path in sorted((material.recipe.examples / "collections").glob("*.jsonl")):
        if path.stem in material.recipe.held_out:
            base = _collection(path)
            yield replace(base, questions=_share(base.questions, mix.get("held-out", 1)))
    if mix.get("hotpotqa"):
        yield _public("hotpotqa", _share(public_sets.hotpotqa(material, kept_back=True), mix["hotpotqa"]))
    if mix.get("musique"):
        yield _public("musique", _share(public_sets.musique_kept_back(material), mix["musique"]))
    if mix.get("2wiki"):
        yield _public("2wiki", _share(public_sets.two_wiki(material, kept_back=True), mix["2wiki"]))


def _share(rows: list[Item], share: float) -> list[Item]:
    return rows[: round(len(rows) * share)]


def _collection(path: Path) -> HeldOutBase:
    rows = read_rows(path)
    documents = [row for row in rows if "document" in row]
    asked = [row for row in rows if "question" in row and row.get("type") != "explanation"]
    questions = [Asked(row["question"], [row["answer"]] if row["answer"] else []) for row in asked]
    hops = [hop for row in asked for hop in written_hops(row) if not hop.lookup.is_check]
    pool = Corpus([], [], [], files=[(row["document"], row["text"]) for row in documents])
    return HeldOutBase(path.stem, pool, questions, written_facts(documents), hops)


def _public(name: str, rows: list[Row]) -> HeldOutBase:
    texts = sorted({paragraph for row in rows for paragraph in public_sets.paragraphs(row) if paragraph[1].strip()})
    questions = [Asked(row["question"], [row["answer"], *row.get("answer_aliases", ())]) for row in rows]
    return HeldOutBase(name, Corpus(texts, [], []), questions)
