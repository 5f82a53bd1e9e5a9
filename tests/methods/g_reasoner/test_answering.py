import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from facthop.methods.g_reasoner.answering import Task, ircot_documents, single_step

BOOK = {"corpus_name": "Novel-1", "context": "The miller kept a grey heron by the weir."}
ROW = {"id": "a", "source": "Novel-1", "question": "What did the miller keep?", "answer": "A heron", "evidence": ["x"]}


def scripted(*replies):
    waiting, prompts = iter(replies), []
    return SimpleNamespace(generate=lambda prompt, _: prompts.append(prompt) or next(waiting), prompts=prompts)


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        ("Ida founded it.\nAnswer: Leeds", ("Ida founded it.", "Leeds")),
        ("Ida founded it. **Answer:** Leeds", ("Ida founded it.", "Leeds")),
        ("Answer: A quiz.\nAnswer: none", ("", "A quiz.\nAnswer: none")),
        ("Leeds", ("", "Leeds")),
    ],
)
def test_the_answer_is_what_follows_its_mark(reply, parts):
    assert single_step(scripted(reply), "Where?", [], Task()) == parts


def test_ircot_searches_with_each_new_thought_alone_and_keeps_the_best_ranks():
    found = {"Where?": "abc", "Ida founded it.": "dae", "She moved.": "fgh"}
    model = scripted("Ida founded it. And more.", "Ida founded it. She moved.", "So the answer is: Leeds.")
    kept = ircot_documents(model, "Where?", lambda query: [(name, "") for name in found.pop(query)])
    assert ([name for name, _ in kept], found) == (["a", "d", "f"], {})
    assert model.prompts[-1].endswith("Question: Where?\nThought: Ida founded it. She moved.")


def test_ircot_ends_though_the_model_never_concludes():
    model = scripted(*(f"Step {number} is next." for number in range(9)))
    assert ircot_documents(model, "Where?", lambda query: []) == [] and len(model.prompts) == 4


def test_each_type_of_question_has_its_own_prompt_and_a_repeated_id_is_kept(facthop, server, write):
    rows = [ROW | {"question_type": kind} for kind in ("Fact Retrieval", "Creative Generation")]
    questions = write("q.jsonl", [*rows, {"id": "TF-3", "question": "Did he keep a fox?", "answer": "False"}])
    server.respond = lambda message: "The book says so.\nAnswer: A heron"
    flags = "--corpus", write("corpus.jsonl", [BOOK]), "--model", "large", "--base-url", server.url, "--json"
    [report] = facthop("eval", questions, "--baseline", "single-step-graph", *flags).rows
    bodies = [request["body"] for request in server.requests if "messages" in request["body"]]
    prompts = [body["messages"][-1]["content"] for body in bodies]
    for prompt, wanted in zip(prompts, ("one sentence", "Write the piece", '"True" or "False"'), strict=True):
        assert wanted in prompt and BOOK["context"] in prompt
    of_science, of_novels = (json.loads(Path(path).read_text()) for path in report["benchmark_files"])
    assert of_science == {"3": {"prediction": "RATIONALE: The book says so.\nANSWER: A heron"}}
    assert [(row["id"], row["generated_answer"]) for row in of_novels] == [("a", "A heron")] * 2


def test_ircot_answers_from_what_its_thoughts_found(facthop, server, write):
    texts = {
        "Orla Press": "Orla Press was founded by Ida Moss.",
        "Leeds": "Leeds has a canal.",
        "Tom": "Tom keeps bees.",
    }
    paragraphs = [{"title": title, "text": text} for title, text in texts.items()]
    row = {"question": "Who founded Orla Press?", "answer": "Ida Moss", "paragraphs": paragraphs}
    server.script = ["Tom keeps bees.", "So the answer is: Ida.", "Answer: Ida Moss"]
    flags = "--baseline", "ircot-graph", "-k", 2, "--model", "large", "--base-url", server.url, "--json"
    [report] = facthop("eval", write("q.jsonl", [row]), *flags).rows
    prompt = server.body["messages"][-1]["content"]
    assert (report["em"], [text in prompt for text in texts.values()]) == (100, [True, False, True])
