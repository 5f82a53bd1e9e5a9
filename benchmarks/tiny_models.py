"""Models with random weights, and a little data for them, made with no network. gpu_check.py uses them."""

import json
import string
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel, T5Config, T5ForConditionalGeneration
from transformers.utils.logging import disable_progress_bar

from facthop.formats.graphs.g_reasoner import write_nodes
from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, MENTIONED_IN, Node, NodeGraph
from facthop.models.llm.causal import MARKERS
from facthop.models.pointer import ENCODER_WIDTH
from facthop.models.protocols import Vectors
from facthop.models.registry import Models
from facthop.train.kbevo.examples import read_trajectories
from facthop.train.kbevo.policy import Policy
from facthop.train.kbevo.world import write_world

WIDTH = 128  # with two heads, each has a size that vLLM's attention takes


class HashedEncoder:
    """Counts words. It takes the place of the built-in encoder, which is a download and never runs on a GPU."""

    fingerprint = "hashed words"

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.full((len(texts), ENCODER_WIDTH), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            np.add.at(vector, [zlib.crc32(word.encode()) % ENCODER_WIDTH for word in text.lower().split()] or [0], 1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def hashed_encoder() -> AbstractContextManager[Any]:
    return patch.object(Models, "encoder", lambda self, name: HashedEncoder())


def t5(vocabulary: int) -> Any:
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    return T5ForConditionalGeneration(T5Config(vocab_size=vocabulary, decoder_start_token_id=0, **sizes)).eval()


def write_all(folder: Path) -> None:
    disable_progress_bar()
    torch.manual_seed(0)
    write_world(folder / "world", 8, HashedEncoder().encode, 0, 5)
    _write_language_model(folder / "language", folder / "world/trajectories.json")
    _write_bert(folder / "bert")
    _write_firms(folder / "firms")


def _write_language_model(folder: Path, examples: Path) -> None:
    """A two-phase Qwen3, stored in bfloat16 as the released ones are."""
    texts = [each.prompt for each in read_trajectories(examples)]
    policy = Policy.new({"vocabulary": 380, "width": WIDTH, "heads": 2, "layers": 1}, texts)
    policy.add_markers(MARKERS)
    policy.tokenizer.pad_token = policy.tokenizer.eos_token
    policy.model.to(torch.bfloat16).save_pretrained(folder)
    policy.tokenizer.save_pretrained(folder)


def _write_bert(folder: Path) -> None:
    """It has the width of the pointer's encoder, and spells every word letter by letter."""
    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    sizes = {"hidden_size": ENCODER_WIDTH, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(folder)
    BertWordPieceTokenizer({token: n for n, token in enumerate(tokens)}).save(str(folder / "tokenizer.json"))


def _write_firms(folder: Path) -> None:
    """A data set folder in G-Reasoner's layout: each firm has a document, an entity and a founder."""
    nodes, edges, questions = [], [], []
    for number in range(12):
        firm, founder, document = f"firm {number}", f"person {number}", len(nodes)
        nodes += [Node(firm.title(), firm.title(), DOCUMENT, {"content": f"{founder} founded {firm}."})]
        nodes += [Node(name, name, ENTITY) for name in (firm, founder)]
        edges += [(document + 1, 0, document + 2), (document + 1, 1, document), (document + 2, 1, document)]
        questions.append({"id": firm, "question": f"Who founded {firm}?", "supporting_documents": [firm.title()]})
    graph = NodeGraph(nodes, [Node(name, name) for name in ("founded by", MENTIONED_IN)], np.array(edges))
    (tables := folder / "processed/stage1").mkdir(parents=True)
    for name, text in (write_nodes(graph) | {"train.json": json.dumps(questions)}).items():
        (tables / name).write_text(text, encoding="utf-8")
