"""What the model reads and writes in each phase. The released checkpoints depend on these exact strings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from facthop.models.llm.causal import END, ENTITY, RELATION, RETURN
from facthop.models.protocols import Triple
from facthop.text.words import storable

ALL_RELATIONS = "<|db_all_relationships|>"
CLOSING = "</answer>"
MISS = "unknown"
QUESTION_END = "\nAnswer:\n"

_ANSWER = re.compile(f"<answer>(.*?){CLOSING}", re.DOTALL)
_PROTOCOL = re.compile(r"<(?=\||/?(?:answer|thinking)>)")
_EXTRACT = "Please extract knowledge triplets from the context"
_BUILD_INSTRUCTIONS = """List the facts of the context, one a line, as: entity | relation | value. Write nothing else.

Context:

Vale Dairy: Ana Brel bought Vale Dairy in 1998. She lives in Ely.

Triplets:
Vale Dairy | owner | Ana Brel
Vale Dairy | year bought | 1998
Ana Brel | lives in | Ely

"""
_ANSWER_INSTRUCTIONS = f"""Answer by looking facts up. Write {ENTITY} entity {RELATION} relation {RETURN} and the \
values will follow. Finish with <answer> and {CLOSING} around a short answer.

Question:
Where does the owner of Vale Dairy live?
Answer:
{ENTITY} Vale Dairy {RELATION} owner {RETURN}Ana Brel{END} {ENTITY} Ana Brel {RELATION} lives in {RETURN}Ely{END} \
<answer> Ely {CLOSING}

"""


@dataclass(frozen=True)
class Query:
    """One lookup. With no relation, it asks which relations the entity has."""

    entity: str
    relation: str | None


def context_of(passages: Iterable[tuple[str, str]]) -> str:
    return "\n\n".join(f"{title}: {text}" for title, text in passages)


def building_prompt(context: str, question: str | None = None, *, instructed: bool = False) -> str:
    """The first phase's prompt. An untuned model is `instructed`: it gets the format by example."""
    if question:
        opening = f"{_EXTRACT} that are relevant to answering the question."
        return f"{opening}\n\nQuestion:\n{question}\n\nContext:\n{context}\n\nTriplets:\n"
    opening = _BUILD_INSTRUCTIONS if instructed else f"{_EXTRACT}.\n"
    return f"{opening}Context:\n\n{context}\n\nTriplets:\n"


def answering_prompt(question: str, *, instructed: bool = False) -> str:
    return f"{_ANSWER_INSTRUCTIONS * instructed}Question:\n{question}{QUESTION_END}"


def read_triple(line: str) -> Triple | None:
    """The line's triple: three fields between tabs or, on a line with no tab, between bars."""
    fields = [field.strip() for field in line.strip().split("\t" if "\t" in line.strip() else " | ")]
    return (fields[0], fields[1], fields[2]) if len(fields) == 3 and all(fields) else None


def read_query(turn: str) -> Query | None:
    """The lookup that the text ends with, unless it is malformed."""
    _, opened, written = turn.rpartition(ENTITY)
    if ALL_RELATIONS in written:
        parts = [written.partition(ALL_RELATIONS)[0].strip()]
    elif len(parts := [part.strip() for part in written.partition(RETURN)[0].split(RELATION)]) != 2:
        return None
    is_valid = opened and all(part and "\n" not in part for part in parts)
    return Query(parts[0], parts[1] if parts[1:] else None) if is_valid else None


def read_answer(turn: str) -> str | None:
    found = _ANSWER.search(turn)
    return storable(found[1]).strip() if found else None


def inert(text: str) -> str:
    """The text with the protocol's markers broken, so that in a training example a document's words cannot be taken for
    them."""
    return _PROTOCOL.sub("< ", " ".join(text.split()))


def written_triples(triples: Iterable[Triple]) -> str:
    return "\n".join("\t".join(map(inert, triple)) for triple in triples)


def written_trace(hops: Sequence[tuple[str, Query, str, str]], answer: str) -> str:
    """The second phase's text, as the model should write it. Each hop is the words before its lookup, the lookup, what
    it returns, and the value that is taken from that."""
    written = "".join(
        f" {inert(thought)}".rstrip()
        + f" {ENTITY} {inert(query.entity)} {RELATION} {inert(query.relation or '')} "
        + f"{RETURN}{inert(result)}{END} {inert(taken)}."
        for thought, query, result, taken in hops
    )
    return f"<thinking>{written} </thinking> <answer> {inert(answer)} {CLOSING}"
