"""What is said in a sound track, and when. Whisper makes words of noise, so a detector finds the speech first."""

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
# Whisper is trained on 30 s, and costs that for a word. It is given less: the speech and some silence after it.
_SHORTEST_WINDOW_S = 10
_SILENCE_S = 3
_POSITIONS_A_SECOND = 50
_MOST_TOKENS_A_SECOND = 12
_LEAST_LOG_CHANCE = -1.0  # Of a token, on average. It is Whisper's own threshold for a failed decoding.
_LOUDNESS = 0.9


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

    def encode(self, sound: np.ndarray) -> Any:
        import torch

        seconds = min(max(int(len(sound) / HZ) + 1 + _SILENCE_S, _SHORTEST_WINDOW_S), 30)
        encoder = self._network.model.encoder
        encoder.config.max_source_positions = seconds * _POSITIONS_A_SECOND
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(self._positions[: seconds * _POSITIONS_A_SECOND])
        features = self._processor.feature_extractor(
            sound * (_LOUDNESS / np.abs(sound).max()), sampling_rate=HZ, max_length=seconds * HZ, return_tensors="pt"
        )
        return encoder(features.input_features)

    def _step(self, encoded: Any, tokens: list[int], past: Any = None) -> tuple[Any, Any]:
        import torch

        found = self._network(encoder_outputs=encoded, decoder_input_ids=torch.tensor([tokens]), past_key_values=past)
        return found.logits[0, -1], found.past_key_values

    def decode(self, encoded: Any, seconds: float, leaning: np.ndarray) -> tuple[str, np.ndarray]:
        """The likeliest words, or none if it is unsure, and each language's log chance, which `leaning` adds to."""
        rules = self._rules
        ids = list(self.languages.values())
        logits, past = self._step(encoded, [rules.decoder_start_token_id])
        chances = logits[ids].log_softmax(0).numpy()
        prompt = [ids[np.argmax(chances + leaning)], rules.task_to_id["transcribe"]] if ids else []
        end = self._processor.tokenizer.eos_token_id
        tokens = list[int]()
        log_chance = 0.0
        while tokens[-1:] != [end]:
            if len(tokens) > _MOST_TOKENS_A_SECOND * (seconds + 1):  # It repeats itself.
                return "", chances
            logits, past = self._step(encoded, tokens[-1:] or [*prompt, rules.no_timestamps_token_id], past)
            logits[[*rules.suppress_tokens, *(() if tokens else rules.begin_suppress_tokens)]] = -np.inf
            best, token = logits[: end + 1].log_softmax(0).max(0)
            tokens.append(int(token))
            log_chance += float(best)
        is_sure = log_chance / len(tokens) >= _LEAST_LOG_CHANCE
        return self._processor.tokenizer.decode(tokens[:-1]).strip() if is_sure else "", chances


_whisper = cache(Whisper)


def _utterances(sound: np.ndarray, model: str, language: str | None) -> Iterator[Utterance]:
    heard = list[np.ndarray]()
    for start_s, end_s in find_speech(sound):
        whisper = _whisper(model)
        # A word or two do not show their language, so each utterance leans to that of the ones before.
        leaning = np.mean(heard, axis=0) if heard else np.zeros(len(whisper.languages))
        if language:
            leaning = np.array([0 if name == language else -np.inf for name in whisper.languages])
        own = sound[max(round((start_s - _MARGIN_S) * HZ), 0) : round((end_s + _MARGIN_S) * HZ)]
        text, chances = whisper.decode(whisper.encode(own), end_s - start_s, leaning)
        heard += [chances] if text else []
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
