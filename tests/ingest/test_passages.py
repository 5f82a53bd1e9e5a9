"""Passages keep their sections and lists, and models read them as a person sees them."""

import gzip
import io
import sqlite3
from contextlib import closing
from pathlib import Path

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paths import TESTS

from facthop import KnowledgeBase
from facthop.formats.documents.markdown import read_markdown
from facthop.ingest.passages import LONGEST_PASSAGE, split_passages
from facthop.retrieval.hyperlinks import Addresses, addresses_in
from facthop.text.words import flatten, without_markup

FILLER = "This sentence only takes up room in the passage. "
ITEMS = [f"Locker {number} is kept for visiting staff, and its key hangs at reception." for number in range(20)]
ORDINARY = [
    "[Ann]: 10:30 is when we meet",
    "[Ticket]: #4471 was closed by Bo",
    "[10:02][Ann] The code is config['db']['host'].",
    "If a<b and c>d, use 2*3 or 0 * * * *",
    "> 50 mg is toxic, says ${{ secrets.TOKEN }}",
]
PAGE = """---
title: "Leave: the rules"
layout: page
owner: Ida Moss
redirect_from:
  - /old/zebra-page/
---
<!-- Generated from quokka.yaml.

Do not edit. -->

## Parental leave

Ask [People Ops](mailto:people_ops@vale.org) or post in {% channel "leave-help" %}. {% include "wombat.html" %}
See [the form](https://vale.org/forms/aardvark?id=(3)).
"""


def passages(text):
    return split_passages("a.md", read_markdown(text, "a"))


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("See [the **form**](https://a.org/x_(y) 'tip') now.", "See the form now."),
        ('See [leave]({% page "/leave/" %}#a) and [this][ref].\n\n[ref]: https://a.org', "See leave and this."),
        ("[![A badge](b.svg)](https://a.org) <!-- a. B -->Text", "A badge Text"),
        ("Mail [Ops](mailto:a_b.c@d.org?subject=Hi).", "Mail Ops (a_b.c@d.org)."),
        ("Mail [a@b.org](mailto:a@b.org) or <c@d.org>.", "Mail a@b.org or <c@d.org>."),
        ('Mail <a href="mailto:a@b.org">Ops</a>.', "Mail a@b.org Ops."),
        ("Post in {% channel 'help' %}{{ site.suffix }}.{: .note}", "Post in help."),
        ("Write `<div>` or `a*b` or `{{ name }}`.", "Write <div> or a*b or {{ name }}."),
        ("Dear <name>, rule [3][4] says x < y and y > z.", "Dear <name>, rule [3][4] says x < y and y > z."),
        ("<td>Ann</td><td>12</td><td>34<br/>5</td>", "Ann 12 34 5"),
        *((text, text) for text in ORDINARY),
    ],
)
def test_models_read_what_a_person_sees(text, seen):
    assert without_markup(text) == seen


@given(
    st.lists(st.sampled_from([*"[]()<>{}%`*\\ \n.", "<!--", "-->", "mailto:", "a@b.c", "Word", "<b>", "\n- ", "\n# "]))
)
def test_every_character_that_is_read_has_its_place_in_the_text(parts):
    text = "".join(parts)
    plain, origins = flatten(text)
    assert origins == sorted(origins)
    assert all(char in ". " or char == text[origin] for char, origin in zip(plain, origins, strict=True))
    assert all(passage.text == text[passage.start : passage.end] for passage in passages(text))


def test_front_matter_is_metadata_and_comments_and_addresses_are_not_read(kb, write):
    kb.add(write("leave.md", PAGE), extract=False)
    assert kb.show("leave.md").text == PAGE
    assert [(f.subject, f.relation, f.value) for f in kb.facts()] == [("Leave: the rules", "owner", "Ida Moss")]
    assert kb.search("zebra quokka layout", retriever="keyword") == []
    [hit] = kb.search("parental leave", k=1)
    assert hit.section == ("Leave: the rules", "Parental leave")
    assert flatten(hit.passage.text)[0] == "Ask People Ops (people_ops@vale.org) or post in leave-help. See the form."
    answer = kb.ask("What is the email address of People Ops?")
    [source] = [step.source for step in answer.steps]
    assert answer.answer == "people_ops@vale.org" and source.section == hit.section
    assert source.quote == PAGE[source.start : source.end]


def test_front_matter_loses_no_field_and_prose_between_rules_is_none():
    fields = "due: 05/03/2024\nDate Created: 3 May\nroom: #4\nweight: 12 kg\n"
    fields += "order: 3\nauthor:\n  name: Bo Li\ntags: [a, b]\n"
    assert [passage.cells[1] for passage in passages(f"---\n{fields}---\n")] == [
        ("due", "05/03/2024"),
        ("Date Created", "3 May"),
        ("room", "#4"),
        ("weight", "12 kg"),
        ("author", "Bo Li"),
        ("tags", "a, b"),
    ]
    assert any("4471" in p.text for p in passages("---\nNote: read this.\n\nThe code is 4471.\n\n---\n"))


def test_a_line_that_is_wrapped_before_a_link_runs_on_and_a_long_comment_stays_unread():
    assert (
        flatten("Ask the\n[Office](a.md) or see\n[Rules](b.md).\nIda\nLeeds")[0]
        == "Ask the Office or see Rules. Ida. Leeds."
    )
    read = [flatten(passage.text)[0] for passage in passages(f"Before <!-- {FILLER * 80} --> and after.")]
    assert "after" in read[-1] and "room" not in " ".join(read)


def test_a_short_list_stays_whole_with_its_lead_in():
    first, second = passages(f"# A\n\n{FILLER * 14}\n\nBring these:\n\n- A hat\n- {FILLER}\n  - Dry socks\n- {FILLER}")
    assert "Bring" not in first.text and second.text.startswith("Bring these:") and "socks" in second.text


def as_word():
    document, file = docx.Document(), io.BytesIO()
    document.add_heading("Office", 1)
    document.add_heading("Storage", 2)
    document.add_paragraph("These are taken:")
    document.add_paragraph("Ground floor", "List Bullet")
    for item in ITEMS:
        document.add_paragraph(item, "List Bullet 2")
    document.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "headings"),
    [
        ("a.md", "# Office\n\n## Storage\n\nThese are taken:\n\n- Ground floor\n  - " + "\n  - ".join(ITEMS), 2),
        ("a.txt", "Office\n\nThese are taken:\n- Ground floor\n  - " + "\n  - ".join(ITEMS), 1),
        (
            "a.html",
            "<h1>Office</h1><h2>Storage</h2><p>These are taken:<ul><li>Ground floor<ul><li>" + "<li>".join(ITEMS),
            2,
        ),
        ("a.docx", as_word, 2),
    ],
    ids=["markdown", "text", "html", "word"],
)
def test_the_rest_of_a_long_list_knows_its_parents(kb, write, facthop, name, content, headings):
    kb.add(write(name, content() if callable(content) else content), extract=False)
    section = [*["Office", "Storage"][:headings], "These are taken:", "Ground floor"]
    [hit] = kb.search("Locker 19", k=1, retriever="keyword")
    assert hit.to_dict()["section"] == section and len(hit.passage.text) <= LONGEST_PASSAGE + 50
    assert len(kb.search("ground floor", retriever="keyword")) > 1
    kb.export_graph("whole.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("whole.jsonl")
        assert copy.search("Locker 19", k=1, retriever="keyword")[0].passage == hit.passage


def test_a_row_knows_its_lead_in_and_a_fact_its_section(kb, write):
    kb.add(
        write("a.md", "# Office\n\n## In / Out\n\nOn call in May:\n\nname|phone\n-|-\nIda|204\nTom|207\n"),
        extract=False,
    )
    assert kb.facts("Tom")[0].sources[0].section == ("Office", "In/Out", "On call in May:")


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("[a](../money/cards.md#limits)", "docs/money/cards.md"),
        ("[a](cards.md)", "docs/travel/cards.md"),
        ('[a]({% page "/money/cards/" %})', "docs/money/cards.md"),
        ('<a href="https://vale.org/handbook/money/">', "docs/money/README.md"),
        ("[a](/cards)", None),
        ("[a](https://vale.org/other)", None),
    ],
)
def test_a_link_leads_to_the_one_document_that_fits(link, target):
    names = ["docs/money/README.md", "docs/money/cards.md", "docs/travel/cards.md", "docs/travel/trips.md"]
    [address] = addresses_in(link)
    found = Addresses(names).target(address, "docs/travel/trips.md")
    assert (None if found is None else names[found]) == target


def test_a_base_of_format_1_gains_sections_and_keeps_its_index():
    Path("old.db").write_bytes(gzip.decompress((TESTS / "released" / "format-1.db.gz").read_bytes()))
    with KnowledgeBase("old.db") as kb:
        assert kb.search("Wayfarer", retriever="keyword")[0].section == ("Orla Press", "Prizes")
        assert kb.info()["format"] > 1 and kb.check() == []


def test_a_document_that_is_cut_again_keeps_its_facts(orla, examples):
    before = orla.facts()
    with closing(sqlite3.connect("facthop.db")) as other, other:
        other.execute("UPDATE documents SET layout = 1")
    assert len(orla.add(examples, extract=False).updated) == 6
    assert any(fact.origin == "text" for fact in before) and orla.facts() == before
    assert orla.info()["passages_to_extract"] == 0 and orla.check() == []
