"""Bases with labelled questions that the planner, extractor and reader never saw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from facthop.build.mentions import unqualified
from facthop.evaluate.bases import Pool
from facthop.evaluate.metrics import exact_match, f1
from facthop.evaluate.run import digest
from facthop.formats.json_lines import Row, read_rows
from facthop.knowledge_base import KnowledgeBase
from facthop.models import hub
from facthop.models.choice import Models
from facthop.plans import CHECK
from facthop.records import Fact, Progress
from facthop.train import public
from facthop.train.cases import Case, GoldHop, hotpotqa_case, musique_case, two_wiki_case, written_hops
from facthop.train.relations import written_facts
from facthop.train.sources import Material

Item = TypeVar("Item")

_BUILDERS = ("extractor.safetensors", "verifier.safetensors")
_CLOSE_ENOUGH = 0.5  # token F1: the judge should not learn to doubt a right value for its span's edges


@dataclass(frozen=True)
class Asked:
    """`bridges` are values that a hop may give where the question has no gold hops."""

    question: str
    answers: list[str]
    hops: list[GoldHop]
    bridges: list[str]
    is_explanation: bool = False


@dataclass(frozen=True)
class Trial:
    """One that is `seen` was trained on. It holds only checks and explanations, which no model learnt to read."""

    name: str
    pool: Pool
    questions: list[Asked]
    facts: list[Fact]
    seen: bool = False
    extracts: bool = True

    @property
    def is_written(self) -> bool:
        return bool(self.pool.files)

    def built(self, folder: Path, model: str, models: Models, progress: Progress) -> Path:
        """Its base. Written collections get their facts extracted and public sets do not, so the judge knows both."""
        extracts = self.extracts and self.is_written and not self.seen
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


def trials(material: Material) -> Iterator[Trial]:
    mix = material.recipe.mix
    for path in sorted((material.recipe.examples / "collections").glob("*.jsonl")):
        trial = _collection(path, seen=path.stem not in material.recipe.held_out)
        trial = replace(trial, questions=_share(trial.questions, 1 if trial.seen else mix.get("held-out", 1)))
        if trial.questions and (not trial.seen or mix.get("written")):
            yield trial
    if mix.get("hotpotqa"):
        rows = _share(public.hotpotqa(material, kept_back=True), mix["hotpotqa"])
        yield _public("hotpotqa", rows, [hotpotqa_case(row, {}) for row in rows])
    if mix.get("musique"):
        rows = _share(public.musique_kept_back(material), mix["musique"])
        yield _public("musique", rows, [musique_case(row, {}, material.wordings()) for row in rows])
    if mix.get("2wiki"):
        rows = _share(public.two_wiki(material, kept_back=True), mix["2wiki"])
        yield _public("2wiki", rows, [two_wiki_case(row, material, material.wordings()) for row in rows])


def _share(rows: list[Item], share: float) -> list[Item]:
    return rows[: round(len(rows) * share)]


def _collection(path: Path, *, seen: bool) -> Trial:
    rows = read_rows(path)
    documents = [row for row in rows if "document" in row]
    questions = [
        Asked(
            row["question"],
            [row["answer"]] if row["answer"] else [],
            list(written_hops(row)),
            [],
            row.get("type") == "explanation",
        )
        for row in rows
        if "question" in row and (not seen or f"{CHECK}: " in row["plan"] or row.get("type") == "explanation")
    ]
    pool = Pool([], [], [], files=[(row["document"], row["text"]) for row in documents])
    return Trial(path.stem, pool, questions, written_facts(documents), seen)


def _public(name: str, rows: list[Row], cases: list[Case]) -> Trial:
    texts = sorted({paragraph for row in rows for paragraph in public.paragraphs(row) if paragraph[1].strip()})
    questions = [
        Asked(case.question, [row["answer"], *row.get("answer_aliases", ())], case.hops, _bridges(row, case))
        for row, case in zip(rows, cases, strict=True)
    ]
    return Trial(name, Pool(texts, [], []), questions, [])


def _bridges(row: Row, case: Case) -> list[str]:
    if row.get("type") == "bridge":
        return list(map(unqualified, case.evidence))
    return [step["answer"] for step in row.get("question_decomposition", ())]
