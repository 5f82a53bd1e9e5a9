"""A two-phase model made of rules, with a real tokenizer, behind a completions server."""

import json
import re
from pathlib import Path

from tokenizers import Tokenizer, decoders, pre_tokenizers
from tokenizers.models import BPE

from facthop.models.llm.causal import END, ENTITY, MARKERS, RELATION, RETURN
from facthop.models.llm.tokenizer import Vocabulary

QUESTION = "Where was the founder of Orla Press born?"
TEXTS = {"Orla Press": "Orla Press was founded by Ida Moss.", "Ida Moss": "Ida Moss was born in Leeds."}


def tokenizer_folder(folder):
    tokenizer = Tokenizer(BPE({byte: n for n, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>", *MARKERS])
    Path(folder).mkdir()
    tokenizer.save(f"{folder}/tokenizer.json")
    Path(folder, "tokenizer_config.json").write_text(json.dumps({"eos_token": "<|endoftext|>"}))
    Path(folder, "config.json").write_text("{}")
    return Vocabulary.load(Path(folder))


def reply(prompt):
    if prompt.endswith("Triplets:\n"):
        found = re.findall(r"(\w+ \w+) was (founded by|born in) ([\w ]+)\.", prompt)
        invented = [("Ida Moss", "pet", "a kestrel")]
        return "\n".join("\t".join(triple) for triple in found + invented) + "<|endoftext|>"
    values = [found.split(",")[0] for found in re.findall(f"{re.escape(RETURN)}(.*?){re.escape(END)}", prompt)]
    if "guess" in prompt or len(values) == 2 or values == ["unknown"]:
        return f" <answer> {[*values, 'Paris'][len(values) - 1]} </answer> and more"
    entity, relation = (values[0], "born in") if values else (re.search(r"of (.+) born", prompt)[1], "founded by")
    return f" {ENTITY} {entity} {RELATION} {relation} {RETURN}Made up{END}"


def serve_rules(server, vocabulary, gives_ids=True):
    def complete(body):
        text = reply(vocabulary.decode(body["prompt"]))
        return {"text": text, "finish_reason": "stop", **({"token_ids": vocabulary.markup(text)} if gives_ids else {})}

    server.complete = complete
