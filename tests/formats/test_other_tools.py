"""Importing the graphs of HippoRAG, LightRAG and GraphRAG."""

import csv
import gzip
import json
import sys
from pathlib import Path

import networkx
import pyarrow
import pytest
from pyarrow import parquet

from facthop import InputError, KnowledgeBase
from facthop.formats.graphs import read_graph
from facthop.formats.graphs.descriptions import relations

PRESS = "Orla Press is a small publisher. It was founded by Ida Moss in 1987."
IDA = "Ida Moss was born in Leeds. She keeps bees."
FOUNDED = ("Orla Press", "was founded by", "Ida Moss")
BORN = ("Ida Moss", "was born in", "Leeds")
TRADE = ("Orla Press", "works in", "Book Trade")
OPENIE = "save/openie_results_ner_model.json"
GRAPH = "save/graph_chunk_entity_relation.graphml"


def put(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return Path(name)


def entry(passage, *triples, **more):
    return {"idx": "chunk-1", "passage": passage, "extracted_entities": [], "extracted_triples": triples, **more}


def hipporag(old=False):
    texts = (("Orla Press", PRESS, (FOUNDED, TRADE)), ("Ida Moss", IDA, (BORN,)))
    docs = [entry(f"{t}\n{text}", *found, **({"title": t, "text": text} if old else {})) for t, text, found in texts]
    put(OPENIE, {"docs": docs, "avg_ent_chars": 9.0})
    put("save/model/graph.pickle", "never opened")


def lightrag(old=False):
    name = (lambda text: f'"{text.upper()}"') if old else str
    prose = (lambda text: f'"{text}"') if old else str
    graph = networkx.Graph()
    # In this order, the file lists each edge against its meaning.
    graph.add_node(name("Leeds"), entity_type=name("geo"), description=prose("A city."), source_id="c2")
    about = f"{prose('A founder.')}<SEP>{prose('A beekeeper.')}"
    graph.add_node(name("Ida Moss"), entity_type=name("person"), description=about, source_id="c1<SEP>c2")
    graph.add_node(name("Book Trade"), entity_type=name("UNKNOWN"), source_id="c1")
    graph.add_node(name("Orla Press"), entity_type=name("organization"), source_id="c1")
    for triple, chunks in ((FOUNDED, "c2<SEP>c1"), (BORN, "c2"), (TRADE, "c1")):
        said = prose(" ".join(triple) + ".")
        graph.add_edge(name(triple[0]), name(triple[2]), description=said, keywords=prose("ties"), source_id=chunks)
    files = ({}, {}) if old else ({"file_path": "notes/history.md"}, {"file_path": "unknown_source"})
    put("save/kv_store_full_docs.json", {"d1": {"content": PRESS}, "d2": {"content": IDA}})
    chunks = {f"c{n}": {"content": t, "full_doc_id": f"d{n}", **files[n - 1]} for n, t in ((1, PRESS), (2, IDA))}
    put("save/kv_store_text_chunks.json", chunks)
    networkx.write_graphml(graph, GRAPH)


def table(name, /, **columns):
    Path("save").mkdir(exist_ok=True)
    parquet.write_table(pyarrow.table(columns), f"save/{name}.parquet")


def graphrag(old=False):
    prefix = "create_final_" if old else ""
    names = ["ORLA PRESS", "IDA MOSS", "LEEDS"]
    table(
        f"{prefix}entities",
        id=["e1", "e2", "e3"],
        **{"name" if old else "title": names},
        type=["ORGANIZATION", "PERSON", None],
        description=["", "A founder.", None],
        text_unit_ids=[["u1"], ["u1", "u2"], ["u2"]],
    )
    edges = (FOUNDED, BORN, TRADE)
    table(
        f"{prefix}relationships",
        source=[value.upper() for _, _, value in edges],
        target=[subject.upper() for subject, _, _ in edges],
        description=[" ".join(triple) for triple in edges],
        text_unit_ids=[["u1"], ["u2"], None],
    )
    texts = {"raw_content" if old else "text": [PRESS, IDA]}
    table(f"{prefix}documents", id=["d1", "d2"], title=["history.txt", "ida.txt"], **texts)
    owners = {"document_ids": [["d1"], ["d2"]]} if old else {"document_id": ["d1", "d2"]}
    table(f"{prefix}text_units", id=["u1", "u2"], text=[PRESS, f"title: ida.txt.\n{IDA}"], **owners)
    if old:
        table(f"{prefix}communities", id=["0", "1"], title=["Community 0", "Community 1"])
        table(f"{prefix}nodes", title=[*names, "LEEDS"], community=[0.0, 0.0, 1.0, float("nan")])
    else:
        titles = ["Community 0", "Community 1"]
        table("communities", id=["x", "y"], community=[0, 1], title=titles, entity_ids=[["e1", "e2"], ["e3"]])
    table(f"{prefix}community_reports", community=["0" if old else 0], title=["The press"], summary=["It prints."])


TOOLS = {"hipporag": hipporag, "lightrag": lightrag, "graphrag": graphrag}


def triples(kb, origin):
    return {(fact.subject, fact.relation, fact.value) for fact in kb.facts() if fact.origin == origin}


def names(graph):
    return [stored.document.name for stored in graph.documents]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("tool", TOOLS)
def test_triples_get_quotes_where_the_text_has_them_and_survive_a_backup(kb, tool, old):
    TOOLS[tool](old)
    report = kb.import_graph("save")
    assert (report.documents, report.facts) == (2, len(kb.facts()))
    assert triples(kb, "text") == {FOUNDED, BORN}
    assert [fact.value.title() for fact in kb.facts("Orla Press", "works in")] == ["Book Trade"]
    assert [s.quote for s in kb.facts("Orla Press", "founded")[0].sources] == ["It was founded by Ida Moss in 1987."]
    assert kb.info()["extractors"] == [tool] and kb.check() == []
    again = kb.import_graph("save", format=tool)
    assert (again.facts, again.documents) == (0, 0)
    kb.export_graph("one.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("one.jsonl")
        copy.export_graph("two.jsonl")
    assert Path("one.jsonl").read_bytes() == Path("two.jsonl").read_bytes()


def test_the_command_imports_answers_and_extracts_again(facthop, kb):
    lightrag()
    assert facthop("import", "save", "--format", "lightrag", "--json").rows[0]["documents"] == 2
    answer = kb.ask("Where was the founder of Orla Press born?")
    assert answer.answer == "Leeds" and all(step.source for step in answer.steps)
    imported = triples(kb, "import")
    assert kb.extract().passages == 0 and kb.extract(redo=True).passages == 2
    assert "lightrag" not in kb.info()["extractors"] and triples(kb, "import") == imported


def test_the_formats_cannot_be_exported(facthop, kb):
    assert "only be imported" in facthop("export", "out", "--format", "graphrag", status=2).stderr
    for tool in TOOLS:
        with pytest.raises(InputError, match="only be imported"):
            kb.export_graph("out", format=tool)
    assert not Path("out").exists()


def test_a_document_that_the_base_holds_keeps_its_facts_and_gains_the_tools(kb, write):
    kb.add(write("corpus.jsonl", [{"title": "Orla Press", "text": PRESS}, {"title": "Ida Moss", "text": "A poet."}]))
    before = triples(kb, "text")
    hipporag()
    assert kb.import_graph(OPENIE).documents == 1
    assert before and triples(kb, "text") == before | {FOUNDED, BORN}
    assert kb.show("Ida Moss").text == "A poet." and kb.check() == []


def test_repeated_titles_are_kept_apart_on_every_import(kb):
    put(OPENIE, {"docs": [entry(f"Ida Moss\n{IDA}", BORN), entry("Ida Moss\nShe sings."), entry(f"Ida Moss\n{IDA}")]})
    assert [kb.import_graph(OPENIE).documents for _ in range(2)] == [2, 0]
    assert kb.info()["passages_to_extract"] == 1


def test_a_quote_comes_only_from_the_chunk_that_gave_the_triple(kb):
    lightrag()
    other = "Nothing else is known."
    put("save/kv_store_full_docs.json", {"d2": {"content": f"{IDA}\n\n# Later\n\n{other}"}})
    put("save/kv_store_text_chunks.json", {"c2": {"content": other, "full_doc_id": "d2"}})
    kb.import_graph("save")
    assert triples(kb, "text") == set() and BORN in triples(kb, "import")


def test_an_edge_with_no_direction_is_tried_both_ways(kb):
    graphrag()
    table("relationships", source=["IDA MOSS"], target=["ORLA PRESS"], description=[""], text_unit_ids=[["u1"]])
    table("documents", id=["d1"], text=["Orla Press is small. Its founder is Ida Moss."])
    table("text_units", id=["u1"], text=["Orla Press is small."], document_id=["d1"])
    kb.import_graph("save")
    assert triples(kb, "text") == {("Orla Press", "related to", "Ida Moss")}


def test_a_quote_runs_on_to_a_late_subject_but_must_hold_the_value(kb):
    late, titled = ("Ida Moss", "founded", "Orla Press"), ("Ida Moss", "appears in", "Annals")
    kb.import_graph(put(OPENIE, {"docs": [entry(f"Annals\nBooks sell. {PRESS} It thrives.", late, titled)]}))
    assert (triples(kb, "text"), triples(kb, "import")) == ({late}, {titled})
    assert kb.facts("Ida Moss", "founded")[0].sources[0].quote == PRESS and kb.check() == []


def test_hipporag_skips_malformed_triples_with_one_warning(caplog):
    bad = (["a", "b"], ["a", "b", "c", "d"], ["a", None, "c"], "abc", ["a", " ", "c"], ["a", "b", 7])
    graph = read_graph(put(OPENIE, {"docs": [entry(IDA, *bad, BORN), entry(PRESS, [])]}), None)
    assert [claim.triple for claim in graph.claims] == [BORN]
    assert len(caplog.messages) == 1 and "Skipped 7 " in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"avg_ent_chars": 1, "docs": [entry(IDA, BORN)]}, indent=1).encode("utf-16"),
        gzip.compress(json.dumps({"docs": [entry(IDA, BORN)]}).encode()),
        json.dumps([entry(IDA, BORN)]),
        [entry(IDA, BORN)],
        [entry(IDA, BORN), entry(PRESS)],
    ],
)
def test_hipporag_is_known_by_its_content(write, content):
    assert [claim.triple for claim in read_graph(write("results.json", content), None).claims] == [BORN]


@pytest.mark.parametrize(
    ("passage", "name", "text"),
    [
        ("Orla Inc.\r\nIt prints.", "Orla Inc.", "It prints."),
        ("Ida sings.\nShe is tall.", "Ida sings. She is tall.", "Ida sings.\nShe is tall."),
        ("Ida was born in\nthe north \ud800", "Ida was born in the north \ufffd", "Ida was born in\nthe north \ufffd"),
    ],
)
def test_only_a_first_line_that_is_no_prose_is_a_title(passage, name, text):
    document = read_graph(put(OPENIE, {"docs": [entry(passage)]}), None).documents[0].document
    assert (document.name, document.text) == (name, text)


@pytest.mark.parametrize("old", [False, True])
def test_lightrag_gives_types_descriptions_and_names(old):
    lightrag(old)
    graph = read_graph(Path(GRAPH), None)
    assert {(r, v.lower()) for s, r, v in graph.triples if s == "Ida Moss"} == {
        ("type", "person"),
        ("description", "a founder."),
        ("description", "a beekeeper."),
    }
    assert "UNKNOWN" not in {value for _, _, value in graph.triples}
    first = "Orla Press is a small publisher. It was" if old else "notes/history.md"
    assert names(graph) == [first, "Ida Moss was born in Leeds. She keeps"]


def test_lightrag_does_without_its_stores(caplog):
    lightrag()
    Path("save/kv_store_full_docs.json").unlink()
    assert names(read_graph(Path("save"), None))[0] == "notes/history.md"
    graph = read_graph(Path(GRAPH).rename("copy.graphml"), None)
    assert {claim.triple for claim in graph.claims} == {FOUNDED, BORN, TRADE} and "no quotes" in caplog.text
    assert read_graph(Path("copy.graphml"), "graphml").claims == []


@pytest.mark.parametrize("old", [False, True])
def test_graphrag_gives_types_descriptions_and_communities(old):
    graphrag(old)
    graph = read_graph(Path(), None)
    assert names(graph) == ["history.txt", "ida.txt"]
    assert set(graph.triples) == {
        ("Orla Press", "type", "ORGANIZATION"),
        ("Ida Moss", "type", "PERSON"),
        ("Ida Moss", "description", "A founder."),
        ("Orla Press", "belongs to community", "The press"),
        ("Ida Moss", "belongs to community", "The press"),
        ("Leeds", "belongs to community", "Community 1"),
        ("The press", "community summary", "It prints."),
    }


@pytest.mark.parametrize("between_ids", [", ", "\n "])  # as Python and as NumPy print a list
def test_graphrag_tables_in_csv_equal_those_in_parquet(between_ids):
    graphrag()
    expected = read_graph(Path("save"), None)
    for path in Path("save").glob("*.parquet"):
        rows = parquet.read_table(path).to_pylist()
        with path.with_suffix(".csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(rows[0])
            for row in rows:
                writer.writerow(str(v).replace(", ", between_ids) if isinstance(v, list) else v for v in row.values())
        path.unlink()
    assert read_graph(Path("save"), None) == read_graph(Path("save/relationships.csv"), None) == expected
    assert read_graph(put("mine/relationships.csv", "a,b,c\n"), None).triples == [("a", "b", "c")]


def test_a_chunk_is_found_below_the_metadata_that_graphrag_put_first():
    graphrag()
    table("documents", id=["d"], title=["book.txt"], text=[f"{PRESS}\n{IDA}"])
    chunks = [f"title: book.txt\nyear: 1987\n{text}" for text in (PRESS, IDA)]
    table("text_units", id=["u1", "u2"], text=chunks, document_id=["d", "d"])
    excerpts = [excerpt for claim in read_graph(Path("save"), None).claims for excerpt in claim.excerpts]
    assert [f"{PRESS}\n{IDA}"[excerpt.start : excerpt.end] for excerpt in excerpts] == [PRESS, IDA]


def test_communities_with_one_title_stay_apart():
    graphrag()
    table("community_reports", community=[1, 0], title=["Books", "Books"], summary=["Second.", "First."])
    found = read_graph(Path("save/entities.parquet"), None).triples
    assert {("Books", "community summary", "First."), ("Leeds", "belongs to community", "Books #1")} <= set(found)


@pytest.mark.parametrize(
    ("description", "keywords", "expected"),
    [
        ("Ida founded the Press in 1987.", "work", [(("Ida", "founded", "Press"), True)]),
        ("Ida runs Press. Press pays Ida.", "", [(("Ida", "runs", "Press"), True), (("Press", "pays", "Ida"), True)]),
        ("Ida did not sell Press.", "", [(("Ida", "did not sell", "Press"), True)]),
        ("Ida's son runs Press.", "family", [(("Ida", "family", "Press"), False)]),
        ("Ida met the Press owner.", "", [(("Ida", "Ida met the Press owner", "Press"), False)]),
        ("Ida and Press, together.", "ties", [(("Ida", "ties", "Press"), False)]),
        ("A friend of Ida runs Press.", "ties", [(("Ida", "ties", "Press"), False)]),
        ("", "", [(("Press", "related to", "Ida"), False)]),
    ],
)
def test_a_description_gives_a_direction_only_where_it_is_plain(description, keywords, expected):
    assert relations("Press", "Ida", [description], keywords) == expected


@pytest.mark.parametrize(
    ("tool", "name", "content", "cause"),
    [
        ("hipporag", OPENIE, '{"docs": [{"passage"', "is not JSON"),
        ("hipporag", OPENIE, {"docs": {}}, 'no list of "docs"'),
        ("hipporag", OPENIE, {"docs": []}, "finish indexing"),
        ("hipporag", OPENIE, {"docs": [entry(IDA, BORN), 7]}, '"passage" in entry 2'),
        ("hipporag", OPENIE, {"docs": [{"passage": IDA}]}, '"extracted_triples" in entry 1'),
        ("hipporag", "save/openie_results_ner_other.json", {"docs": []}, "2 graphs.*give the path of one"),
        ("hipporag", GRAPH, "", "hipporag and lightrag; choose one with --format"),
        ("lightrag", GRAPH, None, "lacks graph_chunk_entity_relation.graphml"),
        ("lightrag", GRAPH, "<graphml><graph>", "not valid GraphML"),
        ("lightrag", GRAPH, '<graphml><node id="n0"/></graphml>', "--format graphml"),
        ("lightrag", "save/kv_store_text_chunks.json", "{", "damaged kv_store_text_chunks.json"),
        ("lightrag", "save/kv_store_full_docs.json", {"d1": ["text"]}, "damaged kv_store_full_docs.json"),
        ("graphrag", "save/entities.parquet", None, "lacks entities.parquet"),
        ("graphrag", "save/relationships.parquet", None, "lacks relationships.parquet"),
        ("graphrag", "save/community_reports.parquet", "PAR1", "damaged community_reports.parquet"),
    ],
)
def test_bad_output_is_explained_and_imports_nothing(kb, tool, name, content, cause):
    TOOLS[tool]()
    Path(name).unlink() if content is None else put(name, content)
    with pytest.raises(InputError, match=f"{cause}.*Nothing was imported"):
        kb.import_graph("save")
    assert kb.facts() == [] and kb.documents() == []


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("save/model/graph.pickle", None, "is a pickle"),
        ("save/model/graph.pickle", "hipporag", "is a pickle"),
        ("save/model", "hipporag", "holds no openie_results"),
        ("save/model", None, "HippoRAG, LightRAG or GraphRAG"),
        ("save", "graphrag", "holds no entities.parquet"),
        (OPENIE, "graphrag", "not one of GraphRAG's tables"),
        ("save/gone", "lightrag", "does not exist"),
    ],
)
def test_a_wrong_path_is_explained(name, format, cause):
    hipporag()
    with pytest.raises(InputError, match=cause):
        read_graph(Path(name), format)


def test_a_damaged_hipporag_file_is_not_taken_for_another_format():
    with pytest.raises(InputError, match=r"not JSON.*HippoRAG"):
        read_graph(put("results.json", "// a note\n" + json.dumps({"docs": [entry(IDA)]})), None)


def test_graphrag_names_a_missing_column_and_the_missing_extra(monkeypatch):
    graphrag()
    table("relationships", source=["A"])
    with pytest.raises(InputError, match="no column target"):
        read_graph(Path("save"), None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install 'pyarrow>="):
        read_graph(Path("save"), None)
