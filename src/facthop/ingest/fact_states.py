"""Tells a statement that holds from one that is denied, only proposed, or no longer true."""

from typing import cast

from facthop.ingest.fact_verification import odds_of, statement_of
from facthop.models.protocols import Triple
from facthop.models.registry import Models
from facthop.records import State

MARKERS: dict[State, str] = {"former": "former", "denied": "not", "proposed": "proposed"}
"""The word before a relation with which the verifier was trained to recognise each state."""

_LEAST_LOG_ODDS = -1.0  # below even, since the text is already known to link the two ends


def worded_state(models: Models, relation: str) -> State:
    """The state that a relation's own words give, as "former manager" and "did not sign" do."""
    return cast("State", models.phrases.of("state", relation))


def state_of(models: Models, text: str, triple: Triple) -> State:
    """The state in which the text gives the triple. It is asserted unless the verifier finds another state likelier."""
    subject, relation, value = triple
    if (state := worded_state(models, relation)) != "asserted" or (plain := odds_of(models, text, *triple)) > 0:
        return state
    statements = [statement_of(subject, f"{marker} {relation}", value) for marker in MARKERS.values()]
    odds, state = max(zip(models.checker.weigh([(text, statement) for statement in statements]), MARKERS, strict=True))
    return state if odds > max(plain, _LEAST_LOG_ODDS) else "asserted"
