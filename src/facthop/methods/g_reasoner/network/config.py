"""What a checkpoint's config.json says: the network's shape, and what its inputs are made of."""

from dataclasses import dataclass, fields
from typing import Any

_CHOICES: dict[str, tuple[str, ...]] = {
    "features": ("signals", "text"),
    "fusion": ("none", "early", "late", "early-late"),
    "message": ("distmult", "transe", "rotate"),
    "aggregate": ("sum", "mean", "max", "pna"),
    "inverse_relations": ("text", "inverse"),
    "ranker": ("none", "idf-top-k", "sum", "idf-sum", "top-k"),
}
_PUBLISHED_RANKERS = {
    "IDFWeightedTopKRanker": "idf-top-k",
    "SimpleRanker": "sum",
    "IDFWeightedRanker": "idf-sum",
    "TopKRanker": "top-k",
}
PNA_PARTS = 12  # four statistics, each under three scales


@dataclass(frozen=True)
class NetworkConfig:
    """A network's architecture and inputs.

    With `features = "text"`, nodes and relations are an encoder's vectors, and a pass covers the whole graph. With
    "signals", they are measures of how each fits the question, and a pass covers its neighbourhood.

    A `ranker` makes it GFM-RAG: only entities exchange messages, and documents are ranked from their scores.
    """

    feature_width: int
    width: int
    layers: int = 6
    features: str = "text"
    fusion: str = "early-late"
    message: str = "distmult"
    aggregate: str = "sum"
    short_cut: bool = True
    layer_norm: bool = True
    concat_hidden: bool = False
    weigh_starts: bool = False
    ranker: str = "none"
    ranker_depth: int = 20
    encoder: str = ""
    normalize: bool = False
    question_prefix: str = ""
    passage_prefix: str = ""
    inverse_relations: str = "text"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is {getattr(self, name)!r}, not one of {', '.join(choices)}")
        if not all(type(n) is int and n > 0 for n in (self.feature_width, self.width, self.layers, self.ranker_depth)):
            raise ValueError("feature_width, width, layers and ranker_depth must be whole numbers above 0")
        for known in fields(self):
            if known.type in (bool, str) and type(getattr(self, known.name)) is not known.type:
                raise ValueError(f"{known.name} must be {'text' if known.type is str else 'true or false'}")
        if self.message == "rotate" and self.width % 2:
            raise ValueError("rotate needs an even width")
        if self.features == "text" and not self.encoder:
            raise ValueError("a network that reads text needs an encoder")

    @property
    def fuses_early(self) -> bool:
        return "early" in self.fusion

    @property
    def fuses_late(self) -> bool:
        return "late" in self.fusion

    @property
    def is_gfm(self) -> bool:
        """Whether it is GFM-RAG, which scores entities and ranks documents by those."""
        return self.ranker != "none"

    @property
    def reads_nodes(self) -> bool:
        return self.fusion != "none"

    @property
    def head(self) -> str:
        return "predict_mlp" if self.fuses_late else "entity_model.mlp"

    @property
    def state_width(self) -> int:
        """How much of the head's input comes from the layers."""
        return self.width * (self.layers if self.concat_hidden else 1)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every tensor of a checkpoint, under its published name."""
        d, seen = self.width, self.state_width + self.width
        weights: dict[str, tuple[int, ...]] = dict.fromkeys(["question_mlp", "rel_mlp"], (d, self.feature_width))
        if self.reads_nodes:
            weights["ent_mlp"] = d, self.feature_width
        if self.fuses_early:
            weights |= {"early_fuse_mlp.0": (d, 2 * d), "early_fuse_mlp.2": (d, d)}
        for at in (f"entity_model.layers.{layer}" for layer in range(self.layers)):
            weights[f"{at}.linear"] = d, d * (1 + (PNA_PARTS if self.aggregate == "pna" else 1))
            weights |= {f"{at}.relation_projection.{part}": (d, d) for part in (0, 2)}
            weights |= {f"{at}.layer_norm": (d,)} if self.layer_norm else {}
        inner = d if self.fuses_late else seen
        weights |= {f"{self.head}.0": (inner, seen + d * self.fuses_late), f"{self.head}.2": (1, inner)}
        biases = {f"{name}.bias": shape[:1] for name, shape in weights.items()}
        return {f"{name}.weight": shape for name, shape in weights.items()} | biases


def parse_config(saved: dict[str, Any]) -> NetworkConfig:
    """The config, from our layout or a published one. Its `_target_` entries are labels, and are never imported."""
    if "model_config" not in saved:
        return NetworkConfig(**saved)
    model, text, data = saved["model_config"], saved["text_emb_model_config"], saved.get("dataset_config") or {}
    inner, ranker = model["entity_model"], model.get("ranker") or {}
    if set(inner["hidden_dims"]) != {inner["input_dim"]}:
        raise ValueError("every layer must be as wide as input_dim")
    is_gfm = _label(model) != "GraphReasoner"
    ranked_by = _PUBLISHED_RANKERS[_label(ranker)] if ranker else "idf-top-k"
    return NetworkConfig(
        feature_width=model.get("feat_dim") or model["rel_emb_dim"],
        width=inner["input_dim"],
        layers=len(inner["hidden_dims"]),
        fusion=(model.get("use_ent_emb") or "none").removesuffix("-fusion"),
        message=inner.get("message_func", "distmult"),
        aggregate=inner.get("aggregate_func", "sum"),
        short_cut=bool(inner.get("short_cut")),
        layer_norm=bool(inner.get("layer_norm")),
        concat_hidden=bool(inner.get("concat_hidden")),
        weigh_starts=bool(model.get("init_nodes_weight", is_gfm)),
        ranker=ranked_by if is_gfm else "none",
        ranker_depth=ranker.get("top_k") or (10 if ranked_by == "top-k" else 20),
        encoder=text["text_emb_model_name"],
        normalize=bool(text.get("normalize")),
        question_prefix=text.get("query_instruct") or "",
        passage_prefix=text.get("passage_instruct") or "",
        inverse_relations=data.get("inverse_relation_feat") or "text",
    )


def _label(section: dict[str, Any]) -> str:
    return str(section.get("_target_", "")).rpartition(".")[2]
