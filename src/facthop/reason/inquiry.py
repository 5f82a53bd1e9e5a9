"""One question put to the text. Its ways to an answer share one search, and give a calibrated confidence."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from facthop.edits.conflicts import agree
from facthop.errors import ReplyError
from facthop.models.choice import Models
from facthop.plans import Computation, Lookup, Plan
from facthop.reason.confidence import Proposal, chain_signs, vote_signs, whole_signs
from facthop.reason.hops import Hops
from facthop.reason.judge import Judge, probability
from facthop.reason.lookup import Attempt, follow
from facthop.reason.planning import as_read, is_yes_or_no, single_lookup, wants_explanation
from facthop.reason.pool import Pool
from facthop.reason.thinking import answer_by_thinking
from facthop.reason.whole import fitting, read_whole
from facthop.records import Answer
from facthop.retrieve.graph import GraphSearch
from facthop.retrieve.search import Search
from facthop.text import key

_SURE = 0.85
_SLACK = 0.4  # a power: later hops that fit make a doubtful reading likelier, but only so much
_READ_TOGETHER = 4
_BY_GRAPH = ("graph", "ircot")


class Inquiry:
    """`auto` may use every way. `lookup` follows the plan alone, and `graph` and `ircot` follow it through no
    passages but the graph retriever's. `threshold` None is the judge's own."""

    def __init__(
        self,
        question: str,
        reasoner: str,
        search: Search,
        graph: GraphSearch,
        models: Models,
        judge: Judge,
        *,
        guess: bool,
        threshold: float | None = None,
    ) -> None:
        self._question, self._asked, self._reasoner = question, as_read(question), reasoner
        self._models, self._judge, self._guess, self._threshold = models, judge, guess, threshold
        self._pool = Pool(graph, question, grows=reasoner == "ircot")
        self._has_text = graph.view.store.documents.any()
        self.explains = self._has_text and wants_explanation(self._asked)
        self.hops = Hops(self._pool, None if reasoner in _BY_GRAPH else search, models, judge, explains=self.explains)

    def answer(self) -> Answer:
        thinker, name = self._models.thinker, "lookup" if self._reasoner == "auto" else self._reasoner
        if thinker and (name in _BY_GRAPH or (self.explains and self._reasoner == "auto")):
            name = name if name in _BY_GRAPH else "graph"
            return answer_by_thinking(self._question, name, self._pool, thinker, guess=self._guess)
        best = max(self.votes(), key=lambda found: (self._guess or found.sound, found.answer.confidence), default=None)
        if best and (self._guess or (best.sound and best.answer.confidence >= self._least_for(best))):
            return best.answer if self._reasoner == "auto" else replace(best.answer, reasoner=name)
        is_forced = self._guess and is_yes_or_no(self._asked)
        return replace(self.attempt.unknown, reasoner=name, answers=("no",) if is_forced else ())

    def _least_for(self, proposal: Proposal) -> float:
        if self._threshold is not None:
            return self._threshold
        return self._judge.threshold if proposal.signs else 0.0

    @cached_property
    def attempt(self) -> Attempt:
        """`auto` also follows doubtful hops, since a second reading may agree with them."""
        least = min(self._judge.hop_threshold, 1 if self._threshold is None else self._threshold)
        run = partial(follow, self._question, find=self.hops.find, threshold=least, guess=self._guess)
        plans = self._plans()
        if not self.explains:
            return run(plans, is_loose=self._reasoner == "auto" and self._has_text and not self._models.chat)
        attempts = [run([plan]) for plan in plans[:1] if _leads_up_to_explanation(plan)]
        if not (attempts and self._pool.is_edited(self._pool.passages(_READ_TOGETHER))):
            attempts.append(run([single_lookup(self._asked)]))
        return max(attempts, key=lambda attempt: attempt.answer.confidence if attempt.answer else 0)

    def _plans(self) -> list[Plan]:
        """The built-in planner keeps one core busy, so the search runs beside it."""
        planner = self._models.planner
        if self._models.chat or not self._has_text:
            return planner.plan(self._asked)
        with ThreadPoolExecutor(1) as beside:
            plans = beside.submit(planner.plan, self._asked)
            self._pool.after(self._question)
            return plans.result()

    @cached_property
    def chain(self) -> Proposal | None:
        """One that rests on no reading is not judged again: it keeps its weakest link's probability."""
        attempt = self.attempt
        if not attempt.answer:
            return None
        if self.explains:
            return Proposal(attempt.answer, attempt.chain[-1].signs, attempt.is_strict)
        if not any(found.signs for found in attempt.chain):
            return Proposal(attempt.answer, {}, attempt.is_strict)
        signs = chain_signs(self._asked, attempt)
        is_sound = attempt.is_strict or all(
            found.sound and (found.steps or found.probability == 1) for found in attempt.chain
        )
        confidence = min(probability(self._judge.chains, signs), _bound(attempt))
        # An edit has none of the text's words, which the judge would hold against it.
        confidence = max(confidence, attempt.uses_edit * attempt.answer.confidence)
        return Proposal(replace(attempt.answer, confidence=confidence), signs, is_sound)

    @cached_property
    def whole(self) -> Proposal | None:
        if not self._wants_second_reading():
            return None
        views = fitting(self._pool.passages(_READ_TOGETHER))
        if not views or self._pool.is_edited([view.passage for view in views]):
            return None  # only a chain knows which hop an edit changes
        whole = read_whole(self._asked, self.attempt.plan, views, self._pool.view.store, self._models.reader)
        if not whole or key(whole.value) in self._pool.view.log.names:  # a surname may have grown into an edited name
            return None
        signs = whole_signs(self._asked, whole, self.attempt)
        confidence = probability(self._judge.wholes, signs)
        is_sound = whole.sound and not _rules_out(self.attempt, whole.value)
        return Proposal(Answer(self._question, (whole.value,), confidence, "graph", 0.0, whole.steps), signs, is_sound)

    def _wants_second_reading(self) -> bool:
        attempt, chain = self.attempt, self.chain
        if self._reasoner != "auto" or not self._has_text or self.explains:
            return False
        if (attempt.answer or attempt.unknown).conflicts or attempt.uses_edit:
            return False
        operation = attempt.plan[-1].operation if attempt.plan and isinstance(attempt.plan[-1], Computation) else None
        is_settled = chain and (chain.answer.confidence >= _SURE or len(chain.answer.answers) > 1 or operation)
        is_span = operation not in ("gap", "days") and not is_yes_or_no(self._asked)
        return not (is_settled and attempt.is_strict) and (is_span or bool(self._models.thinker))

    def votes(self) -> list[Proposal]:
        """The chain's answer and the second reading's, each more or less sure for what the other says."""
        chain = self.chain
        if (thinker := self._models.thinker) and self._wants_second_reading():
            with suppress(ReplyError):  # a second reading that is garbled leaves the chain as it is
                thought = answer_by_thinking(self._question, "graph", self._pool, thinker, guess=False)
                return _with_thought(chain, thought)
            return [chain] if chain else []
        if not self.whole:
            return [chain] if chain else []
        hops, is_broken = len(self.attempt.plan), not (chain and self.attempt.is_strict)
        pairs = [(own, other) for own, other in ((chain, self.whole), (self.whole, chain)) if own]
        signs = [vote_signs(own, other, is_chain=own is chain, is_broken=is_broken, hops=hops) for own, other in pairs]
        votes = [
            Proposal(replace(own.answer, confidence=probability(self._judge.votes, its)), its, own.sound)
            for (own, _), its in zip(pairs, signs, strict=True)
        ]
        if chain and not self.whole.sound:  # what is ruled out cannot vouch for a doubtful hop
            confidence = min(votes[0].answer.confidence, _bound(self.attempt))
            votes[0] = replace(votes[0], answer=replace(votes[0].answer, confidence=confidence))
        if chain and chain.sound and key(chain.answer.answer or "") == key(self.whole.answer.answer or ""):
            return votes[:1]  # a chain's steps name their facts
        return votes


def _bound(attempt: Attempt) -> float:
    """The judge saw no stored links, and few first hops with no answer, so each hop limits a chain's confidence."""
    return min((f.probability ** (1 if f.link else _SLACK) for f in attempt.chain if f.steps), default=1.0)


def _rules_out(attempt: Attempt, value: str) -> bool:
    """Whether sure hops led to a subject, and the last found that this value is not that subject's."""
    if not attempt.answer or len(attempt.chain) < 2:
        return False
    *leading, last = attempt.chain
    return all(f.sound and f.probability >= _SURE for f in leading) and not last.sound and agree(last.value, value)


def _leads_up_to_explanation(plan: Plan) -> bool:
    return len(plan) > 1 and isinstance(plan[-1], Lookup) and wants_explanation(plan[-1].question)


def _with_thought(chain: Proposal | None, thought: Answer) -> list[Proposal]:
    """A chat model's confidence is not calibrated. Two readings that agree must both be wrong for the answer to be."""
    if not thought.answers:
        return [chain] if chain else []
    if chain and chain.sound and agree(chain.answer.answer or "", thought.answers[0]):
        doubt = (1 - chain.answer.confidence) * (1 - thought.confidence)
        return [replace(chain, answer=replace(chain.answer, confidence=1 - doubt))]
    return [Proposal(thought, {}, sound=True), *filter(None, [chain])]
