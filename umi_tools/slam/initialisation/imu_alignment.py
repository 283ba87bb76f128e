"""A first calibration, from wherever it starts: the turns that the camera saw must be those that the gyroscope felt."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation, Slerp

from umi_tools.core.geometry import exp, norm, pose
from umi_tools.core.imu import Imu
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.camera import DELAY, FOCAL, PARAMETERS, RADIAL, ROTATION, Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.slam.backend.imu_preintegration import chain

from . import epipolar

_MOST_PAIRS = 40
_FEWEST_PAIRS = 5
_STILL_SHARE = 0.001  # Of the image's width, between keyframes.
_LEAST_TURN_RAD = 0.008
_DELAYS_S = np.arange(-0.1, 0.101, 0.01)
_ZOOMS = np.arange(-0.6, 1.01, 0.1)
_FITTED = np.r_[FOCAL, RADIAL.start, ROTATION, DELAY]
_BIAS_SIGMA = 0.05
_RESTING_BIAS_SIGMA = 0.002


def _changed(camera: Camera, which: int | np.ndarray, by: float | np.ndarray) -> Camera:
    step = np.zeros(PARAMETERS)
    step[which] = by
    return camera.plus(step)


class Turns:
    """Compares a clip's tracks with its gyroscope. With too few turns, each method leaves things as they were."""

    def __init__(self, tracks: Tracks, imu: Imu) -> None:
        pairs = epipolar.pairs(tracks.seen, apart=1)
        start, end = tracks.times[pairs.keyframes.T]
        measured = imu.missing_s(start - 0.1, end + 0.1) == 0
        flow = np.quantile(norm(pairs.pixels[:, 1] - pairs.pixels[:, 0]), 0.75, axis=1)
        still = measured & (flow < _STILL_SHARE * tracks.size[0])
        spin = imu.mean(start, end)[:, :3]
        rests = still.sum() >= 2
        self._bias = np.median(spin[still], axis=0) if rests else np.zeros(3)
        self._bias_sigma = _RESTING_BIAS_SIGMA if rests else _BIAS_SIGMA
        turning = norm(spin - self._bias) * (end - start) > _LEAST_TURN_RAD
        pairs = pairs.rows(measured & turning & ~still)
        pairs = pairs.rows(spread(len(pairs), _MOST_PAIRS))
        self._pixels = pairs.pixels
        self._times = tracks.times[pairs.keyframes.T]
        self._enough = len(pairs) >= _FEWEST_PAIRS
        attitudes = chain(exp(imu.turn(imu.times[:-1], imu.times[1:]))[None])[0]
        self._attitude = Slerp(imu.times, Rotation.from_matrix(attitudes, assume_valid=True))

    def _errors(self, camera: Camera, bias: np.ndarray) -> np.ndarray:
        """In pixels: in angles, a longer lens would fit anything better."""
        t = np.clip(self._times + camera.imu_delay_s, *self._attitude.times[[0, -1]])
        first, second = self._attitude(t.ravel()).as_matrix().reshape(2, -1, 3, 3)
        turn = first.mT @ second @ exp(-bias * (self._times[1] - self._times[0])[:, None])
        rays = camera.lens.rays(self._pixels) @ camera.T_imu_cam[:3, :3].T
        return epipolar.travel(rays[:, 0], rays[:, 1] @ turn.mT).errors.ravel() * camera.lens.focal[0]

    def _cost(self, camera: Camera, bias: np.ndarray) -> float:
        return float(np.log1p((self._errors(camera, bias) / 3) ** 2).mean())

    def _best(self, given: Camera, others: list[Camera], margin: float) -> Camera:
        """A change must be clearly better, and not merely make up for the gyroscope's bias."""
        if not self._enough:
            return given
        best = min(others, key=lambda camera: self._cost(camera, self._bias))
        if self._cost(best, self._bias) > margin * self._cost(given, self._bias):
            return given
        best_cost, given_cost = (self._cost(*self.fitted(camera, calibrate=False)) for camera in (best, given))
        return best if best_cost < margin * given_cost else given

    def with_axes(self, camera: Camera) -> Camera:
        """Files and cameras differ in the order of the IMU's axes."""
        orders = pose(Rotation.create_group("O").as_matrix(), np.zeros(3))
        return self._best(camera, [replace(camera, T_imu_cam=T @ camera.T_imu_cam) for T in orders], 0.7)

    def with_delay(self, camera: Camera) -> Camera:
        return self._best(camera, [replace(camera, imu_delay_s=delay) for delay in _DELAYS_S], 0.8)

    def with_zoom(self, camera: Camera) -> Camera:
        return self._best(camera, [_changed(camera, FOCAL, zoom) for zoom in _ZOOMS], 0.8)

    def fitted(self, camera: Camera, calibrate: bool) -> tuple[Camera, np.ndarray]:
        """The camera, changed only if `calibrate`, and the gyroscope's bias."""
        if not self._enough:
            return camera, self._bias
        which = _FITTED if calibrate else _FITTED[:0]
        sigmas = np.r_[np.sqrt(np.diag(camera.covariance))[which], [self._bias_sigma] * 3]

        def errors(x: np.ndarray) -> np.ndarray:
            step = x * sigmas
            return np.r_[self._errors(_changed(camera, which, step[:-3]), self._bias + step[-3:]), 2 * x]

        step = least_squares(errors, np.zeros(len(sigmas)), loss="soft_l1", ftol=3e-3, max_nfev=15).x * sigmas
        return _changed(camera, which, step[:-3]), self._bias + step[-3:]
