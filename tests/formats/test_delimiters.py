import pytest

from facthop.formats.graphs import read_graph
from facthop.formats.question_files import read_questions


@pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("a.csv", "Moss, Ida;height;1,7\nMoen, Dag;height;1,8\n", ("Moss, Ida", "height", "1,7")),
        ("a.csv", "Ida,likes,tea;jam;figs;nuts\n", ("Ida", "likes", "tea;jam;figs;nuts")),
        ("a.csv", "sep=:\nIda:born in:Leeds\n", ("Ida", "born in", "Leeds")),
        ("a.dat", "Ida|visited|Hull, Ely, Bath, York\n", ("Ida", "visited", "Hull, Ely, Bath, York")),
        ("a.dat", '"Ida|born in|Leeds\nDag|born in|York\n', ('"Ida', "born in", "Leeds")),
        ("a.txt", "Ida\tborn in\tLeeds\n", ("Ida", "born in", "Leeds")),
    ],
)
def test_triples_are_split_at_their_own_delimiter(write, name, text, first):
    assert read_graph(write(name, text), None).triples[0] == first


def test_a_lone_column_of_questions_keeps_its_commas(write):
    rows = read_questions(write("q.csv", "Question\nIf Ida left, who stayed?\nIn May, who won?\n"))
    assert [row["question"] for row in rows] == ["If Ida left, who stayed?", "In May, who won?"]
