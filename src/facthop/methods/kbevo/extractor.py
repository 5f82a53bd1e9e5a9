"""The first phase as the base's extractor. What it writes is grounded like any other model's proposals."""

import logging
from collections.abc import Sequence

from facthop.errors import ReplyError
from facthop.methods.kbevo.phases import BuiltBase, TwoPhase
from facthop.methods.kbevo.prompts import context_of
from facthop.models.protocols import Extractor, Triple
from facthop.models.registry import Models

log = logging.getLogger(__name__)


def extractor_of(models: Models) -> Extractor:
    return TwoPhaseExtractor(TwoPhase(models.two_phase)) if models.two_phase else models.extractor


class TwoPhaseExtractor:
    window = 2000
    batch_size = 32

    def __init__(self, phases: TwoPhase) -> None:
        self._phases, self.name = phases, phases.model.name

    def extract(self, batches: Sequence[Sequence[tuple[str, str]]]) -> list[list[Triple] | ReplyError]:
        built = self._phases.build([context_of([excerpt]) for batch in batches for excerpt in batch])
        if cut_off := sum(each.is_cut_off and bool(each.triples) for each in built):
            log.warning("%s ran out of room on %d passages, whose last facts may be missing.", self.name, cut_off)
        return list(map(self._triples, built))

    def _triples(self, built: BuiltBase) -> list[Triple] | ReplyError:
        if built.triples or not (built.lines or built.is_cut_off):
            return built.triples
        return ReplyError(f"the reply of {self.name} was {'cut off' if built.is_cut_off else 'not a list of triples'}")
