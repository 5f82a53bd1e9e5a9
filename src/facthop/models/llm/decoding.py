"""Generation on token ids that can pause for inserted text, whichever back end runs the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Sampling:
    """How tokens are sampled. Temperature 0 is greedy, and `top_k` 0 is no limit. A token's log-probability is reported
    over the whole vocabulary or, with `reports_truncated`, among those that top-k and top-p left."""

    temperature: float = 1.0
    top_p: float = 0.95
    top_k: int = 4
    reports_truncated: bool = False


GREEDY = Sampling(temperature=0)


@dataclass
class Transcript:
    """A prompt and what has followed it. `max_tokens` caps those tokens, inserted ones included, and `max_turn_tokens`
    the model's own between two pauses. Its samples depend on `seed` alone, not on what shares its batch."""

    prompt: list[int]
    max_tokens: int
    max_turn_tokens: int
    seed: int = 0
    ids: list[int] = field(default_factory=list)
    is_own: list[bool] = field(default_factory=list)
    log_prob: float = 0.0
    turn_start: int = 0

    @property
    def tokens_left(self) -> int:
        return min(self.max_tokens, self.turn_start + self.max_turn_tokens) - len(self.ids)

    @property
    def turn(self) -> list[int]:
        """What the model has written since the last insertion."""
        return self.ids[self.turn_start :]

    def write(self, ids: Sequence[int], log_prob: float = 0.0) -> None:
        self.ids += ids
        self.is_own += [True] * len(ids)
        self.log_prob += log_prob

    def insert(self, ids: Sequence[int]) -> None:
        fitting = ids[: self.max_tokens - len(self.ids)]
        self.ids += fitting
        self.is_own += [False] * len(fitting)
        self.turn_start = len(self.ids)

    @property
    def goes_on(self) -> bool:
        """Whether the model writes next. After a pause, only an insertion resumes it."""
        return self.turn_start == len(self.ids) and self.tokens_left > 0


@dataclass(frozen=True)
class Stops:
    """What ends a turn. A turn ends with one of `ids`, or once it holds one of `texts`; `is_reached` tests a turn for
    either."""

    ids: frozenset[int]
    texts: tuple[str, ...]
    is_reached: Callable[[list[int]], bool]


Respond = Callable[[list[Transcript]], None]
"""Gets the transcripts that have just paused, and inserts tokens into those that should go on."""


class Decoder(Protocol):
    def run(self, transcripts: Sequence[Transcript], sampling: Sampling, stops: Stops, respond: Respond) -> None:
        """Write each transcript to its end."""


class TrainingDecoder(Decoder, Protocol):
    def load_weights(self, weights: Iterable[tuple[str, Any]]) -> None:
        """Take over a newer model's tensors, named as in transformers."""


def run_in_turns(transcripts: Sequence[Transcript], write: Respond, respond: Respond) -> None:
    """Decodes a whole turn a request, for engines that take only those. They keep the attention cache by recognising
    the prefix."""
    while transcripts := [transcript for transcript in transcripts if transcript.goes_on]:
        write(transcripts)
        transcripts = [transcript for transcript in transcripts if transcript.turn]
        respond(transcripts)
