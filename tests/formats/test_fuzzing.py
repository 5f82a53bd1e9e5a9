"""Whatever a model or a file gives the parsers, they return a result or raise one of our errors."""

from contextlib import suppress
from pathlib import Path

import file_helpers
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facthop import FacthopError
from facthop.formats.documents.readers import Content
from facthop.formats.files import File
from facthop.formats.graphs import FORMATS, IMPORT_ONLY, read_graph
from facthop.ingest.passages import split_passages
from facthop.methods.kbevo import prompts
from facthop.methods.kg_agent.calls import CallError, parse_call
from facthop.methods.kg_agent.comparison import ordered, settled
from facthop.models.ct2.t5_prompts import parse_triples
from facthop.models.llm.causal import MARKERS
from facthop.models.llm.chat import json_objects
from facthop.plans import parse_plan
from facthop.text.values import comparable, typed_form
from tests.formats.test_real_files import SAME_TABLE, two_column_pdf

SAVED = {path.name: path.read_bytes() for path in (file_helpers.FILES / "saved").glob("*.[fr]*")}
FILES = SAME_TABLE | SAVED | {"report.pdf": two_column_pdf(True), "a.md": "# A\n\n| a | b |\n|-|-|\n| c | 1,5 |\n"}


def made_of(pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=16).map("".join)


@given(made_of([*MARKERS, *'{}[]":,;|\t\n#? ', "#1", "#9", "min", "a", "<answer>", "</answer>", '"facts"', "\\u"]))
def test_model_output(text):
    assert all(len(triple) == 3 and all(triple) for triple in parse_triples(text))
    assert all(isinstance(found, dict) for found in json_objects(text))
    assert (query := prompts.read_query(text)) is None or query.entity
    assert (triple := prompts.read_triple(text)) is None or all(triple)
    parse_plan(text), prompts.read_answer(text)


@given(made_of([*'[],"\\ ', "v0", "v12", '"a"', '"\\n"', ">=", "argmax", "7", ", "]))
def test_a_tool_call_is_refused_or_reads_back_the_same(arguments):
    with suppress(CallError):
        call = parse_call(f"v1 = union({arguments})")
        assert parse_call(str(call)) == call


@given(
    st.lists(
        made_of([*"0123456789.,/-:' ()€", "000", "2024", "Mar", "年", "月", "日", "²", "٣"]), min_size=1, max_size=3
    )
)
def test_values(values):
    assert (order := comparable(values)) is None or len(order) == len(values)
    with suppress(CallError):
        list(map(typed_form, values)), ordered(values), settled(values)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(
    made_of([*'\t\n,|;"{}[]:<>. ', "a", "<u:a> ", '"triplets":', '"entities":', '"type":', "1", "null", "<graphml>"]),
    st.sampled_from([None, *FORMATS, *IMPORT_ONLY]),
)
def test_triple_files(text, format):
    Path("graph").write_text(text, encoding="utf-8")
    with suppress(FacthopError):
        assert all(isinstance(part, str) for triple in read_graph(Path("graph"), format).triples for part in triple)


@settings(max_examples=400)
@given(st.sampled_from(sorted(FILES)), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3))))
def test_damaged_documents(name, changes):
    data = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    for share, cut, new in changes[:3]:
        data = data[: (place := int(share * len(data)))] + new + data[place + cut :]
    with suppress(FacthopError):
        content = Content(File(Path(name), name), data)
        if content.collection() is None:
            layout = content.layout()
            assert all(layout.text[p.start : p.end] == p.text for p in split_passages(name, layout))
