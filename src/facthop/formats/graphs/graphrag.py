"""Microsoft GraphRAG's output folder of Parquet or CSV tables."""

import csv
import io
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from facthop.errors import InputError, install_command
from facthop.formats.decoding import decode_exactly
from facthop.formats.graphs.model import Graph
from facthop.formats.graphs.tool_output import GraphBuilder, find_files, only, plain, unquoted
from facthop.formats.json_lines import Row
from facthop.formats.limits import LARGEST_TEXT, read_bytes
from facthop.text.words import storable

_OLD_PREFIX = "create_final_"
# A folder that was indexed again after an upgrade also holds the old run, which must not be mixed in.
_FILE_NAMES = ("{}.parquet", "{}.csv", _OLD_PREFIX + "{}.parquet")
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
    files = find_files(folder, *(form.format(table) for form in _FILE_NAMES for table in _NEEDED))
    return list({file.parent: file for file in files if is_part(file)}.values())


def is_part(path: Path) -> bool:
    """Whether it is one of GraphRAG's tables. Anyone may write a relationships.csv, so that counts only beside
    GraphRAG's entities."""
    if path.suffix == ".csv" and path.stem in _TABLES:
        with suppress(OSError), path.with_name("entities.csv").open("rb") as entities:
            return b"text_unit_ids" in entities.readline(10_000)
    return path.suffix.lower() == ".parquet"


def read(path: Path) -> Graph:
    if path.is_dir():
        folder = only([file.parent for file in find(path)], path, "entities.parquet")
    elif path.stem.removeprefix(_OLD_PREFIX) in _TABLES:
        folder = path.parent
    else:
        raise InputError("is not one of GraphRAG's tables; give its output folder, or save the triples as CSV")
    form = next((form for form in _FILE_NAMES if (folder / form.format("entities")).is_file()), None)
    if form is None:
        raise InputError("lacks entities.parquet; give the output folder of a finished `graphrag index`")
    tables = {name: _table(folder / form.format(name), name) for name in _TABLES}
    builder = GraphBuilder("graphrag")
    for row in tables["documents"]:
        builder.document(_id(row["id"]), plain(row["title"]).strip(), plain(row["text"]))
    for row in tables["text_units"]:
        builder.chunk(_id(row["id"]), _ids(row["document_ids"]), "", plain(row["text"]))
    for row in tables["entities"]:
        builder.entity(unquoted(row["title"]), unquoted(row["type"]), _described(row), _ids(row["text_unit_ids"]))
    for row in tables["relationships"]:
        source, target = unquoted(row["source"]), unquoted(row["target"])
        builder.edge(source, target, _described(row), "", _ids(row["text_unit_ids"]))
    _add_communities(tables, builder)
    return builder.finished()


def _add_communities(tables: dict[str, list[Row]], builder: GraphBuilder) -> None:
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
        triples = builder.graph.triples
        triples += [(builder.spelt(name), "belongs to community", title) for name in members[number] if name]
        if summaries.get(number):
            triples.append((title, "community summary", summaries[number]))


def _table(file: Path, name: str) -> list[Row]:
    """The rows, under the current names of the columns."""
    if not file.is_file():
        if name in _NEEDED:
            raise InputError(f"lacks {file.name}; give the output folder of a finished `graphrag index`")
        return []
    needed, optional = _TABLES[name]
    wanted = [column for names in needed + optional for column in names.split("|")]
    present, rows = _read_csv(file) if file.suffix == ".csv" else _read_parquet(file, wanted)
    found = {names: next((n for n in names.split("|") if n in present), "") for names in needed + optional}
    if missing := [names.split("|")[0] for names in needed if not found[names]]:
        raise InputError(f"has no column {missing[0]} in {file.name}; give the files as GraphRAG wrote them")
    columns = {names.split("|")[0]: column for names, column in found.items()}
    return [{current: row.get(column) if column else None for current, column in columns.items()} for row in rows]


def _read_parquet(file: Path, wanted: list[str]) -> tuple[list[str], list[Row]]:
    """The columns and the rows. Those that are not wanted, such as embeddings, stay on disk."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise InputError(f"needs a Parquet reader; run `{install_command('parquet')}`") from error
    try:
        with parquet.ParquetFile(file) as table:
            present = [column for column in table.schema_arrow.names if column in wanted]
            return present, table.read(columns=present).to_pylist()
    except (ArrowException, OSError, ValueError) as error:
        raise InputError(f"has a damaged {file.name} ({error}); copy it again") from error


def _read_csv(file: Path) -> tuple[list[str], list[Row]]:
    """The columns and the rows, with each cell of the type that it has in Parquet."""
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_TEXT))
    reader = csv.DictReader(io.StringIO(decode_exactly(read_bytes(file)), newline=""), strict=True)
    try:
        rows = [{column: _typed(column, cell) for column, cell in row.items() if column and cell} for row in reader]
    except csv.Error as error:
        raise InputError(f"has a damaged {file.name} ({error}); copy it again") from error
    return list(reader.fieldnames or ()), rows


def _typed(column: str, cell: str) -> Any:
    """The cell with the type that it has in Parquet. A list of ids is written as Python or NumPy prints it, and a
    number in a column with gaps as a float."""
    if column.endswith("_ids"):
        return re.findall(r"""[^\s,'"\[\]]+""", cell)
    return cell.removesuffix(".0") if column == "community" else cell


def _described(row: Row) -> list[str]:
    """The row's descriptions, which are a list until GraphRAG has summarised them."""
    value = row["description"]
    return [unquoted(text) for text in (value if isinstance(value, list) else [value])]


def _id(value: Any) -> str:
    """An id as text. A community's number is text, an integer or, in a column with gaps, a float."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else ""
    return "" if value is None else storable(str(value)).strip()


def _ids(value: Any) -> list[str]:
    return list(filter(None, map(_id, value if isinstance(value, list) else [value])))
