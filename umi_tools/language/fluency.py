"""Chooses among the hypotheses of English speech that sound alike, as between "red cup" and "red cop"."""

import re
from functools import cache
from typing import Any

from .models import load_model

MODEL = "openai-community/gpt2"
_BEFORE = "Steps of a task:\nOpen the drawer.\nFold the towel.\nTake the lid off the jar.\n"
_WEIGHT = 0.5  # Against Whisper's score. With more, it changes words that were said, to make a likelier phrase.
_ALIKE = 4.0  # A hypothesis whose log probability is further than this below the best one's is never chosen.


@cache
def _model() -> tuple[Any, Any]:
    return load_model(MODEL, "AutoModelForCausalLM")


def _words(text: str) -> str:
    """Without the capitals and commas that cannot be heard."""
    return " ".join(re.findall(r"[\w']+", text)).capitalize()


def _log_probabilities(sentences: list[str]) -> list[float]:
    import torch

    tokenizer, network = _model()
    before = tokenizer.encode(_BEFORE)
    said = [tokenizer.encode(f"{each}.") for each in sentences]
    longest = max(map(len, said))
    tokens = torch.tensor([before + own + [0] * (longest - len(own)) for own in said])
    with torch.inference_mode():
        logits = network(tokens, logits_to_keep=longest + 1).logits[:, :-1]
    chances = logits.log_softmax(-1).gather(2, tokens[:, len(before) :, None])
    return [float(own[: len(each)].sum()) for each, own in zip(said, chances, strict=True)]


def choose_hypothesis(hypotheses: dict[str, float]) -> str:
    """Rescores Whisper's texts, given with their log probabilities, by a language model, and gives the best."""
    least = max(hypotheses.values()) - _ALIKE
    alike = sorted((text for text in hypotheses if hypotheses[text] >= least), key=hypotheses.__getitem__)
    by_words = {_words(text): text for text in alike}  # Of texts with the same words, the likeliest stays.
    fluencies = _log_probabilities(list(by_words)) if len(by_words) > 1 else [0.0]
    scores = {
        text: hypotheses[text] + _WEIGHT * fluency for text, fluency in zip(by_words.values(), fluencies, strict=True)
    }
    return max(scores, key=scores.__getitem__)
