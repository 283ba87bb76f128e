"""What is said in a sound track, and when. Whisper makes words of noise, so a detector finds the speech first."""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.ingest.probe import File
from umi_tools.ingest.sound import clip_sound

from .fluency import choose_hypothesis
from .models import is_folder, load_model

HZ = 16_000
_PAUSE_MS = 600  # A longer one ends an utterance.
_LONGEST_S = 25
_LATE_S = 0.1  # The detector misses a soft first consonant, and so starts about this much too late.
_MARGIN_S = 0.25  # Of sound on each side, for the same reason.
_MOST_TOKENS_A_SECOND = 12
_LONGEST_TOKENS = 448  # Whisper's limit. CTranslate2 leaves half of what it is given for the answer.
_BEAMS = 8  # Each gives a hypothesis. With only one, half as many steps again are wrong.
_LEAST_LOG_PROBABILITY = -1.0  # Of a token, on average. It is Whisper's own threshold for a failed decoding.
_LANGUAGE_MARGIN = 4.0  # A second language is tried if its log probability is this near that of the first.
_LOUDNESS = 0.9
# As if it had been said just before. It leans the model to the words of handling things.
_PROMPT = (
    "Pick up the knife. Lift the lid with one hand. Push the drawer shut. Turn the jar over. Pour the water in the pan."
    " Hand me the towel. Put the fork down. Move the tray to the side. Place it on the shelf. Scratch that."
)


@dataclass(frozen=True)
class Utterance:
    start_s: float
    end_s: float
    text: str


@cache
def _detector() -> Any:
    from silero_vad import load_silero_vad

    return load_silero_vad()


def find_speech(sound: np.ndarray) -> list[tuple[float, float]]:
    """The start and the end of each utterance, in seconds."""
    import torch

    threads = torch.get_num_threads()  # Importing the detector sets the whole of PyTorch to one.
    with warnings.catch_warnings(action="ignore"):
        from silero_vad import get_speech_timestamps

        detector = _detector()
    torch.set_num_threads(1)  # Its steps are too small to share.
    options = {"min_silence_duration_ms": _PAUSE_MS, "max_speech_duration_s": _LONGEST_S}
    spans = get_speech_timestamps(torch.from_numpy(sound), detector, **options)
    torch.set_num_threads(threads)
    return [(each["start"] / HZ, each["end"] / HZ) for each in spans]


class Whisper:
    """Runs in CTranslate2, with 8-bit weights. That is several times quicker than PyTorch is on a CPU."""

    def __init__(self, model: str) -> None:
        import ctranslate2
        from ctranslate2.converters.transformers import WhisperLoader

        processor, network = load_model(model, "AutoModelForSpeechSeq2Seq")
        if network.config.model_type != "whisper":
            raise UmiError("no_model", "It is not one of the Whisper models.", "Try openai/whisper-small.", model)
        self._tokenizer, self._features = processor.tokenizer, processor.feature_extractor
        rules = network.generation_config
        is_multilingual = getattr(rules, "is_multilingual", True)
        self.languages = [name.strip("<|>") for name in rules.lang_to_id] if is_multilingual else []
        converted = WhisperLoader()(network, self._tokenizer)
        converted.validate()
        converted.optimize("int8")
        with tempfile.TemporaryDirectory() as folder:
            converted.save(folder)
            self._network = ctranslate2.models.Whisper(folder, intra_threads=1)

    def encode(self, sound: np.ndarray) -> Any:
        from ctranslate2 import StorageView

        loud = sound * (_LOUDNESS / np.abs(sound).max())
        features = self._features(loud, sampling_rate=HZ, return_tensors="np").input_features
        return self._network.encode(StorageView.from_array(np.ascontiguousarray(features)))

    def language_log_probabilities(self, encoded: Any) -> np.ndarray:
        """The log probability of each language."""
        chances = dict(self._network.detect_language(encoded)[0])
        return np.log([max(chances[f"<|{name}|>"], 1e-30) for name in self.languages])

    def decode(self, encoded: Any, seconds: float, language: str | None) -> dict[str, float]:
        """The likeliest texts, with their log probabilities. `language` is None for an English-only model."""
        start = ["<|startoftranscript|>", *([f"<|{language}|>", "<|transcribe|>"] if language else [])]
        prompt = self._tokenizer.get_prompt_ids(_PROMPT).tolist() if language in ("en", None) else []
        prompt += self._tokenizer.convert_tokens_to_ids([*start, "<|notimestamps|>"])
        most = round(_MOST_TOKENS_A_SECOND * (seconds + 1))
        (found,) = self._network.generate(
            encoded,
            [prompt],
            beam_size=_BEAMS,
            num_hypotheses=_BEAMS,
            max_length=min(2 * (len(prompt) + most), _LONGEST_TOKENS),
            return_scores=True,
        )
        hypotheses: dict[str, float] = {}
        for tokens, per_token in zip(found.sequences_ids, found.scores, strict=True):
            if per_token >= _LEAST_LOG_PROBABILITY and len(tokens) < most:
                text = self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
                hypotheses.setdefault(text, per_token * (len(tokens) + 1))  # The end of the text is a token too.
        return hypotheses


_whisper = cache(Whisper)


def _choose_language(
    whisper: Whisper, encoded: Any, seconds: float, priors: np.ndarray
) -> tuple[str, dict[str, float]]:
    """Also gives its hypotheses. `priors` are log probabilities, by the sound alone.

    The words decide between the likeliest two, since British speech is often taken for Welsh.
    """
    tried = [each for each in np.argsort(-priors)[:2] if priors[each] > priors.max() - _LANGUAGE_MARGIN]
    hypotheses = {each: whisper.decode(encoded, seconds, whisper.languages[each]) for each in tried}
    best = max(tried, key=lambda each: priors[each] + max(hypotheses[each].values(), default=-np.inf))
    return whisper.languages[best], hypotheses[best]


def _utterances(sound: np.ndarray, model: str, language: str | None) -> Iterator[Utterance]:
    heard = list[np.ndarray]()
    for start_s, end_s in find_speech(sound):
        whisper = _whisper(model)
        own = sound[max(round((start_s - _MARGIN_S) * HZ), 0) : round((end_s + _MARGIN_S) * HZ)]
        encoded = whisper.encode(own)
        spoken = language if whisper.languages else None
        if whisper.languages and not language:
            # A word or two do not show their language, so each utterance leans to that of the ones before.
            heard.append(whisper.language_log_probabilities(encoded))
            priors = (heard[-1] + np.mean(heard, axis=0)) / 2
            spoken, hypotheses = _choose_language(whisper, encoded, end_s - start_s, priors)
        else:
            hypotheses = whisper.decode(encoded, end_s - start_s, spoken)
        if hypotheses and spoken in ("en", None) and not is_folder(model):  # With a folder, nothing is fetched.
            text = choose_hypothesis(hypotheses)
        else:
            text = max(hypotheses, key=hypotheses.__getitem__, default="")
        yield Utterance(max(start_s - _LATE_S, 0), end_s, text)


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
