"""The table planner's training, at a toy size."""

import random
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from facthop.evaluate.table_answers import is_right  # noqa: E402
from facthop.methods.kg_agent.tables.encoding import Encoding  # noqa: E402
from facthop.methods.kg_agent.tables.features import Inputs  # noqa: E402
from facthop.methods.kg_agent.tables.mentions import Question, find_mentions  # noqa: E402
from facthop.methods.kg_agent.tables.network import Network, networks_in  # noqa: E402
from facthop.methods.kg_agent.tables.planner import load_weights, run_sketch  # noqa: E402
from facthop.methods.kg_agent.tables.views import view_of  # noqa: E402
from facthop.models.registry import SHIPPED, TABLES_FILE  # noqa: E402
from facthop.train.kg_agent.tables import spider, trainer  # noqa: E402
from facthop.train.kg_agent.tables.examples import example_of  # noqa: E402
from facthop.train.kg_agent.tables.run import TablesRecipe, train_tables  # noqa: E402
from facthop.train.kg_agent.tables.search import Search  # noqa: E402
from facthop.train.kg_agent.tables.sources import Sources, executor_for, table_from  # noqa: E402

EXAMPLES = Path(__file__).parents[2] / "recipes" / "data"
MEDALS = "nation,region,gold\nNorway,north,9\nItaly,south,4\nSpain,south,7\nChad,south,1\n"


def test_every_sketch_that_the_search_finds_gives_the_answer():
    view, encoding = view_of(table_from("medals", MEDALS), {}), Encoding()
    questions = {
        "which nation in the south won the most gold?": ["Spain"],
        "how many more gold did norway win than italy?": ["5"],
        "which nation won the second most gold?": ["Spain"],
        "who is listed after italy?": ["Spain"],
        "how many nations won over 3 gold?": ["3"],
        "which region has the most nations?": ["south"],
    }
    for text, wanted in questions.items():
        mentions, executor = find_mentions(question := Question(text), view, encoding.embed), executor_for(view)
        found = Search(question, view, mentions, executor, wanted).sketches()
        assert found and all(is_right(run_sketch(each, view, mentions, executor).members, wanted) for each in found)


def test_a_spider_query_becomes_a_sketch():
    row = {
        "question": "What is the average age of singers from France?",
        "query": "SELECT avg(age) FROM singer WHERE country  =  'France'",
        "table_names_original": ["singer"],
        "column_names_original": [[-1, "*"], [0, "Name"], [0, "Country"], [0, "Age"]],
        "column_types": ["text", "text", "text", "number"],
    }
    example = example_of(*spider.draft_of(row, rng := random.Random(0)), Encoding().embed, rng)
    assert [(each.name, each.column) for each in example.sketches[0]] == [("average", 3), ("=", 2)]


def test_questions_in_free_wording_and_on_statements_give_programs_and_refusals():
    sources = Sources(EXAMPLES, None, [], encoding := Encoding(), 0)
    for examples in (sources.free(90), sources.on_statements(90)):
        planned = [each for each in examples if each.sketches]
        assert len(planned) > 25 and any(each.unaccounted and each.scope != "program" for each in examples)
        for each in planned:
            mentions = find_mentions(each.question, each.view, encoding.embed)
            assert run_sketch(each.sketches[0], each.view, mentions, executor_for(each.view))


def test_a_padded_batch_in_torch_gives_what_numpy_does(monkeypatch):
    monkeypatch.setattr(trainer, "_DROPOUT", 0)
    weights, encoding = networks_in(load_weights(SHIPPED / TABLES_FILE))[-1], Encoding()
    views = [view_of(table_from("medals", text), {}) for text in (MEDALS, "nation,gold\nPeru,1\nMali,2\n")]
    texts = ["how many nations in the south won over 3 gold?", "total gold?"]
    given = [encoding.read(Question(text), view)[1] for text, view in zip(texts, views, strict=True)]
    masks = [trainer._padded([np.ones(len(each[part]), np.float32) for each in given]) for part in (1, 3)]
    network = trainer._network({name: torch.tensor(own) for name, own in weights.items()})
    together = network(Inputs(*map(trainer._padded, zip(*given, strict=True))), *masks)[0][1].numpy()
    own = given[1]
    ones = (np.ones((1, len(part)), np.float32) for part in (own.tokens, own.columns))
    alone = Network(weights)(Inputs(*(part[None] for part in own)), *ones)[0][0]
    assert np.allclose(together[: len(alone), : alone.shape[1]][own.allowed], alone[own.allowed], atol=0.02)


def test_a_run_writes_a_planner_that_can_be_loaded(tmp_path):
    (folder := tmp_path / "data" / "tables").mkdir(parents=True)
    for path in (EXAMPLES / "tables").glob("*.txt"):
        (folder / path.name).write_bytes(path.read_bytes())
    recipe = TablesRecipe(
        written=120, examples=tmp_path / "data", held_out=["books", "films"], start_from="built-in", epochs=1
    )
    path, figures = train_tables(recipe, None, tmp_path / "runs", 2)
    before, after = load_weights(SHIPPED / TABLES_FILE), load_weights(path)
    assert before.keys() == after.keys() and np.array_equal(before["1/fit.weight"], after["0/fit.weight"])
    assert not np.array_equal(after["0/fit.weight"], after["1/fit.weight"])
    assert figures["written_right"] + figures["written_wrong"] > 0
