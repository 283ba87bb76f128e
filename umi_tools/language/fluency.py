"""Chooses among the readings of English speech that sound alike, as between "red cup" and "red cop"."""

import re
from functools import cache
from typing import Any

from .models import load_model

MODEL = "openai-community/gpt2"
_BEFORE = "Steps of a task:\nOpen the drawer.\nFold the towel.\nTake the lid off the jar.\n"
_WEIGHT = 0.5  # Against the sound's log chance. With more, it changes words that were said, to make a likelier phrase.
_ALIKE = 4.0  # In log chance. A reading that sounds less likely than the best by more than this is never chosen.


@cache
def _model() -> tuple[Any, Any]:
    return load_model(MODEL, "AutoModelForCausalLM")


def _words(text: str) -> str:
    """Without the capitals and commas that cannot be heard."""
    return " ".join(re.findall(r"[\w']+", text)).capitalize()


def _log_chances(sentences: list[str]) -> list[float]:
    import torch

    tokenizer, network = _model()
    before = tokenizer.encode(_BEFORE)
    said = [tokenizer.encode(f"{each}.") for each in sentences]
    longest = max(map(len, said))
    tokens = torch.tensor([before + own + [0] * (longest - len(own)) for own in said])
    logits = network(tokens, logits_to_keep=longest + 1).logits[:, :-1]
    chances = logits.log_softmax(-1).gather(2, tokens[:, len(before) :, None])
    return [float(own[: len(each)].sum()) for each, own in zip(said, chances, strict=True)]


def choose_reading(readings: dict[str, float]) -> str:
    """The likeliest, by its sound's log chance and by how usual a thing it is to say."""
    least = max(readings.values()) - _ALIKE
    alike = {_words(text): text for text in sorted(readings, key=readings.__getitem__) if readings[text] >= least}
    fluency = _log_chances(list(alike)) if len(alike) > 1 else [0.0]
    return max(zip(alike.values(), fluency, strict=True), key=lambda each: readings[each[0]] + _WEIGHT * each[1])[0]
