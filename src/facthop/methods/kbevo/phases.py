"""Runs the two phases, batched and on token ids. Answering, evaluation and training all use this."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from facthop.errors import ModelError
from facthop.methods.kbevo import prompts
from facthop.methods.kbevo.index import LookupResult, LookupSettings
from facthop.methods.kbevo.prompts import Query
from facthop.models.llm.causal import END, MARKERS, RETURN, SETTINGS_FILE, LanguageModel
from facthop.models.llm.decoding import GREEDY, Sampling, Transcript
from facthop.models.protocols import Triple
from facthop.text.words import contains, storable, terms

LookUp = Callable[[Sequence[tuple[int, Query]]], list[LookupResult]]
"""Answers queries, each given with the number of its question."""

TURN_TOKENS = 1024
_TURNS = 16


@dataclass(frozen=True)
class BuiltBase:
    """The triples that the first phase wrote. `lines` counts those that were written, triples or not. A last line that
    was cut off is left out."""

    transcript: Transcript
    triples: list[Triple]
    lines: int
    is_cut_off: bool


@dataclass
class Episode:
    """The second phase's work on one question. A malformed lookup has no query. `turns` has the model's words before
    each lookup, and after the last."""

    question: str
    transcript: Transcript
    lookups: list[tuple[Query | None, LookupResult]] = field(default_factory=list)
    turns: list[str] = field(default_factory=list)
    answer: str | None = None
    trace: str = ""

    def used(self) -> list[tuple[int, str, Triple]]:
        """For each lookup that follows from the question, its number and the values that the model went on with."""
        known, found = terms(self.question), []
        for number, (query, result) in enumerate(self.lookups):
            if query and terms(query.entity) <= known:
                after = self.turns[number + 1] if number + 1 < len(self.turns) else ""
                taken = [hit for hit in result.hits if contains(after, hit[0]) or contains(hit[0], self.answer or "")]
                distinct = dict(reversed(taken or result.hits[:1]))  # a repeated value keeps its best triple
                found += [(number, value, triple) for value, triple in reversed(distinct.items())]
                known |= {term for value in distinct for term in terms(value)}
        return found

    @property
    def is_grounded(self) -> bool:
        """Whether the answer is a value that was reached from the question, or a choice made with every lookup
        found."""
        if not self.answer or not (used := self.used()):
            return False
        if terms(self.answer) and terms(self.answer) <= {term for _, value, _ in used for term in terms(value)}:
            return True
        found = len({number for number, _, _ in used})
        is_choice = self.answer.lower() in ("yes", "no") or (contains(self.question, self.answer) and found > 1)
        return is_choice and found == len(self.lookups)


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:6])


class TwoPhase:
    """Runs both phases with one model. `max_tokens` caps a whole completion, inserted tokens included, as in training.
    Otherwise each of 16 turns may have 1,024 tokens, or the model's own `turn_tokens`, within the model's context."""

    def __init__(self, model: LanguageModel, sampling: Sampling = GREEDY, max_tokens: int | None = None) -> None:
        self.model, self._sampling, self._max_tokens, self._vocabulary = model, sampling, max_tokens, model.vocabulary
        try:
            self.lookup_settings = LookupSettings(**model.settings.get("lookup", {}))
        except TypeError as error:
            raise ModelError(f"The {SETTINGS_FILE} of {model.name} is not usable ({error}). Correct it.") from error
        self._max_turn_tokens = max_tokens or model.settings.get("turn_tokens", TURN_TOKENS)
        if not isinstance(self._max_turn_tokens, int) or self._max_turn_tokens < 1:
            raise ModelError(f"turn_tokens in the {SETTINGS_FILE} of {model.name} is no whole number. Correct it.")
        self._template = model.settings.get("chat_template", ())
        if not self._template and (lost := [m for m in MARKERS if len(self._vocabulary.markup(m)) != 1]):
            raise ModelError(f"{lost[0]} is not one token of {model.name}. Train it with `facthop train sft`.")
        self._pauses = [RETURN, *[prompts.ALL_RELATIONS] * self.lookup_settings.all_relations]

    def build(
        self, contexts: Sequence[str], seeds: Sequence[int] = (), questions: Sequence[str] = ()
    ) -> list[BuiltBase]:
        """The first phase: a base for each context. The model sees the questions only if it was trained to."""
        shown = questions if self.model.settings.get("with_question") and questions else [None] * len(contexts)
        texts = [
            prompts.building_prompt(context, question, instructed=bool(self._template))
            for context, question in zip(contexts, shown, strict=True)
        ]
        transcripts = self._transcripts(texts, seeds, self._max_turn_tokens)
        self.model.complete(transcripts, self._sampling, [RETURN])
        return list(map(self._built, transcripts))

    def _built(self, transcript: Transcript) -> BuiltBase:
        is_cut_off = transcript.tokens_left <= 0 and not self._vocabulary.is_ended(transcript.ids)
        lines = storable(self._vocabulary.decode(transcript.ids, special=False)).split("\n")
        lines = [line for line in lines[: -1 if is_cut_off else None] if line.strip()]
        triples = dict.fromkeys(filter(None, map(prompts.read_triple, lines)))
        return BuiltBase(transcript, list(triples), len(lines), is_cut_off)

    def answer(self, questions: Sequence[str], look_up: LookUp, seeds: Sequence[int] = ()) -> list[Episode]:
        """The second phase: an episode for each question."""
        texts = [prompts.answering_prompt(question, instructed=bool(self._template)) for question in questions]
        transcripts = self._transcripts(texts, seeds, self._max_tokens or self.model.context)
        episodes = list(map(Episode, questions, transcripts))
        numbers = {id(transcript): number for number, transcript in enumerate(transcripts)}

        def respond(paused: list[Transcript]) -> None:
            waiting = [numbers[id(transcript)] for transcript in paused]
            asking = {n: prompts.read_query(episodes[n].turns[-1]) for n in waiting if self._pauses_to_ask(episodes[n])}
            valid = [(number, query) for number, query in asking.items() if query]
            results = dict(zip((number for number, _ in valid), look_up(valid) if valid else (), strict=True))
            for number, query in asking.items():
                result = results.get(number, LookupResult())
                episodes[number].lookups.append((query, result))
                transcripts[number].insert(self._vocabulary.text(result.text) + self._vocabulary.markup(END))

        stops = self._vocabulary.stops([*self._pauses, prompts.CLOSING])
        self.model.decoder.run(transcripts, self._sampling, stops, respond)
        for episode in episodes:
            ids = [token for token in episode.transcript.ids if token not in self._vocabulary.end_ids]
            episode.trace = storable(self._vocabulary.decode(ids)).strip()
        return episodes

    def _pauses_to_ask(self, episode: Episode) -> bool:
        """Records the turn that has just ended, and returns whether it is a lookup. Only the model's own words can be a
        lookup or an answer."""
        transcript = episode.transcript
        episode.turns.append(turn := storable(self._vocabulary.decode(transcript.turn)))
        episode.answer = prompts.read_answer(" ".join(episode.turns))
        may_go_on = len(transcript.ids) < transcript.max_tokens and (
            self._max_tokens is not None or len(episode.turns) < _TURNS
        )
        return may_go_on and prompts.CLOSING not in turn and any(pause in turn for pause in self._pauses)

    def _transcripts(self, texts: list[str], seeds: Sequence[int], max_tokens: int) -> list[Transcript]:
        ids = {prompt: self._vocabulary.prompt(prompt, self._template) for prompt in texts}
        return [
            self.model.transcript(ids[prompt], max_tokens, self._max_turn_tokens, seed)
            for prompt, seed in zip(texts, seeds or [0] * len(texts), strict=True)
        ]
