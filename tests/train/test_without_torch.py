"""The recipes that need no torch."""

import gzip
import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
from paths import ROOT

from facthop.models.registry import Models
from facthop.train.builtin.logistic import fit_logistic
from facthop.train.builtin.recipe import load_recipe

RECIPES = ROOT / "recipes"


def test_the_fit_recovers_known_weights_and_drops_one_that_counts_the_wrong_way():
    random = np.random.default_rng(0)
    good, bad = random.normal(size=(2, 5000))
    labels = random.random(5000) < 1 / (1 + np.exp(1 - 2 * good + 0.3 * bad))
    weights = fit_logistic([({"bias": 1, "good": g, "bad": b}, y) for g, b, y in zip(good, bad, labels, strict=True)])
    assert weights == pytest.approx({"bias": -1, "good": 2}, abs=0.15)


def test_a_fitted_matcher_and_classifier_are_used(facthop, write):
    groups = [{"same": ["gaffer", "reports to"], "inverse": ["manages"]}, {"same": ["town", "city"], "inverse": []}]
    write("data/relations.jsonl", groups)
    write("data/wordings.json", "{}")
    text = "Ana Brel owns Vale Dairy. Vale Dairy is in Ely."
    asked = {"Ana Brel": "owner: Who owns [Vale Dairy]?", None: "founder: Who founded [Vale Dairy]?"}
    write(
        "data/collections/farm.jsonl",
        [
            {"document": "v.md", "text": text, "facts": [["Vale Dairy", "owner", "Ana Brel"]]},
            *(
                {"question": plan.partition(": ")[2], "plan": plan, "hops": [[value, "v.md"]], "answer": value}
                for value, plan in asked.items()
            ),
        ],
    )
    write("data/kinds.jsonl", [{"question": f"Who owns farm {name}?", "kind": "number"} for name in "abcdef"])
    for task, mix in (("relations", "groups = 1"), ("kinds", "kinds = 1")):
        facthop(
            "train", "sft", write("r.toml", f'task = "{task}"\nheld_out = ["farm"]\n[mix]\n{mix}'), "--output", "out"
        )
    stored = [("reports to", False)]
    assert (
        Models("out").relations.similarity("gaffer", stored)[0]
        > 0.8
        > Models().relations.similarity("gaffer", stored)[0]
    )
    assert [Models(model).kinds.of("Who owns Vale Dairy?") for model in ("out", None)] == ["number", "name"]


def test_a_fitted_calibrator_is_used(facthop, write, kb):
    text = "# Pets\n\nDogs are allowed in the office. Cats are not allowed in the office."
    write("sets/corpus/rules.jsonl.gz", gzip.compress(json.dumps({"path": "a.md", "text": text}).encode()))
    hops = [{"search": "Pets?", "value": "yes", "file": "a.md", "start": 8, "end": 20}]
    asked = [
        {
            "type": "yesno",
            "question": f"Are {pets} allowed in the office?",
            "answer": "yes",
            "answer_aliases": [],
            "hops": hops,
        }
        for pets in ("dogs", "cats")
    ]
    write("data/corpus/held-out/rules.jsonl", asked)
    facthop(
        "train", "sft", write("r.toml", 'task = "calibrator"\n[mix]\ncorpus = 1'), "--data", "sets", "--output", "out"
    )
    fitted = json.loads(Path("out/calibrator.json").read_text())
    assert 0 < fitted["threshold"] < 1 and fitted["weights"].keys() > {"bias"}
    kb.add(write("a.md", text), extract=False)
    question = "Are dogs allowed in the office?"
    assert kb.ask(question).answer == "yes"
    write("out/calibrator.json", json.dumps(fitted | {"threshold": 1}))
    assert facthop("ask", question, "--model", "out").stdout.startswith("unknown")


def test_the_shipped_recipes_load_and_a_bad_one_is_explained(facthop, write):
    paths = [path for path in RECIPES.glob("*.toml") if not path.stem.startswith(("agent", "graph", "tables"))]
    assert all(load_recipe(path).task == path.stem.partition("-")[0] for path in paths)
    assert "rank" in facthop("train", "sft", write("r.toml", 'task = "answerer"\nrank = 0\n[mix]'), status=1).stderr


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="torch is installed")
def test_without_torch_training_says_what_to_install(facthop):
    assert "'torch>=" in facthop("train", "sft", "--debug", status=1).stderr
