"""Tables, sounds and images reach every format on the episode's clock."""

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from umi_tools import export, load_episodes
from umi_tools.ingest.sensors.folder import read_sensors
from umi_tools.ingest.sound import read_sound

from . import rigs, sample
from .rigs import AHEAD_S
from .sample import DEMO, OTHER_DEMO, codes, told, truth

CLIPS = [truth(DEMO), truth(OTHER_DEMO)]
START_S = CLIPS[0]["time_s"][0] - 3
END_S = CLIPS[1]["time_s"][-1] + 1
GAP_S = CLIPS[0]["time_s"][[60, 90]]
NOTES = f"""
task: move the block
streams:
  fast: {{window: true, unit: V}}
  Touch: {{clock: skin}}
  gel: {{clock: pad, starts: {{{DEMO.name}: 100}}}}
  warmth: {{clock: wall}}
"""


def _write_streams(folder):
    rng = np.random.default_rng(0)
    t, T = rigs.true_path(CLIPS)
    rigs.write_table(folder / "tracker0.csv", t + AHEAD_S, **rigs.tracker_columns(T, rng))
    t = np.arange(START_S, END_S, 0.001)
    rigs.write_table(folder / "fast.csv", t + AHEAD_S, true_s=t)
    t = t[::10]
    logged = t[(t < GAP_S[0]) | (t > GAP_S[1])]
    rigs.write_table(folder / "force.csv", logged + AHEAD_S, **{"fz (N)": logged})
    width = np.interp(t, *(np.concatenate([clip[key] for clip in CLIPS]) for key in ("time_s", "width_m")))
    rigs.write_table(
        folder / "touch.csv", t + 77, left=4 * (width < 0.0505) + rng.normal(0, 0.2, len(t)), true_s=1e-3 * t
    )
    rigs.write_table(folder / "warmth.csv", t, celsius=20 + rng.normal(0, 0.01, len(t)).cumsum())
    heard = rng.normal(0, 0.002, round((END_S - START_S) * 16000))
    for path, clip in zip((DEMO, OTHER_DEMO), CLIPS, strict=True):
        sound = read_sound(path, 16000)
        heard[round((clip["time_s"][0] - START_S) * 16000) :][: len(sound)] += sound
    soundfile.write(folder / "contact.wav", np.c_[heard, np.linspace(0, 0.9, len(heard))], 16000, "FLOAT")
    (folder / "gel").mkdir()
    for step in range(75):
        cv2.imwrite(str(folder / f"gel/{100 + step / 10:.3f}.png"), np.full((6, 8, 3), [0, 9, step], np.uint8))


@pytest.fixture(scope="module")
def sensed(processed, tmp_path_factory):
    session, output = rigs.with_cache(processed, tmp_path_factory.mktemp("sensed"))
    _write_streams(session / "streams")
    (session / "session.yaml").write_text(NOTES)
    (session / "tactile.csv").write_text("t,a\n0,1\n")
    found = sample.process(session, output, "--robot", "none", "--set", "streams.sound_hz=16000")
    found.session = session
    return found


def test_a_tracker_on_a_mapped_gripper_is_in_the_table_tags_world(sensed):
    assert sensed.entry(OTHER_DEMO.name)["world"] == "table_tag"
    assert sensed.errors(OTHER_DEMO.name, OTHER_DEMO).worst_mm < 3
    assert sensed.summary["trackers"]["tracker0"]["sigma_ms"] < 2


def test_each_stream_is_aligned_in_its_own_way_and_says_how(sensed):
    for path, clip in zip((DEMO, OTHER_DEMO), CLIPS, strict=True):
        true_s = clip["time_s"][sensed.column(path.name, "camera0_frame")]
        known = ~sensed.column(path.name, "force_missing")
        assert sensed.column(path.name, "force")[known, 0] == pytest.approx(true_s[known], abs=0.002)
        assert sensed.column(path.name, "fast")[..., 0] == pytest.approx(
            true_s[:, None] + np.arange(-33, 1) / 1e3, abs=0.002
        )
        assert 1e3 * sensed.column(path.name, "touch")[:, 1] == pytest.approx(true_s, abs=0.04)
        ramp = sensed.column(path.name, "contact")[:, -1, 1]
        assert START_S + ramp / 0.9 * (END_S - START_S) == pytest.approx(true_s, abs=0.002)
    aligned = sensed.entry(DEMO.name)["aligned"]
    ways = {"force": "tracker", "fast": "tracker", "touch": "contact", "contact": "sound", "gel": "session.yaml"}
    assert {name: each["by"] for name, each in aligned.items()} == ways
    assert sensed.column(DEMO.name, "gel")[[0, 30, 60], 0, 0].tolist() == [[0, 9, 0], [10, 9, 0], [20, 9, 0]]
    own, heard = (sensed.column(DEMO.name, name)[..., 0] for name in ("camera0_sound", "contact"))
    assert np.corrcoef(own.std(1), heard.std(1))[0, 1] > 0.95


def test_a_gap_is_marked_and_what_is_not_used_is_named(sensed):
    missing = np.flatnonzero(sensed.column(DEMO.name, "force_missing"))
    assert missing[[0, -1]] == pytest.approx([60, 90], abs=1) and not sensed.column(DEMO.name, "force")[missing].any()
    gap = sensed.findings(DEMO.name)["stream_gap"]
    assert (gap["source"], gap["start_s"]) == ("streams/force.csv", pytest.approx(2, abs=0.05))
    assert sensed.column(OTHER_DEMO.name, "gel_missing").all()
    assert sensed.findings()["stream_unaligned"]["source"] == "streams/warmth.csv"
    assert sensed.findings()["unused"]["source"] == "tactile.csv"


@pytest.mark.parametrize("format", ["lerobot", "lerobot21", "rlds", "aloha", "robomimic", "mcap"])
def test_they_come_through_every_format_with_their_units(sensed, tmp_path, format):
    before = next(load_episodes(sensed.folder, images=False)).rows(0, 30)
    path = export(before, tmp_path, format, images=False)["dataset"]
    assert told("check", path)["passed"]
    after = next(load_episodes(path))
    assert (after.units["force"], after.units["fast"]) == ("N", "V")
    for name, values in before.streams.items():
        assert np.array_equal(after.streams[name], values), name
    if format == "lerobot":
        assert {"observation.force", "observation.contact", "force_missing"} < {
            *pq.read_table(tmp_path / "data").column_names
        }


def test_a_window_grows_with_the_rows_so_that_no_sample_is_lost(sensed, tmp_path):
    export(sensed.folder, tmp_path, "lerobot", fps=10, images=False)
    fast = next(load_episodes(tmp_path)).streams["fast"][1:, :, 0]
    assert fast.shape[1] == 102 and np.abs(np.diff(fast.ravel())).max() < 0.0025


def test_inspect_lists_them(sensed):
    found = told("inspect", sensed.session)
    kinds = {each["name"]: each["kind"] for each in found["streams"]}
    assert [kinds[name] for name in ("force", "contact", "gel", "tracker0")] == ["table", "sound", "images", "tracker"]
    assert {"unused", "stream_gap"} <= codes(found["findings"])


CLEAN = "t,fx (N),fy (N)\n" + "".join(f"{10 + row / 100:.2f},{row}.5,-1.25\n" for row in range(50))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-16"),
        ("Force, Monday\n\n" + CLEAN.replace("t,fx", "Time [s], FX").replace("\n10.20", "\n,,\n\n10.20")).encode(
            "utf-8-sig"
        ),
        (CLEAN.replace(",", "\t") + "10.5").encode(),
        CLEAN.replace("\n", ",ok\n").replace("\n10.30", "\nt,fx (N),fy (N),ok\n10.30").encode(),
        CLEAN.replace("t,fx (N),fy (N)\n", "t,fx,fy,spare\n[s],[N],[N],\n").replace("5\n", "5,\n").encode(),
        CLEAN.replace("\n10.", "\n1970-01-01T00:00:10.").encode(),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_readings(tmp_path, saved):
    (tmp_path / "Streams").mkdir()
    (tmp_path / "Streams/Force.CSV").write_bytes(saved)
    (force,) = read_sensors(tmp_path).streams
    assert (force.name, force.names, force.unit) == ("force", ["fx", "fy"], "N")
    assert force.times == pytest.approx(10 + np.arange(50) / 100)
    assert force.values.tolist() == [[row + 0.5, -1.25] for row in range(50)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("t,f\n" + "".join(f"{row},1\n" for row in range(50)), "seconds or milliseconds"),
        (CLEAN.replace("40.5", "oops"), "oops"),
        (CLEAN + "0.01,1,1\n0.02,1,1\n" * 200, "goes back"),
        ("a,b\n1,2\n", "called t"),
        ("t,f\n", "rows"),
    ],
)
def test_a_table_that_is_ambiguous_or_spoilt_is_refused_alone(tmp_path, text, said):
    (tmp_path / "streams").mkdir()
    (tmp_path / "streams/force.csv").write_text(text)
    found = read_sensors(tmp_path)
    assert not found.streams and said in found.findings[0].message
