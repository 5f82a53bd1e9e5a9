"""Which names of a base are one node of its graph."""

from functools import cache, cached_property

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.graphs.protocol import Sense
from facthop.store.store import Store
from facthop.text.words import key

_MAX_FULL_NAMES = 20


def identity(name: str) -> str:
    """As `key`, but B- is not B, and -5 is not 5."""
    return key(name) + "-" * name.endswith(("-", "−")) if any(map(str.isalpha, name)) else name.strip()


class Names:
    """Maps names to nodes. Spellings and merged names are one node, though imported "Up" and "up" may be two."""

    def __init__(self, store: Store, log: EditLog) -> None:
        self._store, self._log = store, log
        self.is_imported = cache(store.facts.is_imported_name)
        self._spelling = cache(self._chosen_spelling)

    def node(self, name: str, document: str | None, *, is_imported: bool = False) -> str:
        """What the name stands for in this document."""
        if key(name) in self._log.names:
            name = self._log.identity.meaning(name, document)
            if len(group := self._log.identity.group(name)) > 1:
                return self._spelling(identity(first := next(iter(group.values()))), key(first)) or first
        return name if is_imported else self._spelling(identity(name), key(name)) or name

    def _chosen_spelling(self, wanted: str, plain: str) -> str | None:
        """A node's spelling: an imported one, or else the fullest with capitals."""
        spellings = [name for name in self._store.facts.spellings([plain]) if identity(name) == wanted]
        if len(spellings) > 1:
            spellings.sort(
                key=lambda name: (not self.is_imported(name), name.islower(), name.isupper(), -len(name), name)
            )
        return next(iter(spellings), None)

    def is_spelling(self, end: str, node: str, origin: str) -> bool:
        """Whether a name that was found under one of the node's keys is a spelling of that node."""
        if end == node or key(end) != key(node):
            return True
        return identity(end) == identity(node) and not (origin == "import" and self.is_imported(node))

    def known_among(self, keys: set[str]) -> set[str]:
        return self._store.entities.known_among(keys) | (keys & self._log.names) | {*filter(self._qualified.get, keys)}

    def senses(self, name: str) -> list[Sense]:
        """The things with this key. A lone first name or surname stands for each full name that has it."""
        log, keys = self._log, self._log.identity.names(name)
        spelt = {*self._store.facts.spellings(keys)}
        spelt |= {end for edit in log.edits for end in (edit.subject, edit.value) if key(end) in keys}
        if not spelt:
            full = sorted({key(whole) for whole, _, _ in self._store.entities.with_part(name)})[:_MAX_FULL_NAMES]
            return [
                (node,) for node in self._nodes({*self._store.facts.spellings(full), *self._qualified.get(name, ())})
            ]
        nodes = self._nodes(spelt)
        own, aliases = [node for node in nodes if key(node) == name], [node for node in nodes if key(node) != name]
        senses = [(node, *aliases) for node in own] or [tuple(aliases)]
        return senses + [(node,) for node in self._qualified.get(name, ()) if node not in nodes]

    def _nodes(self, names: set[str]) -> list[str]:
        return sorted({self.node(name, None, is_imported=self.is_imported(name)) for name in names})

    @cached_property
    def _qualified(self) -> dict[str, list[str]]:
        """Namesakes such as "Mercury (planet)", under the key of their bare name."""
        found: dict[str, list[str]] = {}
        for node in self._store.facts.names_with_brackets():
            found.setdefault(key(node.rpartition(" (")[0]), []).append(node)
        return found
