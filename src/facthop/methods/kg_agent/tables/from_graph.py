"""An imported graph as tables, so that its numbers can be added and its conditions negated like a sheet's."""

from collections import Counter
from collections.abc import Iterator

from facthop.methods.kg_agent.graphs.protocol import TYPE_RELATIONS
from facthop.methods.kg_agent.tables.edits import Sheet
from facthop.store.store import Store

MAX_FACTS = 50_000
"""A larger graph is left to the graph's own programs, which read only the facts that they need."""

_MAX_COLUMNS = 40
_KEY = "name"


def imported_sheets(store: Store) -> Iterator[Sheet]:
    """A table for each type. Subjects with no type are one table if they are linked by the relations that they have.
    A relation with several values for one subject is no column."""
    if not store.database.in_scope(None) or len(triples := store.facts.imported(MAX_FACTS + 1)) > MAX_FACTS:
        return
    subjects: dict[str, dict[str, list[str]]] = {}
    for subject, relation, value in triples:
        subjects.setdefault(subject, {}).setdefault(relation, []).append(value)
    tables: dict[str, list[str]] = {}
    untyped = {name: own for name, own in subjects.items() if own.keys().isdisjoint(TYPE_RELATIONS)}
    leaders = _leaders([list(own) for own in untyped.values()])
    for subject, own in subjects.items():
        kinds = [kind for relation in TYPE_RELATIONS for kind in own.get(relation, ())]
        for name in kinds or [f"things with {leaders[next(iter(own))]}"]:
            tables.setdefault(name, []).append(subject)
    for name, members in tables.items():
        counts = Counter(relation for member in members for relation in subjects[member])
        many = {relation for member in members for relation, values in subjects[member].items() if len(values) > 1}
        relations = [r for r, _ in counts.most_common(_MAX_COLUMNS) if r not in (*TYPE_RELATIONS, _KEY, *many)]
        columns = {r: [subjects[member].get(r, [""])[0] for member in members] for r in relations}
        if columns and len(members) > 1:
            yield Sheet(name, "", [0] * len(members), {_KEY: members, **columns}, "import")


def _leaders(groups: list[list[str]]) -> dict[str, str]:
    """For each relation, the first of those that it is connected with by sharing a subject."""
    leaders: dict[str, str] = {}

    def leader(relation: str) -> str:
        while leaders.setdefault(relation, relation) != relation:
            relation = leaders[relation]
        return relation

    for first, *others in dict.fromkeys(map(tuple, groups)):
        head = leader(first)
        for other in others:
            leaders[leader(other)] = head
    return {relation: leader(relation) for relation in list(leaders)}
