"""Synthetic narration and workshop noise, as a clip's sound track. It needs piper-tts, and fetches its voices."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from huggingface_hub import hf_hub_download
from scipy.signal import butter, fftconvolve, lfilter, resample_poly, sosfilt

HZ = 16_000
VOICES = {
    "ljspeech": "en_US-ljspeech-medium",
    "john": "en_US-john-medium",
    "cori": "en_GB-cori-high",
    "kristin": "en_US-kristin-medium",
    "norman": "en_US-norman-medium",
    "bryce": "en_US-bryce-medium",
}
NOISES = "fan", "knocks", "drill", "grinder", "clatter", "alarm", "saw", "tap", "compressor", "vacuum", "ratchet"
_SPEECH_RMS = 0.08
_LEAD = HZ // 10
VARIETY: float | None = None  # Piper's own, which it does not seed. With 0, a line is the same every time.


@cache
def _voice(name: str) -> Any:
    from piper import PiperVoice

    locale, speaker, quality = VOICES[name].split("-")
    file = f"en/{locale}/{speaker}/{quality}/{VOICES[name]}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{file}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", file))


@cache
def speak(text: str, voice: str) -> np.ndarray:
    """It starts a tenth of a second before its first loud sound, since an h or a p is soft."""
    from piper import SynthesisConfig

    chunks = list(
        _voice(voice).synthesize(f"{text.capitalize()}.", SynthesisConfig(noise_scale=VARIETY, noise_w_scale=VARIETY))
    )
    sound = resample_poly(np.concatenate([each.audio_float_array for each in chunks]), HZ, chunks[0].sample_rate)
    loud = np.flatnonzero(np.abs(sound) > 0.02 * np.abs(sound).max())
    return np.pad(sound, _LEAD)[loud[0] : loud[-1] + 2 * _LEAD] * _SPEECH_RMS / sound[loud[0] : loud[-1]].std()


def _rings(count: int, rng: np.random.Generator, rate: float, hz: tuple[float, float], decay_s: float) -> np.ndarray:
    sound = np.zeros(count + HZ)
    t = np.arange(HZ) / HZ
    for at in rng.integers(0, count, 1 + int(rate * count / HZ)):
        partials = np.sin(2 * np.pi * rng.uniform(*hz, (4, 1)) * t).sum(0) + rng.normal(size=HZ) * np.exp(-t / 0.01)
        sound[at : at + HZ] += rng.uniform(0.2, 1) * partials * np.exp(-t / decay_s)
    return sound[:count]


def _motor(count: int, rng: np.random.Generator, hz: float) -> np.ndarray:
    """It runs in bursts, and its pitch wanders as a voice's does."""
    knots = np.arange(0, count + HZ, HZ)
    pitch = np.interp(np.arange(count), knots, hz * rng.uniform(0.7, 1.3, len(knots)))
    running = np.interp(np.arange(count), knots, rng.random(len(knots)) < 0.6)
    phase = 2 * np.pi * np.cumsum(pitch) / HZ
    return running * sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))


def _band(count: int, rng: np.random.Generator, low_hz: float, high_hz: float) -> np.ndarray:
    return sosfilt(butter(2, (low_hz, high_hz), "band", fs=HZ, output="sos"), rng.normal(size=count))


def noise(kind: str, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """With an RMS of 1."""
    count = round(seconds * HZ)
    t = np.arange(count) / HZ
    hiss = lfilter([1], [1, -0.95], rng.normal(size=count))
    sound = {
        "fan": lambda: hiss + np.sin(2 * np.pi * 100 * t),
        "knocks": lambda: _rings(count, rng, 1.5, (100, 900), 0.04),
        "drill": lambda: _motor(count, rng, 190),
        "grinder": lambda: _motor(count, rng, 620) * (1 + sosfilt(butter(2, 2000, "high", fs=HZ, output="sos"), hiss)),
        "clatter": lambda: _rings(count, rng, 4, (900, 5000), 0.12),
        "alarm": lambda: np.sign(np.sin(2 * np.pi * 880 * t)) * (t % 1.3 < 0.4),
        "saw": lambda: _band(count, rng, 1200, 4000) * np.abs(np.sin(2 * np.pi * 1.1 * t)),
        "tap": lambda: _band(count, rng, 400, 7000),
        "compressor": lambda: _band(count, rng, 60, 1000) * (1 + np.sign(np.sin(2 * np.pi * 24 * t))),
        "vacuum": lambda: _band(count, rng, 150, 3000) + 0.4 * np.sin(2 * np.pi * 1150 * t + 20 * np.sin(t)),
        "ratchet": lambda: _rings(count, rng, 14, (1500, 6000), 0.008),
    }[kind]()
    sound = sound / max(sound.std(), 1e-9) + 0.2 * hiss / hiss.std()
    return sound / sound.std()


def narration(
    lines: Sequence[tuple[float, str]], seconds: float, voice: str, kind: str, snr_db: float, rng: np.random.Generator
) -> np.ndarray:
    """Each line is spoken from its time on, in a small room."""
    sound = np.zeros(round(seconds * HZ))
    for start_s, text in lines:
        place = sound[round(start_s * HZ) :][: len(spoken := speak(text, voice))]
        place += spoken[: len(place)]
    echo = np.r_[1, 0.012 * rng.normal(size=HZ // 4) * np.exp(-np.arange(HZ // 4) / (0.05 * HZ))]
    heard = fftconvolve(sound, echo)[: len(sound)] + _SPEECH_RMS * 10 ** (-snr_db / 20) * noise(kind, seconds, rng)
    return heard.clip(-1, 1).astype(np.float32)


def dub(clip: Path, sound: np.ndarray, path: Path) -> Path:
    """A copy of a clip's pictures with this sound, as AAC."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(clip)) as source, av.open(str(path), "w", format="mp4") as copy:
        video = copy.add_stream_from_template(source.streams.video[0])
        audio = copy.add_stream("aac", rate=HZ, layout="mono")
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = video
                copy.mux(packet)
        frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        frame.sample_rate, frame.pts = HZ, 0
        copy.mux([*audio.encode(frame), *audio.encode()])
    return path
