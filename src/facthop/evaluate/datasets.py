"""Finds a data set, in a file or on the hub, and picks the questions to ask."""

import random
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError, install_command
from facthop.evaluate import graph_sets
from facthop.evaluate.questions import Question, parse_questions
from facthop.formats.files import ending_of
from facthop.formats.graphs.g_reasoner import questions_file
from facthop.formats.json_lines import Row, read_rows
from facthop.formats.question_files import read_questions

HUB_FILES: dict[str, tuple[str, ...]] = {
    "hotpotqa": ("hotpotqa/hotpot_qa", "distractor/validation-00000-of-00001.parquet"),
    "hotpotqa-train": ("hotpotqa/hotpot_qa", *(f"distractor/train-0000{n}-of-00002.parquet" for n in (0, 1))),
    "musique": ("dgslibisey/MuSiQue", "musique_ans_v1.0_dev.jsonl"),
    "2wiki": ("kamelliao/2wikimultihopqa", "data/dev.json"),
    "popqa": ("akariasai/PopQA", "test.tsv"),
}
_POPQA_ARTICLES = ("ryannoonan/popqa-wikipedia-contexts", "popqa_contexts.jsonl.gz")
# The commits that the KBevo paper was measured on.
REVISIONS = {
    "hotpotqa/hotpot_qa": "1908d6afbbead072334abe2965f91bd2709910ab",
    "dgslibisey/MuSiQue": "c8f4f8c9465fb69d31a8eae894c3fd509c4ca321",
    "kamelliao/2wikimultihopqa": "f4f0d7e4ae275d9281e90c46c93e66d6cdda3674",
    "akariasai/PopQA": "098765c79ea10a2cb19c828324e33281b8336ec0",
    "ryannoonan/popqa-wikipedia-contexts": "1b91217d540cd4ab34e3efee1d7abe07c46f0209",
}
_QUESTIONS, _DOCUMENTS = "questions.jsonl", "docs"
_LONG_TAIL = 100  # monthly page views


@dataclass(frozen=True)
class DataSet:
    """Named questions. `folder` is set for a data set in G-Reasoner's published layout, and `documents` for a
    collection."""

    name: str
    questions: list[Question]
    folder: Path | None = None
    documents: Path | None = None


def collections_in(source: str) -> list[str]:
    """The subfolders of a folder that are collections: each has a `questions.jsonl` and a folder `docs`."""
    found = [] if source in HUB_FILES or _is_collection(Path(source)) else sorted(Path(source).glob("*/"))
    return [str(folder) for folder in found if _is_collection(folder)]


def _is_collection(folder: Path) -> bool:
    return (folder / _QUESTIONS).is_file() and (folder / _DOCUMENTS).is_dir()


def load_dataset(source: str, limit: int | None, seed: int, split: str = "test") -> DataSet:
    """The data set or, with a limit, a seeded sample in the file's order. A smaller sample is part of a larger one."""
    folder, documents = Path(source) if Path(source).is_dir() and source not in HUB_FILES else None, None
    if folder and _is_collection(folder):
        rows, documents, folder = read_table(folder / _QUESTIONS), folder / _DOCUMENTS, None
    elif folder:
        rows = read_table(questions_file(folder, split))
    elif source in HUB_FILES and not Path(source).is_file():
        repository, *names = HUB_FILES[source]
        rows = [row for name in names for row in read_table(_download(repository, name))]
        rows = _long_tail(rows) if source == "popqa" else rows
    else:
        rows = read_table(Path(source))
    questions = parse_questions(rows, source)
    units = list(dict.fromkeys(question.unit for question in questions))
    chosen = set(random.Random(seed).sample(units, len(units))[:limit])
    return DataSet(source, [question for question in questions if question.unit in chosen], folder, documents)


def read_table(path: Path) -> list[Row]:
    suffix = ending_of(path.name)
    if suffix == ".txt":
        return graph_sets.read_lines(path)
    if suffix != ".parquet":
        return graph_sets.unwrapped(read_questions(path))
    try:
        from pyarrow import parquet

        return list(parquet.read_table(path).to_pylist())
    except ImportError as error:
        raise InputError(f"{path} is a Parquet file. Run `{install_command('parquet')}` to read it.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _long_tail(rows: list[Row]) -> list[Row]:
    articles = {row["requested_title"]: row.get("paragraphs") for row in read_rows(_download(*_POPQA_ARTICLES))}
    rows = [row for row in rows if float(row["s_pop"]) < _LONG_TAIL]
    for row in rows:
        if paragraphs := articles.get(row["s_wiki_title"]):
            row["paragraphs"] = [{"title": row["s_wiki_title"], "text": "\n\n".join(paragraphs), "is_supporting": True}]
    return rows


def _download(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, repo_type="dataset", revision=REVISIONS[repository]))
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Could not download {name} from {repository}: {reason}\nGet the file another way and give its path."
        ) from error
