"""Answer reward for the answerer: the expected reward over its own answer, the gold one and "unanswerable"."""

from typing import Any

import torch

from facthop.evaluate.metrics import holds_answer
from facthop.models.ct2.answerer import NO_ANSWER, SEARCH

_PADDING = -100
_LONGEST_ROLLOUT = 12  # tokens
_SUPERVISED = 0.3  # the weight of the gold output's loss, which keeps the wording


def reward_of(output: str, gold: str, cost_of_wrong: float) -> float:
    """One for a right answer, nothing for giving up or searching on, and a loss for a wrong answer."""
    if holds_answer(output, [gold]):
        return 1.0
    return 0.0 if output == NO_ANSWER or output.startswith(SEARCH) else -cost_of_wrong


def reward_loss(model: Any, batch: dict[str, Any], tokenizer: Any, cost_of_wrong: float) -> Any:
    """Minimum risk training. The three outputs of each prompt share one pass of the encoder."""
    mask = batch["attention_mask"]
    encoded = model.get_encoder()(input_ids=batch["input_ids"], attention_mask=mask)
    states = encoded.last_hidden_state
    rollouts = model.generate(encoder_outputs=encoded, attention_mask=mask, max_new_tokens=_LONGEST_ROLLOUT)
    golds = [[token for token in row if token != _PADDING] for row in batch["labels"].tolist()]
    own = [[token for token in row if token != model.config.pad_token_id] for row in rollouts.tolist()]
    refusal = tokenizer.encode(NO_ANSWER).ids
    groups = [(gold, rollout, refusal) for gold, rollout in zip(golds, own, strict=True)]
    outputs = [torch.tensor(ids, dtype=torch.long, device=mask.device) for group in groups for ids in group]
    labels = torch.nn.utils.rnn.pad_sequence(outputs, batch_first=True, padding_value=_PADDING)
    logits = model(
        encoder_outputs=(states.repeat_interleave(3, dim=0),),
        attention_mask=mask.repeat_interleave(3, dim=0),
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels),
        use_cache=False,
    ).logits
    losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
    scores = -losses.view(len(groups), 3, -1).sum(dim=2)  # log-probabilities: prompts by outputs
    texts = [[tokenizer.decode(ids) for ids in group] for group in groups]
    rewards = scores.new_tensor([[reward_of(text, group[0], cost_of_wrong) for text in group] for group in texts])
    repeats = scores.new_tensor([[text in group[:place] for place, text in enumerate(group)] for group in texts])
    expected = (scores.masked_fill(repeats.bool(), -torch.inf).softmax(dim=1) * rewards).sum(dim=1)
    return -(expected + _SUPERVISED * scores[:, 0]).mean()
