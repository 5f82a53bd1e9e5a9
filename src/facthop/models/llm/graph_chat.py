"""What G-Reasoner and GFM-RAG ask of a chat model: a text's entities, its triples, and the facts that help with a
question. Each prompt has one worked example, as in the papers."""

from collections.abc import Sequence
from typing import Any

from facthop.models.llm.chat import STRING, ChatModel, json_object, json_objects
from facthop.models.protocols import Triple
from facthop.text.words import storable

_ENTITIES = """List the named entities of the text: people, organisations, places, works, events, dates and amounts."""
_MENTIONS = """List the named entities that stand in the question, and that one would look up to answer it."""
_TRIPLES = """Write the facts of the passage as [subject, predicate, object] triples. Each triple has one of the named \
entities at one end at least, and at both where it can. Write the name that a pronoun stands for, not the pronoun."""
_PICK = """Choose the facts that help to answer the question, which may take several steps. Give the numbers of at \
most four, the most useful first, or none if none helps."""

_DAIRY = "Vale Dairy\nVale Dairy is a cheese maker in Ely. Ana Brel bought it in 1998, and she still runs it."
_NAMES = ["Vale Dairy", "Ely", "Ana Brel", "1998"]
_FACTS = [
    ["Vale Dairy", "is", "cheese maker"],
    ["Vale Dairy", "located in", "Ely"],
    ["Ana Brel", "bought", "Vale Dairy"],
    ["Ana Brel", "bought Vale Dairy in", "1998"],
    ["Ana Brel", "runs", "Vale Dairy"],
]
_ENTITY_TOKENS, _TRIPLE_TOKENS, _PICK_TOKENS = 300, 4096, 64
_MAX_PICKED = 4


class GraphChat(ChatModel):
    """A chat model with the papers' prompts. A reply that is cut off or has no list raises ReplyError. It is never read
    as an empty list."""

    def entities(self, passage: str) -> list[str]:
        example = {"text": _DAIRY}, _NAMES
        return _texts(self._list(_ENTITIES, example, {"text": passage}, "named_entities", STRING, _ENTITY_TOKENS))

    def mentions(self, question: str) -> list[str]:
        example = {"question": "Did the owner of Vale Dairy ever live in Ely?"}, _NAMES[:2]
        return _texts(self._list(_MENTIONS, example, {"question": question}, "named_entities", STRING, _ENTITY_TOKENS))

    def triples(self, passage: str, entities: Sequence[str]) -> list[Triple]:
        """The passage's triples. A row that is not three texts is dropped."""
        example = {"passage": _DAIRY, "named_entities": _NAMES}, _FACTS
        data, row = {"passage": passage, "named_entities": entities}, {"type": "array", "items": STRING}
        rows = self._list(_TRIPLES, example, data, "triples", row, min(_TRIPLE_TOKENS, self.backend.context // 2))
        whole = (_texts(row) for row in rows if isinstance(row, list) and len(row) == 3)
        return [(parts[0], parts[1], parts[2]) for parts in whole if len(parts) == 3]

    def pick(self, question: str, facts: Sequence[Triple]) -> list[int]:
        """The indices of the facts that help. The model names them by number, so it cannot bring in a fact of its
        own."""
        example = {"question": "Where was the buyer of Vale Dairy born?", "facts": dict(enumerate(_FACTS, 1))}, [3, 4]
        data = {"question": question, "facts": dict(enumerate(facts, 1))}
        places = {str(place + 1): place for place in range(len(facts))}
        offered = {"type": "integer", "enum": list(map(int, places))}
        numbers = _texts(self._list(_PICK, example, data, "chosen", offered, _PICK_TOKENS))
        return [places[number] for number in dict.fromkeys(numbers) if number in places][:_MAX_PICKED]

    def _list(
        self, task: str, example: tuple[Any, Any], data: Any, field: str, item: dict[str, Any], max_tokens: int
    ) -> list[Any]:
        schema = json_object(**{field: {"type": "array", "items": item}})
        reply = self._ask(task, [(example[0], {field: example[1]})], data, schema, max_tokens)
        for found in json_objects(reply.text):
            if isinstance(listed := found.get(field), list):
                if listed and "enum" in item and {*map(str, item["enum"])}.isdisjoint(_texts(listed)):
                    raise self._unusable(reply, "a choice among those offered")
                return listed
        raise self._unusable(reply, f'a list under "{field}"')


def _texts(items: list[Any]) -> list[str]:
    texts = (storable(str(item)).strip() for item in items if isinstance(item, str | int | float))
    return [text for text in texts if text]
