"""What the operator says becomes steps."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulator import voices
from umi_tools import load_episodes
from umi_tools.datasets.curation.decisions import Step, add_step
from umi_tools.language import speech
from umi_tools.language.fluency import choose_hypothesis
from umi_tools.language.narration import annotate_from_speech, snap
from umi_tools.language.speech import Utterance
from umi_tools.language.timeline import Timeline

from . import sample
from .sample import codes, told, umi

MODEL = "openai/whisper-tiny"
TIMES = np.arange(1800) / 30
ONE = Timeline(TIMES, np.arange(1800)[:, None], np.array([[0, TIMES[-1]]]), np.array([0, 3.0, 8.0]), False)


def said(*lines):
    return [Utterance(start_s, start_s + 1, text) for start_s, text in lines]


def test_narration_becomes_steps_at_the_grasp_and_a_scratched_take_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(voices, "VARIETY", 0)
    truth = sample.truth(sample.DEMO)
    closed = truth["width_m"] < truth["width_m"].min() + 0.2 * np.ptp(truth["width_m"])
    grasp = int(closed.argmax())
    scripts = {
        sample.DEMO: [(0.2, "pick up the block"), (grasp / 30 + 0.45, "put it on the table")],
        sample.OTHER_DEMO: [(0.2, "pick up the block"), (3.0, "scratch that")],
    }
    for clip, lines in scripts.items():
        count = len(sample.truth(clip)["width_m"])
        sound = voices.narration(lines, count / 30, "ljspeech", "fan", 25, np.random.default_rng(0))
        sample.add_imu(clip, voices.dub(clip, sound, tmp_path / "session" / clip.name), count, None)
    output = tmp_path / "out"
    umi("process", tmp_path / "session", "-o", output, "--robot", "none")
    (tmp_path / "session").rename(tmp_path / "moved")
    (tmp_path / "empty").mkdir()
    assert "--footage" in umi("annotate", output, "--speech", MODEL, "--footage", tmp_path / "empty", status=1).stderr

    report = told("annotate", output, "--speech", MODEL, "--footage", tmp_path / "moved")
    assert codes(report["findings"]) == {"scratched"}
    (episode,) = load_episodes(output / "dataset.zarr.zip")
    assert episode.tasks == ("pick up the block, put it on the table",)
    assert [step.first_frame for step in episode.captions] == pytest.approx([0, grasp], abs=3)
    assert {step.by for step in episode.captions} == {f"speech:{MODEL}"}
    add_step(output, Step(sample.Output(output).entry(sample.OTHER_DEMO.name)["id"], "accept"))
    assert told("export", output, "-o", tmp_path / "both")["episodes"] == 2


def test_of_hypotheses_that_sound_alike_the_usual_one_is_chosen_but_a_clear_one_stands():
    assert choose_hypothesis({"Grab the red cop.": -1.0, "Grab the red cup.": -2.0}) == "Grab the red cup."
    assert choose_hypothesis({"Grab the red cop.": -1.0, "Grab the red cup.": -6.0}) == "Grab the red cop."


def test_speech_whose_sound_suggests_another_language_keeps_its_words(monkeypatch):
    monkeypatch.setattr(voices, "VARIETY", 0)

    def welsh(whisper, encoded):
        return np.log([{"cy": 0.85, "en": 0.14}.get(name, 1e-4) for name in whisper.languages])

    monkeypatch.setattr(speech.Whisper, "language_log_probabilities", welsh)
    sound = voices.narration([(0.2, "put it on the table")], 3, "ljspeech", "fan", 25, np.random.default_rng(0))
    assert [each.text for each in speech.transcribe(sound, MODEL)] == ["Put it on the table."]


def test_silence_and_noise_give_no_words():
    rng = np.random.default_rng(0)
    sound = np.concatenate([np.zeros(voices.HZ), *(0.1 * voices.noise(kind, 5, rng) for kind in voices.NOISES)])
    assert not any(each.text for each in speech.transcribe(sound.astype(np.float32), MODEL))


def test_starts_snap_to_near_events_and_never_share_one():
    assert snap(np.array([2.6, 3.2, 5.0, 8.5]), ONE.events).tolist() == [2.6, 3.0, 5.0, 8.0]


def test_a_task_a_filler_and_unclear_speech_are_no_steps():
    lines = (
        (0, "The task is to set the table."),
        (2.8, "Scratch that surface."),
        (5, "Okay."),
        (8.2, ""),
        (20, "Nimm die Tasse!"),
    )
    found = annotate_from_speech(said(*lines), ONE, "speech:m")
    assert found.task == "set the table" and not found.findings
    assert [(each.first_frame, each.last_frame, each.text) for each in found.captions] == [
        (90, 239, "scratch that surface"),
        (600, 1799, "nimm die Tasse"),
    ]


def test_in_a_long_recording_words_stay_with_their_own_actions():
    spans = np.array([[0, 3], [3, 6], [10, 13], [13, 16], [16, 40], [40, 60]]) - [0, 1 / 30]
    rows = (TIMES < 6) | (TIMES >= 10)
    long = replace(
        ONE, times=TIMES[rows], frames=ONE.frames[rows], spans=spans, events=spans[:, 0], is_many_actions=True
    )
    found = annotate_from_speech(
        said((0.1, "Wipe it."), (10.2, "Stack them."), (15, "Oops, scratch that."), (16.3, "Sort.")), long, "speech:m"
    )
    assert [(each.first_frame, each.last_frame) for each in found.captions] == [(0, 179), (300, 449), (480, 1199)]
    assert [(each.start_s, round(each.end_s)) for each in found.findings] == [(10, 16)]
