"""The frozen encoder as the table planner uses it: on a question's tokens together, and on short texts alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from facthop.methods.kg_agent.tables.features import Inputs, inputs_for, name_texts, word_forms
from facthop.methods.kg_agent.tables.mentions import Mention, Question, find_mentions
from facthop.methods.kg_agent.tables.views import View
from facthop.models import hub
from facthop.models.ct2.cache import prepare
from facthop.models.pointer import ENCODER_WIDTH
from facthop.models.protocols import Vectors
from facthop.models.word_tokens import token_ids

_BATCH = 48
_LONGEST_TEXT = 40  # tokens
_MAX_REMEMBERED = 150_000


class Encoding:
    """The encoder, with a cache of short texts. Texts of one length run together, which is several times faster."""

    def __init__(self) -> None:
        import ctranslate2  # late, since the reasoners import this module at start-up

        from facthop.models.ct2 import runtime

        # Without VNNI a result would depend on the others in its batch, and so on earlier questions.
        self._batch = _BATCH if runtime.has_exact_int8() else 1
        self._model, self._tokenizer = runtime.load(ctranslate2.Encoder, prepare(hub.ENCODER))
        self._texts: dict[str, Vectors] = {}
        self._questions: dict[tuple[str, ...], Vectors] = {}

    def _run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[int, Vectors]]:
        size = self._batch
        order = sorted(range(len(sequences)), key=lambda place: len(sequences[place]))
        for length, group in groupby(order, key=lambda place: len(sequences[place])):
            places = list(group)
            for some in (places[first : first + size] for first in range(0, len(places), size)):
                batch = [sequences[place] for place in some]
                output = self._model.forward_batch(batch, token_type_ids=[[0] * length] * len(some))
                yield from zip(some, np.array(output.last_hidden_state), strict=True)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors, and zeros for an empty text."""
        if len(self._texts) > _MAX_REMEMBERED:
            self._texts = {}
        known = self._texts
        known.setdefault("", np.zeros(ENCODER_WIDTH, np.float32))
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            for place, states in self._run([self._tokenizer.encode(text).ids[:_LONGEST_TEXT] for text in new]):
                known[new[place]] = (mean := states.mean(axis=0)) / np.linalg.norm(mean)
        return np.array([known[text] for text in texts])

    def prepare(self, questions: Sequence[Question], views: Iterable[View]) -> None:
        """Encodes at once all that reading these questions on these tables will need, in place of earlier questions."""
        texts = [
            text for question in questions for text in (*word_forms(question), *filter(str.isalpha, question.tokens))
        ]
        for view in views:
            texts += name_texts(view)
            texts += [text.lower() for own in (view.title, *view.fields) for text in (*own.words, *own.categories)]
        self.embed(list(dict.fromkeys(texts)))
        if not all(question.tokens in self._questions for question in questions):
            ids, firsts = zip(*(token_ids(self._tokenizer, question.tokens) for question in questions), strict=True)
            self._questions = {questions[n].tokens: states[firsts[n][1:-1]] for n, states in self._run(ids)}

    def read(self, question: Question, view: View) -> tuple[list[Mention], Inputs]:
        if (states := self._questions.get(question.tokens)) is None:
            self.prepare([question], [view])
            states = self._questions[question.tokens]
        mentions = find_mentions(question, view, self.embed)
        return mentions, inputs_for(question, states, view, mentions, self.embed)
