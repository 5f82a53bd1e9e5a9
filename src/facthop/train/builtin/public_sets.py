"""The public train splits, less the questions that are kept back to fit the calibrator."""

from facthop.formats.documents.readers import titled_text
from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.passages import split_passages
from facthop.records import Passage
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common.held_out import is_held_out

_KEPT_BACK = 0.2


def hotpotqa(material: ExampleSources, *, kept_back: bool = False) -> list[Row]:
    rows = material.public("hotpotqa/train.jsonl.gz")
    return [row for row in rows if is_held_out(row["_id"], _KEPT_BACK) == kept_back]


def two_wiki(material: ExampleSources, *, kept_back: bool = False) -> list[Row]:
    pooled = {row["_id"] for row in material.public("2wiki/train_pooled.jsonl.gz")}
    return [row for row in material.public("2wiki/train.jsonl.gz") if (row["_id"] in pooled) == kept_back]


def musique_kept_back(material: ExampleSources) -> list[Row]:
    return [row for row in material.public("musique/train.jsonl.gz") if is_held_out(row["id"], _KEPT_BACK)]


def musique(material: ExampleSources, name: str = "musique/train.jsonl.gz") -> list[Row]:
    """Its steps recur, so a question that shares one with a kept-back question is left out too."""
    kept_back = {step["id"] for row in musique_kept_back(material) for step in row["question_decomposition"]}
    return [
        row for row in material.public(name) if all(s["id"] not in kept_back for s in row["question_decomposition"])
    ]


def labelled_plans(material: ExampleSources) -> dict[str, str]:
    return {row["id"]: row["plan"] for row in read_rows(material.recipe.examples / "plans/public.jsonl")}


def paragraphs(row: Row) -> list[tuple[str, str]]:
    """The titles and texts that come with a question."""
    if "paragraphs" in row:
        return [(paragraph["title"], paragraph["paragraph_text"]) for paragraph in row["paragraphs"]]
    return [(title, " ".join(map(str.strip, lines))) for title, lines in row["context"]]


def passages(title: str, text: str) -> list[Passage]:
    return split_passages(title, titled_text(title, text))
