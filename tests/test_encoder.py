"""An encoder's log against tags whose true width is known."""

from dataclasses import replace

import numpy as np
import pytest

from umi_tools.core.findings import UmiError
from umi_tools.core.tracks import WidthTrack
from umi_tools.gripper.encoder_fusion import fuse
from umi_tools.ingest.encoder.log import read_log

FRAMES = np.arange(420) / 59.94
STARTS = np.cumsum(np.random.default_rng(0).uniform(60, 200, 8))
PACES = np.random.default_rng(1).uniform(0.95, 1.05, 8)  # Takes are much alike.
HIDDEN = (FRAMES > 1.6) & (FRAMES < 3)  # Across the grasp.


def true_width(t):
    """The first take opens and shuts; the rest grasp one object."""
    take = (np.searchsorted(STARTS, t, "right") - 1).clip(0)
    t = (t - STARTS[take]) * PACES[take]
    grasp = 0.03 * (np.tanh(8 * (t - 2.2)) - np.tanh(8 * (t - 5))) / 2
    return 0.08 - np.where(take == 0, 0.04 * (1 - np.cos(np.pi * t.clip(0, 6))), grasp)


def log_text(restart_s=np.inf, slip_s=np.inf, gearing=1, until_s=np.inf):
    t = np.concatenate([start + np.arange(-3, 10, 0.005) for start in STARTS])
    t, rng = t[t < until_s], np.random.default_rng(2)
    turns = 0.02 - gearing * np.arcsin(true_width(t) / 0.11) / (2 * np.pi) + 0.01 * (t > slip_s)
    counts = np.round(4096 * turns + rng.normal(0, 0.5, len(t))).astype(int) % 4096
    t_us = np.round((t - np.where(t > restart_s, restart_s, 0)) * (1 + 40e-6) * 1e6).astype(int)
    return "t_us,counts\n" + "".join(f"{a},{b}\n" for a, b in zip(t_us, counts, strict=True))


def tags(hidden=(3, 6), unseen=()):
    rng, tracks = np.random.default_rng(3), []
    for take, start in enumerate(STARTS):
        gone = HIDDEN * (take in hidden) | (take in unseen)
        width = np.where(gone, np.nan, true_width(start + FRAMES) + rng.normal(0, 5e-5, len(FRAMES)))
        tracks.append(WidthTrack(FRAMES, width, 2 * ~gone, np.zeros(len(FRAMES), bool)))
    return tracks


def fused(tmp_path, text, tracks=None, starts=None):
    (tmp_path / "log.csv").write_text(text)
    stamped = np.floor((STARTS + 1.7e9) * 59.94) / 59.94
    return fuse(read_log(tmp_path / "log.csv"), tracks or tags(), stamped if starts is None else starts)


def worst_mm(track, take):
    return 1e3 * np.abs(track.width - true_width(STARTS[take] + FRAMES)).max()


@pytest.mark.parametrize("how", [{}, {"restart_s": STARTS[4] - 20}, {"restart_s": STARTS[4] - 20, "gearing": 20}])
def test_width_survives_covered_tags_with_drift_restarts_and_many_turns(tmp_path, how):
    fusion = fused(tmp_path, log_text(**how))
    assert max(worst_mm(track, take) for take, track in enumerate(fusion.tracks)) < 0.5
    assert not fusion.unplaced and not any(track.findings for track in fusion.tracks)


def test_a_slip_between_takes_is_found_and_allowed_for(tmp_path):
    tracks = fused(tmp_path, log_text(slip_s=STARTS[3] - 10)).tracks
    assert [take for take, track in enumerate(tracks) if track.findings] == [3]
    assert tracks[3].findings[0].code == "encoder_slip" and worst_mm(tracks[3], 3) < 0.5


def test_a_slip_while_the_tags_are_hidden_gives_no_width(tmp_path):
    track = fused(tmp_path, log_text(slip_s=STARTS[3] + 2.5)).tracks[3]
    assert "encoder_slip" in {finding.code for finding in track.findings} and np.isnan(track.width[HIDDEN]).all()


def test_takes_after_the_log_ends_are_named_and_not_filled(tmp_path):
    fusion = fused(tmp_path, log_text(until_s=STARTS[6] - 5))
    assert fusion.unplaced == [6, 7] and np.isnan(fusion.tracks[6].width[HIDDEN]).all()


def test_the_log_of_other_movements_is_refused(tmp_path):
    wobbling = [replace(track, width=0.04 + 0.03 * np.sin(FRAMES**2)) for track in tags()]
    with pytest.raises(UmiError, match="not used"):
        fused(tmp_path, log_text(), wobbling)


def test_button_marks_come_out_in_the_clips_time(tmp_path):
    marked = log_text() + f"#mark,{(STARTS[2] + 3.5) * (1 + 40e-6) * 1e6:.0f}\n"
    assert fused(tmp_path, marked).tracks[2].marks_s == pytest.approx([3.5], abs=0.003)


ROWS = [(123456789, 4090), (123461789, 3), (123466790, 1200)]


@pytest.mark.parametrize(
    ("top", "row", "encoding"),
    [
        ("\ufeffT_US;Counts\r\n", "{0};{1}\r\n", "utf-8"),
        ("Pince n° 0,,\n,,\nt_us,counts,\n", "{0},{1},\n,,\n", "cp1252"),
        ("t_us\tcounts\n", "{0}\t{1}\n", "utf-16"),
        ('"counts","note","t_us"\n', '"{1:,}","","{0:,}"\n', "utf-8"),
        ("t_us, counts\n", "{0:.1f}, {1:.2f}\n", "utf-8"),
        ("t_us,counts\n", "{0:.8E},{1}\n", "utf-8"),
    ],
)
def test_a_log_that_went_through_a_spreadsheet(tmp_path, top, row, encoding):
    (tmp_path / "log.csv").write_bytes((top + "".join(row.format(*values) for values in ROWS)).encode(encoding))
    (run,) = read_log(tmp_path / "log.csv").runs
    assert (1e6 * run.times).round().tolist() == [t for t, _ in ROWS] and (4096 * run.turns).tolist() == [
        4090,
        4099,
        5296,
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "no header"),
        ("t_us,counts\n", "no samples"),
        ("t_us,counts\n1.23E+08,5\n", "Line 2 has 1.23E"),
        ("t_us,counts\n" + "".join(f"{t},5\n" for t in range(99, 0, -1)), "sorted"),
        ("#start,2\nt_us,counts\n1,1\n2,2\n", "Upgrade"),
    ],
)
def test_a_spoilt_log_gets_its_cause(tmp_path, text, says):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(UmiError, match=says):
        read_log(tmp_path / "log.csv")
