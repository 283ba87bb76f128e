"""What is said in a sound track, and when. Whisper makes words of noise, so a detector finds the speech first."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.ingest.probe import File
from umi_tools.ingest.sound import clip_sound

from .models import load_model

HZ = 16_000
_PAUSE_MS = 600  # A longer one ends an utterance.
_LONGEST_S = 25
_MARGIN_S = 0.25  # Of sound on each side, since the detector misses soft consonants.
# Whisper is trained on 30 s, and costs that for a word. It is first given less: the speech and some silence.
_WINDOW_S = 30
_SHORT_WINDOW_S = 10
_SILENCE_S = 3
_POSITIONS_A_SECOND = 50
_MOST_TOKENS_A_SECOND = 12
_LEAST_LOG_CHANCE = -1.0  # Of a token, on average. It is Whisper's own threshold for a failed decoding.
_REPEATED = re.compile(r"(.{12,}?)\W*\1", re.IGNORECASE)  # How a decoding goes wrong in a short window.
_LOUDNESS = 0.9
# As if it had been said just before. It leans the model to the words of handling things.
_PROMPT = "Pick it up. Lift the lid. Pour it in the pan. Place it on the shelf. Scratch that."


@dataclass(frozen=True)
class Utterance:
    start_s: float
    end_s: float
    text: str


@cache
def _detector() -> Any:
    import torch

    threads = torch.get_num_threads()
    with warnings.catch_warnings(action="ignore"):
        from silero_vad import load_silero_vad  # It sets the whole of PyTorch to one thread.

        detector = load_silero_vad()
    torch.set_num_threads(threads)
    return detector


def find_speech(sound: np.ndarray) -> list[tuple[float, float]]:
    """The start and the end of each utterance, in seconds."""
    import torch

    detector = _detector()
    from silero_vad import get_speech_timestamps

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Its steps are too small to share.
    options = {"min_silence_duration_ms": _PAUSE_MS, "max_speech_duration_s": _LONGEST_S}
    spans = get_speech_timestamps(torch.from_numpy(sound), detector, **options)
    torch.set_num_threads(threads)
    return [(each["start"] / HZ, each["end"] / HZ) for each in spans]


class Whisper:
    def __init__(self, model: str) -> None:
        self._processor, self._network = load_model(model, "AutoModelForSpeechSeq2Seq")
        if self._network.config.model_type != "whisper":
            raise UmiError("no_model", "It is not one of the Whisper models.", "Try openai/whisper-small.", model)
        self._rules = self._network.generation_config
        self._positions = self._network.model.encoder.embed_positions.weight.detach()
        is_multilingual = getattr(self._rules, "is_multilingual", True)
        self.languages = (
            {name.strip("<|>"): id for name, id in self._rules.lang_to_id.items()} if is_multilingual else {}
        )

    def encode(self, sound: np.ndarray, seconds: int) -> Any:
        """The sound, with silence after it up to so many seconds."""
        import torch

        encoder = self._network.model.encoder
        encoder.config.max_source_positions = seconds * _POSITIONS_A_SECOND
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(self._positions[: seconds * _POSITIONS_A_SECOND])
        features = self._processor.feature_extractor(
            sound * (_LOUDNESS / np.abs(sound).max()), sampling_rate=HZ, max_length=seconds * HZ, return_tensors="pt"
        )
        return encoder(features.input_features)

    def language_chances(self, encoded: Any) -> np.ndarray:
        """The log chance of each language."""
        import torch

        start = torch.tensor([[self._rules.decoder_start_token_id]])
        logits = self._network(encoder_outputs=encoded, decoder_input_ids=start).logits[0, -1]
        return logits[list(self.languages.values())].log_softmax(0).numpy()

    def decode(self, encoded: Any, seconds: float, language: str | None) -> str:
        """The likeliest words, or none if it is unsure. `language` is None for a model that knows only English."""
        options: dict[str, Any] = {"language": language, "task": "transcribe"} if language else {}
        if language in ("en", None):
            options["prompt_ids"] = self._processor.get_prompt_ids(_PROMPT, return_tensors="pt")
        found = self._network.generate(
            encoder_outputs=encoded,
            num_beams=1,  # More cost twice the time, and were no better.
            max_new_tokens=round(_MOST_TOKENS_A_SECOND * (seconds + 1)),
            return_dict_in_generate=True,
            output_scores=True,
            **options,
        )
        text = self._processor.tokenizer.decode(found.sequences[0], skip_special_tokens=True).strip()
        has_ended = found.sequences[0, -1] == self._processor.tokenizer.eos_token_id
        is_sure = has_ended and np.mean([each.log_softmax(-1).max() for each in found.scores]) >= _LEAST_LOG_CHANCE
        return text if is_sure and not _REPEATED.search(text) else ""


_whisper = cache(Whisper)


def _utterances(sound: np.ndarray, model: str, language: str | None) -> Iterator[Utterance]:
    heard = list[np.ndarray]()
    for start_s, end_s in find_speech(sound):
        whisper = _whisper(model)
        own = sound[max(round((start_s - _MARGIN_S) * HZ), 0) : round((end_s + _MARGIN_S) * HZ)]
        encoded = whisper.encode(own, min(max(int(len(own) / HZ) + _SILENCE_S, _SHORT_WINDOW_S), _WINDOW_S))
        spoken = language if whisper.languages else None
        if whisper.languages and not language:
            # A word or two do not show their language, so each utterance leans to that of the ones before.
            heard.append(whisper.language_chances(encoded))
            spoken = list(whisper.languages)[np.argmax(heard[-1] + np.mean(heard, axis=0))]
        text = whisper.decode(encoded, end_s - start_s, spoken)
        text = text or whisper.decode(whisper.encode(own, _WINDOW_S), end_s - start_s, spoken)
        yield Utterance(start_s, end_s, text)


def check_model(model: str, language: str | None) -> None:
    """Raises UmiError unless the model can be had, and knows the language."""
    if language not in (None, *(known := _whisper(model).languages or ["en"])):
        raise UmiError("bad_setting", f"{model} does not know it.", f"Use one of: {', '.join(known)}.", "--language")


def transcribe(sound: np.ndarray, model: str, language: str | None = None) -> list[Utterance]:
    """What is said in mono sound at `HZ`. Speech that could not be made out has no text."""
    import torch

    with torch.inference_mode():
        return list(_utterances(sound, model, language))


def transcribe_clip(file: File, model: str, language: str | None, state: object) -> list[Utterance]:
    """`state` is the model's, for the cache's key."""
    return transcribe(clip_sound(file, HZ), model, language)
