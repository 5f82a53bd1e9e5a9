"""Keeps an export's edits from overriding those that were made without it."""

from collections import Counter
from dataclasses import replace

from facthop.edits.correction import Correction, same_wording
from facthop.edits.log import EditLog
from facthop.formats.graphs.model import Graph
from facthop.records import Edit, Problem
from facthop.store.store import Store
from facthop.text.ids import short_id
from facthop.text.words import key


def with_new_edits(store: Store, graph: Graph) -> tuple[Graph, tuple[Problem, ...]]:
    """The graph with only the edits to add, and a warning for each that is left out.

    An export that holds one of the base's edits was made after it, and may change it. One that lacks it may not.
    """
    if not graph.edits:
        return graph, ()
    log, new = EditLog(store), list[Edit]()
    unmatched = Counter(map(_as_typed, log.edits))
    for edit in graph.edits:
        unmatched[_as_typed(edit)] -= 1
        new += [edit] * (unmatched[_as_typed(edit)] < 0)
    own = [edit for edit in log.history() if unmatched[_as_typed(log.logged(edit.id))] > 0]
    together, kept, warnings = EditLog(store, new), list[Edit](), list[Problem]()
    for edit, described in zip(together.edits[len(log.edits) :], together.history()[len(log.edits) :], strict=True):
        rival = next((mine for mine in own if _clash(together, together.logged(mine.id), edit)), None)
        if rival:
            reason = f"was left out, since it would override edit {rival.id}, which {rival.summary}"
            warnings.append(
                Problem(f"The edit that {described.summary}", f"{reason}. To have it, undo that and import again")
            )
        else:
            kept.append(edit)
    return replace(graph, edits=kept), tuple(warnings)


def _as_typed(edit: Edit) -> tuple[object, ...]:
    """The edit without what was worked out for it, which changes with the documents."""
    named = short_id(edit.fact_id or "")
    return edit.action, edit.subject, edit.relation, edit.value, edit.replaces, named, edit.documents


def _clash(log: EditLog, mine: Edit, theirs: Edit) -> bool:
    if {mine.action, theirs.action} == {"merge", "split"}:
        return {key(mine.subject), key(mine.value)} == {key(theirs.subject), key(theirs.value)}
    if mine.action == theirs.action == "answer":
        return same_wording(mine.subject, theirs.subject) and bool(mine.value or theirs.value)
    if theirs.fact_id and any(made.claim.id == theirs.fact_id for made in log.made_by(mine) if made.fact):
        return True
    return any(_undoes(a, b) or _undoes(b, a) for a in log.made_by(mine) for b in log.made_by(theirs))


def _undoes(one: Correction, other: Correction) -> bool:
    return other.fact is not None and one.supersedes_by_relation(other.fact)
