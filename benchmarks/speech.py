"""python -m benchmarks.speech OUTPUT...: narrates the takes of output folders, and scores the steps that are found.

Most steps start at a measured event, and are spoken up to half a second from it. The rest start as they are spoken.
It then listens to ten minutes of noise, and times five minutes in which one second in ten is spoken.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from umi_tools.core.episode import by_demonstration
from umi_tools.datasets.outputs.store import load_measured
from umi_tools.ingest.sound import read_sound
from umi_tools.language import speech
from umi_tools.language.narration import annotate_from_speech
from umi_tools.language.timeline import Timeline

from .simulator import voices

_ACTIONS = (
    *("pick up the {}", "put the {} on the table", "move the {} to the left", "turn the {} over"),
    *("place the {} in the box", "hand me the {}", "lift the {} with both hands", "push the {} to the right"),
    *("grab the {}", "slide the {} towards me", "wipe the {} with a cloth", "drop the {} into the basket"),
)
_THINGS = (
    *("red cup", "wooden spoon", "stapler", "white bowl", "keyboard", "bottle", "small plate", "milk carton"),
    *("blue sponge", "screwdriver", "mobile phone", "green apple", "notebook", "coffee mug", "remote control"),
    *("yellow marker", "frying pan", "tape measure", "glass jug", "hammer", "toy dinosaur", "cutting board"),
)
_CLIP = Path(__file__).parents[1] / "data_samples/session/raw_videos/GX010043.MP4"  # Only to carry the sound.
_APART_S = 0.9  # Between one line's end and the next one's start.


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _line(rng: np.random.Generator) -> str:
    return rng.choice(_ACTIONS).format(rng.choice(_THINGS))


def _script(timeline: Timeline, voice: str, rng: np.random.Generator) -> list[tuple[float, float, str]]:
    """Each step's true start, when it is spoken, and its words."""
    distances = np.abs(timeline.times[:, None] - timeline.events)
    lone_times = timeline.times[distances.min(1) > 1]
    steps = []
    free_s = 0.0
    while True:
        text = _line(rng)
        starts = [each[each >= free_s + 0.5 * bool(steps)] for each in (timeline.events, lone_times)]
        is_lone = len(starts[1]) and starts[1][0] < free_s + 2 and rng.random() < 0.5
        if not len(starts[bool(is_lone)]):
            return steps
        start_s = starts[bool(is_lone)][0]
        # A line is about the event that it is nearest to. Nobody could tell which, if it fell midway between two.
        room_s = min(0.5, 0.4 * np.sort(np.r_[np.abs(timeline.events - start_s), 9])[1])
        said_s = max(start_s + (0 if is_lone else rng.uniform(-room_s, room_s)), 0)
        steps.append((start_s, said_s, text))
        free_s = said_s + len(voices.speak(text, voice)) / voices.HZ + _APART_S


def _heard(sound: np.ndarray, model: str) -> list[speech.Utterance]:
    with tempfile.TemporaryDirectory() as folder:
        return speech.transcribe(read_sound(voices.dub(_CLIP, sound, Path(folder, "a.mp4")), speech.HZ), model)


def _score_steps(timelines: list[Timeline], args: argparse.Namespace, rng: np.random.Generator) -> None:
    results = []
    while len(results) < args.steps:
        timeline = timelines[rng.integers(len(timelines))]
        voice, kind = rng.choice(args.voices), rng.choice(args.noises)
        script = _script(timeline, voice, rng)
        lines = [(said_s, text) for _, said_s, text in script]
        said = _heard(voices.narration(lines, timeline.times[-1] + 4, voice, kind, args.snr, rng), args.model)
        captions = annotate_from_speech(said, timeline, "speech:benchmark").captions
        starts = np.array([timeline.times[timeline.frames[:, 0] == each.first_frame][0] for each in captions] + [1e9])
        for start_s, _, text in script:
            nearest = int(np.abs(starts - start_s).argmin())
            found = captions[nearest].text if captions else ""
            results.append((_plain(found) == _plain(text), abs(starts[nearest] - start_s) <= 0.3))
            if not all(results[-1]):
                print(f"  {voice}, {kind}: `{text}` at {start_s:.2f} s is `{found}` at {starts[nearest]:.2f} s")
    words, starts = np.array(results).T
    print(
        f"{len(words)} steps: words {words.mean():.1%}, starts {starts.mean():.1%}, both {(words & starts).mean():.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", nargs="+", type=Path)
    parser.add_argument("--model", default="openai/whisper-small")
    parser.add_argument("--voices", nargs="+", choices=voices.VOICES, default=["bryce"])
    parser.add_argument("--noises", nargs="+", choices=voices.NOISES, default=voices.NOISES[-2:])
    parser.add_argument("--snr", type=float, default=15, help="dB")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--only-steps", action="store_true")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    takes = [take for each in args.outputs for take in by_demonstration(load_measured(each).episodes).values()]
    _score_steps([Timeline.of(take) for take in takes if take[0].has_rows], args, rng)
    if args.only_steps:
        return

    noises = [voices.noise(kind, 600 / len(args.noises), rng) for kind in args.noises]
    said = _heard((0.1 * np.concatenate(noises)).clip(-1, 1).astype(np.float32), args.model)
    print(f"Ten minutes of noise: {sum(len(each.text.split()) for each in said)} words")

    lines, start_s = [], 1.0
    while start_s < 295:
        lines.append((start_s, _line(rng)))
        start_s += 10 * len(voices.speak(lines[-1][1], args.voices[0])) / voices.HZ
    sound = voices.narration(lines, 300, args.voices[0], args.noises[0], args.snr, rng)
    before_s = time.process_time()
    speech.transcribe(sound, args.model)
    print(f"One second in ten spoken: {(time.process_time() - before_s) / 300:.2f} times the length, in CPU time")


if __name__ == "__main__":
    main()
