import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from facthop import InputError
from facthop.evaluate import datasets
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import exact_match, f1, holds_answer, interval, quote_recall, recall
from facthop.evaluate.questions import Paragraph

VALE, ANA = "Vale Dairy was founded by Ana Brel.", "Ana Brel was born in Ely."
QUESTION = "Where was the founder of Vale Dairy born?"
HOTPOT = {
    "_id": "h",
    "type": "bridge",
    "question": QUESTION,
    "answer": "Ely",
    "context": [["Vale Dairy", [VALE]], ["Ana Brel", [ANA]], ["Hull", ["Hull is a port.", " It is flat."]]],
    "supporting_facts": [["Vale Dairy", 0], ["Ana Brel", 0]],
}
MUSIQUE = {
    "id": "2hop__1_2",
    "question": QUESTION,
    "answer": "Ely",
    "answer_aliases": ["City of Ely"],
    "paragraphs": [
        {"title": "Vale Dairy", "paragraph_text": VALE, "is_supporting": True},
        {"title": "Vale Dairy", "paragraph_text": "It sells milk.", "is_supporting": False},
        {"title": "Ana Brel", "paragraph_text": ANA, "is_supporting": True},
    ],
}
OWN = [
    {"id": 1, "type": "single", "question": "Who founded Orla Press?", "answer": "ida moss"},
    {"id": 2, "type": "single", "question": "Where was Tom Reyl born?", "answer": "Swansea"},
    {"id": 3, "type": "none", "question": "Who founded Zenith Press?", "answer": None},
    {
        "id": 4,
        "question": "Where was Ida Moss born?",
        "answer": "Leeds",
        "supporting_documents": ["people/ida-moss.txt"],
    },
]


def test_metrics():
    assert exact_match("The  U.S.A.", ["x", "usa"]) == 1 and exact_match(None, ["none"]) == 0
    assert f1("Ida Moss of Leeds", ["Ida Moss"]) == pytest.approx(2 / 3)
    assert f1("no", ["no way"]) == 0
    low, high = interval([0, 1] * 200, seed=0)
    assert (low, high) == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.01)


def test_recall_tells_apart_paragraphs_of_one_title():
    results = [{"document": "Vale", "text": "It sells milk."}, {"document": "Vale #0a1b2c3d", "text": VALE}]
    assert [recall(results, [Paragraph("Vale", VALE)], k) for k in (1, 2)] == [0, 1]


def test_official_layouts(write):
    columns = {"title": [t for t, _ in HOTPOT["context"]], "sentences": [s for _, s in HOTPOT["context"]]}
    from_hub = {**HOTPOT, "context": columns, "supporting_facts": {"title": columns["title"][:2], "sent_id": [0, 0]}}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([from_hub]), "h.parquet")
    for path in (write("h.json", json.dumps([HOTPOT], indent=1)), "h.parquet", write("m.jsonl", [MUSIQUE])):
        [question] = load_dataset(str(path), None, 0).questions
        assert question.supporting == (Paragraph("Vale Dairy", VALE), Paragraph("Ana Brel", ANA))
        assert (question.answers[0], len(question.paragraphs)) == ("Ely", 3)
    assert (question.type, question.answers) == ("2hop", ("Ely", "City of Ely"))


def test_popqa_from_the_hub_is_the_long_tail_with_its_articles(write, monkeypatch):
    header = "id\tprop\ts_wiki_title\ts_pop\tquestion\tpossible_answers\n"
    write("test.tsv", header + '1\tborn\tAna Brel\t12\tWhere?\t"[""Ely"", ""Elig""]"\n2\tborn\tX\t900\tWhere?\t["Y"]\n')
    write("popqa_contexts.jsonl.gz", [{"requested_title": "Ana Brel", "paragraphs": [ANA]}])
    monkeypatch.setattr(datasets, "_download", lambda repository, name: Path(name))
    [question] = load_dataset("popqa", None, 0).questions
    assert (question.answers, question.supporting) == (("Ely", "Elig"), (Paragraph("Ana Brel", ANA),))


@pytest.mark.parametrize("name", datasets.HUB_FILES)
def test_a_data_set_is_fetched_at_a_fixed_commit(name, write, monkeypatch):
    revisions = []

    def download(repository, file, *, repo_type, revision):
        revisions.append(revision)
        return write(
            "q.jsonl", [{"question": "Who?", "answer": "Ana", "s_pop": 1, "s_wiki_title": "", "requested_title": ""}]
        )

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert load_dataset(name, None, 0).questions
    assert {len(revision) for revision in revisions} == {40}


def test_a_sample_follows_its_seed(write):
    path = str(write("q.jsonl", [{"question": f"Q{n}?", "answer": "a"} for n in range(50)]))
    assert load_dataset(path, 5, 1) == load_dataset(path, 5, 1) != load_dataset(path, 5, 2)
    assert set(load_dataset(path, 5, 1).questions) < set(load_dataset(path, 9, 1).questions)


@pytest.mark.parametrize("rows", [[], [{"question": "Who?"}], [OWN[0], OWN[0]]])
def test_unusable_questions_are_refused(write, rows):
    with pytest.raises(InputError, match=r"q\.jsonl"):
        load_dataset(str(write("q.jsonl", rows)), None, 0)


def test_several_data_sets_with_baselines(facthop, write):
    sets = write("h.jsonl", [HOTPOT]), write("m.jsonl", [MUSIQUE])
    baselines = [f"--baseline={name}" for name in ("closed-book", "rag-keyword", "rag-dense")]
    reports = facthop("eval", *sets, "--reasoner", "lookup", *baselines, "--guess", "--json").rows
    assert [r["system"] for r in reports] == ["lookup", "closed-book", "rag-keyword", "rag-dense"] * 2
    for lookup, closed_book, _, dense in (reports[:4], reports[4:]):
        assert (lookup["em"], lookup["recall@2"], lookup["citations"], lookup["documents"]) == (100, 100, 2, 3)
        assert closed_book["em"] == 0 and "recall@5" not in closed_book and dense["recall@5"] == 100


def test_shards_merge_resume_and_rescore(orla, facthop, write):
    write("q.jsonl", OWN)
    shards = [facthop("eval", "q.jsonl", "--shard", f"{n}/2", "--json").rows[0] for n in (1, 2)]
    assert [shard["questions"] for shard in shards] == [2, 2]
    path = Path(shards[0]["predictions"])
    kept, cut = path.read_text().splitlines()
    path.write_text(json.dumps(json.loads(kept) | {"seconds": 4000}) + "\n" + cut[:30])
    [whole] = facthop("eval", "q.jsonl", "--json").rows
    assert whole["seconds"] >= 1000  # the marked prediction was used, not made again
    assert (whole["em"], whole["unknown_when_unanswerable"], whole["recall@5"]) == (66.667, 100, 100)
    assert whole["by_type"]["single"]["em"] == 50
    [again] = facthop("eval", "q.jsonl", "--predictions", whole["predictions"], "--json").rows
    assert again["intervals"] == whole["intervals"]
    [half] = facthop("eval", "q.jsonl", "--predictions", shards[1]["predictions"], "--json", status=1).rows
    assert (half["em"], half["failed"], half["unknown_when_unanswerable"]) == (33.333, 2, 0)


def test_rag_answers_from_saved_retrieval(facthop, write, server):
    server.respond = lambda prompt: "Ely" if ANA in prompt else "unknown"
    write("q.jsonl", [{"id": "a", "question": QUESTION, "answer": "Ely"}])
    write("saved.jsonl", [{"id": "a", "results": [{"document": "Ana Brel", "text": ANA}]}])
    model = ["--model", "m", "--base-url", server.url]
    assert "100.0" in facthop("eval", "q.jsonl", "--baseline", "rag-dense", "--retrieval", "saved.jsonl", *model).stdout
    assert len(server.requests) == 1


def test_editing_sets_are_asked_before_and_after(facthop, write):
    old = [["Vale Dairy", "founded by", "Ana Brel"], ["Ana Brel", "place of birth", "Ely"]]
    new = [["Vale Dairy", "founded by", "Tom Reyl"], ["Tom Reyl", "place of birth", "Hull"]]
    mquake = {
        "case_id": 1,
        "requested_rewrite": [
            {"subject": "Vale Dairy", "target_new": {"str": "Tom Reyl"}, "target_true": {"str": "Ana Brel"}}
        ],
        "questions": [QUESTION, "What colour is the moon?"],
        **{"answer": "Ely", "new_answer": "Hull"},
        "orig": {"triples_labeled": old, "new_triples_labeled": new, "new_triples": [[1], [2]], "edit_triples": [[1]]},
    }
    confiqa = {"question": QUESTION, "orig_answer": "Ely", "cf_answer": "Hull", "cf_alias": ["Kingston"]}
    confiqa |= {"orig_path_labeled": repr(list(map(tuple, old))), "cf_path_labeled": repr(list(map(tuple, new)))}
    first, second = facthop("eval", write("m.jsonl", [mquake]), write("c.json", json.dumps([confiqa])), "--json").rows
    assert [first[name] for name in ("em", "em_before", "case_em", "case_em_before")] == [50, 50, 100, 100]
    assert (second["em"], second["em_before"]) == (100, 100)


@pytest.mark.parametrize(
    ("answer", "gold", "is_right"),
    [
        ("up to six months.", "Six months", True),
        ("you have up to six months", "six months", False),
        ("16 months", "6 months", False),
        ("no more than two", "no", False),
        (None, "no", False),
    ],
)
def test_a_right_answer_holds_the_gold_words_and_at_most_three_more(answer, gold, is_right):
    assert holds_answer(answer, ["other", gold]) == is_right


def test_a_quote_is_found_only_in_its_own_file():
    results = [{"document": "docs/a/rules.md", "text": "- Dogs are allowed"}]
    quotes = [("a/rules.md", "## Pets\n- Dogs are allowed"), ("b/rules.md", "Dogs"), ("a/rules.md", "Cats")]
    assert quote_recall(results, quotes) == pytest.approx(1 / 3)


def test_a_folder_of_collections_is_measured_one_by_one_and_together(facthop, write):
    for name, text, question, answer in [
        ("dairy", VALE, "Who founded Vale Dairy?", "Ana Brel"),
        ("people", ANA, "Where was Ana Brel born?", "Hull"),
    ]:
        write(f"real/{name}/docs/a.md", text)
        supporting = [{"file": "a.md", "quote": text[4:20]}]
        write(
            f"real/{name}/questions.jsonl",
            [{"id": 1, "question": question, "answer": answer, "supporting": supporting}],
        )
    reports = facthop("eval", "real", "--reasoner", "auto", "--baseline", "rag-flan-t5", "--no-extract", "--json").rows
    assert [(r["dataset"], r["system"], r["questions"], r["right"], r["recall@5"]) for r in reports] == [
        (name, system, count, right, 100)
        for name, count, right in (("real/dairy", 1, 100), ("real/people", 1, 0), ("real", 2, 50))
        for system in ("auto", "rag-flan-t5")
    ]
