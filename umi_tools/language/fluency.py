"""Lets a small language model choose among the readings of English speech, as between "red cup" and "red cop"."""

from functools import cache
from typing import Any

from .models import load_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_BEFORE = "Pick up the knife. Open the drawer."
_WEIGHT = 0.25  # Against the sound's log chance. With more, it drops words that were said, to make a likelier phrase.


@cache
def _model() -> tuple[Any, Any]:
    return load_model(MODEL, "AutoModelForCausalLM")


def weigh_by_fluency(readings: dict[str, float]) -> dict[str, float]:
    """Adds to each text's log chance by how usual a thing it is to say."""
    import torch

    tokenizer, network = _model()
    before = tokenizer.encode(_BEFORE)
    texts = [tokenizer.encode(f" {text}") for text in readings]
    longest = max(map(len, texts))
    tokens = torch.tensor([before + own + [0] * (longest - len(own)) for own in texts])
    logits = network(tokens, logits_to_keep=longest + 1).logits[:, :-1]
    chances = logits.log_softmax(-1).gather(2, tokens[:, len(before) :, None])
    return {
        text: heard + _WEIGHT * float(own[: len(said)].sum())
        for (text, heard), said, own in zip(readings.items(), texts, chances, strict=True)
    }
