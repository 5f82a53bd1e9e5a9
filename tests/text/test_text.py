import pytest
from hypothesis import given
from hypothesis import strategies as st

from facthop.formats.documents.markdown import read_markdown, read_text
from facthop.ingest.passage_views import view_of
from facthop.ingest.passages import LONGEST_PASSAGE, split_passages
from facthop.text.values import parse_value
from facthop.text.words import flatten, key, locate, sentences, whole_address

PIECES = [
    "Ida",
    "moss",
    "Dr.",
    "Zoë",
    "3.5",
    ". ",
    "? ",
    " ",
    "\n",
    "\n\n",
    "# ",
    "- ",
    "**",
    "|",
    "`",
    "東",
    "x" * 300,
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. J. Moss paid 3.5 pounds.", "She left."],
        ["A line that was wrapped by its editor at about the eightieth\ncolumn goes on.", "Next."],
        ["Owner: Ida Moss", "Status: open"],
        ["- one item", "- another"],
    ],
)
def test_sentences(parts):
    text = "\n".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


def test_keys_ignore_spelling_but_not_meaning():
    assert key("The Café  Łódź") == key("cafe lodz")
    assert len({key("C"), key("C++"), key("C#")}) == 3
    assert locate("It cost £1,200 in Leedsbury", "£1,200") == [(8, 14)]
    assert locate("It cost £1,200 in Leedsbury", "Leeds") == []


@given(texts)
def test_sentences_lose_nothing(text):
    assert "".join("".join(text[start:end] for start, end in sentences(text)).split()) == "".join(text.split())


@given(texts)
def test_flattened_letters_lead_back_to_the_text(text):
    flat, origins = flatten(text)
    assert all(text[origin] == char for char, origin in zip(flat, origins, strict=True) if char.isalnum())


@given(texts, st.sampled_from([read_markdown, read_text]))
def test_passages_are_slices_in_order(text, read):
    end = 0
    for passage in split_passages("d", read(text, "d")):
        assert passage.start >= end and text[passage.start : passage.end] == passage.text
        assert 0 < len(passage.text) <= LONGEST_PASSAGE or passage.cells
        view = view_of(passage)
        assert len(view.text) - view.body <= len(view.origins)
        end = passage.end


def test_part_of_a_mail_address_is_widened_to_the_whole():
    text = "Write to a.b@vale.org, or see vale.org."
    spans = [whole_address(text, text.rindex(part), text.rindex(part) + len(part)) for part in ("@vale", "vale.org")]
    assert [text[slice(*span)] for span in spans] == ["a.b@vale.org", "vale.org"]


@pytest.mark.parametrize(
    ("text", "date"), [("1977, June 28", "1977-06-28"), ("May 15–16, 1968", "1968-05-15"), ("15-May-75", "1975-05-15")]
)
def test_a_date_keeps_its_year(text, date):
    assert str(parse_value(text)) == date
