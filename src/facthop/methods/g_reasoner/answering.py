"""The papers' two ways to answer with a language model: one step over the retrieved documents, and IRCoT.

Nothing here checks an answer or cites its words, so only `eval` uses it. The prompts are our own.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from facthop.models.protocols import Generator
from facthop.text.words import sentences

Document = tuple[str, str]
"""A name and its content."""

_STEPS = 4
_THOUGHT_TOKENS = 96
_CONCLUSION = "So the answer is:"
_ANSWER = re.compile(r"(?:^|(?<=[\s*]))Answer\**:\**")
_EXAMPLE = (
    (
        ("Vale Dairy", "Ana Brel bought Vale Dairy from the Holt family in 1998."),
        ("Ana Brel", "Brel left Ghent as a child, and has lived in Ely ever since."),
    ),
    "Where does the owner of Vale Dairy live?",
    "Vale Dairy is owned by Ana Brel. Ana Brel lives in Ely.",
)


@dataclass(frozen=True)
class Task:
    """What the answer should be like, and the most tokens that the reply may have. `example` is the answer to the
    worked example, which is left out if there is none."""

    instruction: str = "Give the answer in as few words as possible."
    max_tokens: int = 256
    example: str | None = "Ely"


def _asked(documents: Sequence[Document], question: str) -> str:
    listed = "".join(f"name: {name}\ncontent: {content}\n\n" for name, content in documents)
    return f"## document\n{listed}Question: {question}\nThought:"


def single_step(generator: Generator, question: str, documents: Sequence[Document], task: Task) -> tuple[str, str]:
    """The model's reasoning and its answer. A reply that marks no answer is all answer."""
    opening = 'Answer the question from the documents. Reason after "Thought:", and then write "Answer:".'
    example = f"{_asked(*_EXAMPLE[:2])} {_EXAMPLE[2]}\nAnswer: {task.example}\n\n" if task.example else ""
    prompt = f"{opening} {task.instruction}\n\n{example}{_asked(documents, question)}"
    *thought, answer = _ANSWER.split(generator.generate(prompt, task.max_tokens), maxsplit=1)
    return "".join(thought).strip(" \n*"), answer.strip()


def ircot_documents(generator: Generator, question: str, search: Callable[[str], list[Document]]) -> list[Document]:
    """The documents that IRCoT ends with, as many as one search gives. Each thought is the next query. A document keeps
    its best rank in any search, as the scores of different queries do not compare."""
    opening = f'Reason about the question from the documents, a sentence at a time. End with "{_CONCLUSION}".'
    example = f"{_asked(*_EXAMPLE[:2])} {_EXAMPLE[2]} {_CONCLUSION} Ely.\n\n"
    rankings, thoughts = [documents := search(question)], list[str]()
    for _ in range(_STEPS):
        prompt = " ".join([f"{opening}\n\n{example}{_asked(documents, question)}", *thoughts])
        reply = generator.generate(prompt, _THOUGHT_TOKENS).strip().removeprefix("Thought:")
        written = (reply[start:end].strip() for start, end in sentences(reply))
        thought = next((sentence for sentence in written if sentence not in thoughts), None)
        if not thought or _CONCLUSION.lower()[:-1] in thought.lower():
            break
        thoughts.append(thought)
        rankings.append(search(thought))
        by_rank = dict.fromkeys(filter(None, chain(*zip_longest(*rankings))))
        documents = list(by_rank)[: max(map(len, rankings))]
    return documents
