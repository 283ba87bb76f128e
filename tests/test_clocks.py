"""Two cameras' clocks, in sessions whose true times are known."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from umi_tools.align.clocks import synchronise
from umi_tools.align.sound import HZ
from umi_tools.ingest.telemetry.timecode import since_midnight, start_time

FPS = 60000 / 1001


class Session:
    """The first camera keeps true time. Both round their starts down to a frame."""

    def __init__(self, ahead_s, drift=0.0, takes=8, apart_s=600, lengths=(4, 9), silent=(), missed=(), seed=0):
        rng = np.random.default_rng(seed)
        self.takes = 1e9 + np.cumsum(rng.uniform(0.7, 1.3, takes) * apart_s)
        self.lengths, self.silent, self.rate = rng.uniform(*lengths, takes), silent, 1 + drift
        self.filmed = [list(range(takes)), [take for take in range(takes) if take not in missed]]
        self.starts = [self.takes[which] + rng.uniform(0, 0.8, len(which)) for which in self.filmed]
        stamped = self.starts[0], self.starts[1] + ahead_s + drift * (self.starts[1] - 1e9)
        self.spans = [
            np.floor(t * FPS)[:, None] / FPS + np.outer(self.lengths[w], [0, 1])
            for t, w in zip(stamped, self.filmed, strict=True)
        ]

    def ear(self, camera):
        @cache
        def listen(clip):
            take = self.filmed[camera][clip]
            room = lfilter([1], [1, -0.8], np.random.default_rng(take).normal(size=int((self.lengths[take] + 1) * HZ)))
            t = (
                self.starts[camera][clip]
                - self.takes[take]
                + np.arange(self.lengths[take] * HZ) / HZ / self.rate**camera
            )
            own = 2 * np.random.default_rng([camera, take, 1]).normal(size=len(t)) + 20 * np.sin(2 * np.pi * 100 * t)
            return (own + np.interp(t * HZ, np.arange(len(room)), room) * (take not in self.silent)).astype(np.float32)

        return listen

    def synchronised(self, ears=None):
        return synchronise(*self.spans, ears or (self.ear(0), self.ear(1)))

    def errors(self, sync):
        """For each take that was paired, the worse of the errors at its start and its end, and the stated sigma."""
        assert [link.first for link in sync.links] == self.filmed[1]
        found = {}
        for link in sync.links:
            t = np.array([0, self.lengths[link.first]])
            true = (self.starts[0][link.first] + t - self.starts[1][link.second]) * self.rate
            found[link.first] = np.abs(link.clock(t) - true).max(), link.clock.sigma_s
        return found


@pytest.mark.parametrize("ahead_s", [0, 52.2, -437, 86400 * 400])
def test_sound_aligns_clocks_that_are_far_apart_and_drift_by_40_ppm(ahead_s):
    session = Session(ahead_s, drift=40e-6)
    sync = session.synchronised()
    assert max(error for error, _ in session.errors(sync).values()) < 0.001
    assert sync.drift == pytest.approx(40e-6, abs=5e-6)


def test_drift_within_one_long_take():
    session = Session(3, drift=40e-6, takes=1, lengths=(300, 301))
    assert session.errors(session.synchronised())[0][0] < 0.001


def test_evenly_spaced_takes_are_not_paired_one_off():
    session = Session(20, apart_s=20, lengths=(6, 6.01), missed=(0,))
    assert max(error for error, _ in session.errors(session.synchronised()).values()) < 0.001


def test_a_missed_take_is_left_unpaired():
    session = Session(-95, missed=(0, 4))
    assert set(session.errors(session.synchronised())) == {1, 2, 3, 5, 6, 7}


def test_a_silent_take_is_placed_by_the_others_and_says_how_sure_it_is():
    session = Session(130, drift=40e-6, silent=(3,))
    errors = session.errors(session.synchronised())
    assert errors[3][0] < 3 * errors[3][1] < 0.05 and errors[3][1] > 5 * errors[2][1]


@pytest.mark.parametrize("ahead_s", [0.01, 130])
@pytest.mark.parametrize("sound", [np.zeros(0), np.zeros(5 * HZ), None])
def test_with_no_usable_sound_the_pattern_pairs_takes_and_admits_its_error(ahead_s, sound):
    session = Session(ahead_s, silent=range(8))
    sync = session.synchronised(None if sound is None else (lambda _: sound,) * 2)
    for error, sigma in session.errors(sync).values():
        assert 0.01 < sigma < 0.5 and error < 3 * sigma
    assert not any(link.clock.heard for link in sync.links)


def test_cameras_that_filmed_apart_are_not_paired():
    first, second = Session(0, silent=range(8), seed=1), Session(0, silent=range(8), seed=2)
    assert synchronise(first.spans[0], second.spans[1], (first.ear(0), second.ear(1))) is None


@pytest.mark.parametrize(("drop_frame", "non_drop"), [("14:30:00;00", "14:29:07:48"), ("00:01:00;04", "00:01:00:00")])
def test_drop_frame_and_non_drop_timecodes_of_one_instant_agree(drop_frame, non_drop):
    assert since_midnight(drop_frame, FPS) == since_midnight(non_drop, FPS)
    assert since_midnight("14:30:00;00", FPS) == pytest.approx(14.5 * 3600, abs=0.1)


def test_time_runs_on_through_midnight():
    before = start_time({"timecode": "23:59:59;00", "creation_time": "2026-03-15T00:00:01.000000Z"}, FPS)
    after = start_time({"timecode": "00:00:04;00", "creation_time": "2026-03-15T00:00:06.000000Z"}, FPS)
    assert after - before == pytest.approx(5, abs=0.1)
