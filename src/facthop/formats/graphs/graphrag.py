"""Microsoft GraphRAG's output folder of Parquet tables."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from facthop.errors import InputError, install_command
from facthop.formats.graphs.model import Graph
from facthop.formats.graphs.tool_output import Gathered, find_files, only, plain, unquoted
from facthop.formats.json_lines import Row
from facthop.text import storable

_PREFIXES = ("", "create_final_")
# For each table, the columns that it must have and those that it may have. After a | comes another version's name.
_TABLES = {
    "entities": (("title|name",), ("id", "type", "description", "text_unit_ids")),
    "relationships": (("source", "target"), ("description", "text_unit_ids")),
    "documents": (("id", "text|raw_content"), ("title",)),
    "text_units": (("id", "text"), ("document_ids|document_id",)),
    "communities": (("community|id",), ("title", "entity_ids")),
    "community_reports": (("community",), ("title", "summary")),
    "nodes": (("title",), ("community",)),
}
_NEEDED = ("entities", "relationships")


def find(folder: Path) -> list[Path]:
    """One file for each output folder."""
    files = find_files(folder, *(f"{prefix}{table}.parquet" for prefix in _PREFIXES for table in _NEEDED))
    return list({file.parent: file for file in files}.values())


def is_part(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def read(path: Path) -> Graph:
    if path.is_dir():
        folder = only([file.parent for file in find(path)], path, "entities.parquet")
    elif path.name.removeprefix(_PREFIXES[1]).removesuffix(".parquet") in _TABLES:
        folder = path.parent
    else:
        raise InputError("is not one of GraphRAG's tables; give its output folder, or save the triples as CSV")
    # A folder that was indexed again after an upgrade also holds the old run, which must not be mixed in.
    prefix = next((prefix for prefix in _PREFIXES if (folder / f"{prefix}entities.parquet").is_file()), None)
    if prefix is None:
        raise InputError("lacks entities.parquet; give the output folder of a finished `graphrag index`")
    tables = {name: _table(folder / f"{prefix}{name}.parquet", name) for name in _TABLES}
    gathered = Gathered("graphrag")
    for row in tables["documents"]:
        gathered.document(_id(row["id"]), plain(row["title"]).strip(), plain(row["text"]))
    for row in tables["text_units"]:
        gathered.chunk(_id(row["id"]), _ids(row["document_ids"]), "", plain(row["text"]))
    for row in tables["entities"]:
        gathered.entity(unquoted(row["title"]), unquoted(row["type"]), _described(row), _ids(row["text_unit_ids"]))
    for row in tables["relationships"]:
        source, target = unquoted(row["source"]), unquoted(row["target"])
        gathered.edge(source, target, _described(row), "", _ids(row["text_unit_ids"]))
    _gather_communities(tables, gathered)
    return gathered.finished()


def _gather_communities(tables: dict[str, list[Row]], gathered: Gathered) -> None:
    names = {_id(row["id"]): unquoted(row["title"]) for row in tables["entities"]}
    members: dict[str, list[str]] = defaultdict(list)
    for row in tables["communities"]:
        members[_id(row["community"])] += [names.get(entity, "") for entity in _ids(row["entity_ids"])]
    for row in tables["nodes"]:  # where early versions keep the members
        members[_id(row["community"])].append(unquoted(row["title"]))
    # A report's title says what the community is about; its own is only "Community 7".
    titled = (*tables["communities"], *tables["community_reports"])
    titles = {_id(row["community"]): title for row in titled if (title := plain(row["title"]).strip())}
    summaries = {_id(row["community"]): plain(row["summary"]).strip() for row in tables["community_reports"]}
    taken = set()
    for number in sorted({*members, *summaries} - {"", "-1"}, key=lambda number: (len(number), number)):
        title = titles.get(number, f"Community {number}")
        title = f"{title} #{number}" if title in taken else title
        taken.add(title)
        triples = gathered.graph.triples
        triples += [(gathered.spelt(name), "belongs to community", title) for name in members[number] if name]
        if summaries.get(number):
            triples.append((title, "community summary", summaries[number]))


def _table(file: Path, name: str) -> list[Row]:
    """The rows, under the current names of the columns. Other columns, such as embeddings, stay on disk."""
    if not file.is_file():
        if name in _NEEDED:
            raise InputError(f"lacks {file.name}; give the output folder of a finished `graphrag index`")
        return []
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise InputError(f"needs a Parquet reader; run `{install_command('parquet')}`") from error
    needed, optional = _TABLES[name]
    try:
        with parquet.ParquetFile(file) as table:
            present = table.schema_arrow.names
            found = {names: next((n for n in names.split("|") if n in present), None) for names in needed + optional}
            if missing := [names.split("|")[0] for names in needed if found[names] is None]:
                raise InputError(f"has no column {missing[0]} in {file.name}; give the files as GraphRAG wrote them")
            rows = table.read(columns=list(filter(None, found.values()))).to_pylist()
    except (ArrowException, OSError, ValueError) as error:
        raise InputError(f"has a damaged {file.name} ({error}); copy it again") from error
    columns = {names.split("|")[0]: column for names, column in found.items()}
    return [{current: row.get(column) for current, column in columns.items()} for row in rows]


def _described(row: Row) -> list[str]:
    """Descriptions are a list until GraphRAG has summarised them."""
    value = row["description"]
    return [unquoted(text) for text in (value if isinstance(value, list) else [value])]


def _id(value: Any) -> str:
    """A community's number is text, an integer or, in a column with gaps, a float."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else ""
    return "" if value is None else storable(str(value)).strip()


def _ids(value: Any) -> list[str]:
    return list(filter(None, map(_id, value if isinstance(value, list) else [value])))
