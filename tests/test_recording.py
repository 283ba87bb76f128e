"""Telling a frozen image from a camera that hardly moves."""

import numpy as np
import pytest

from umi_tools.core.imu import Imu
from umi_tools.ingest.frame_faults import faults

SETTLING = 0.2 * 0.8 ** np.arange(15)  # How an encoder treats a repeated image.


@pytest.mark.parametrize(
    ("changes", "after", "turning", "tremor", "frozen"),
    [
        pytest.param(SETTLING, 1.0, 0.3, 0.02, True, id="while turning"),
        pytest.param(SETTLING, 9.0, 0.0, 0.02, True, id="while moving straight"),
        pytest.param(SETTLING[:4], 9.0, 0.3, 0.02, True, id="too brief to settle"),
        pytest.param(SETTLING, 1.0, 0.0, 0.02, False, id="held still"),
        pytest.param(SETTLING, 9.0, 0.0, 0.0, False, id="on a tripod as the light changes"),
        pytest.param(np.full(15, 0.2), 1.0, 0.3, 0.02, False, id="turning before a plain wall"),
    ],
)
def test_a_freeze_takes_two_signs(changes, after, turning, tremor, frozen):
    change, t = np.r_[np.nan, np.ones(29), changes, after, np.ones(30)], np.arange(0, 3, 0.005)
    readings = np.random.default_rng(0).normal(0.004, 0.002, (len(t), 6))
    readings[:, 0] += turning * (t > 0.5) + tremor * np.sin(25 * t)
    found = faults(np.arange(len(change)) / 30, change, np.zeros(len(change), bool), Imu(t, readings))
    assert np.flatnonzero(found.unusable).tolist() == list(range(30, 30 + len(changes))) * frozen
    assert [finding.code for finding in found.findings] == ["frozen_frames"] * frozen
