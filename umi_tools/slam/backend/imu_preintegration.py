"""IMU preintegration: what the IMU says of the motion between two times, and how far a scene is from it."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import exp, log, rotate, skew
from umi_tools.core.maths.compiled import kernel

from .scene import Scene, States

_UNMEASURED = 1.0, 5.0  # Noise densities that stand for a hand's motion, where the IMU has a gap.
_MOST_STEPS = 400


@kernel
def chain(turns: np.ndarray) -> np.ndarray:
    """For each row of rotations, their running product, starting with the identity."""
    R = np.zeros((turns.shape[0], turns.shape[1] + 1, 3, 3))
    for n in range(turns.shape[0]):
        R[n, 0, 0, 0] = R[n, 0, 1, 1] = R[n, 0, 2, 2] = 1
        for step in range(turns.shape[1]):
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        R[n, step + 1, i, j] += R[n, step, i, k] * turns[n, step, k, j]
    return R


def _running(rates: np.ndarray, step_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The integral up to the middle of each step, and the whole of it."""
    steps = rates * step_s.reshape(-1, *[1] * (rates.ndim - 1))
    ends = steps.cumsum(1)
    return ends - steps / 2, ends[:, -1]


def integrate(scene: Scene, start: States, end_s: np.ndarray, derivatives: bool = False) -> tuple[States, np.ndarray]:
    """Carry each state to its own end time.

    The derivatives are of its turn (in the world's axes), position and velocity, by the biases and then the gains.
    """
    assert scene.imu
    span = end_s - start.times
    span = np.where(np.abs(span) < 1e-6, 1e-6, span)
    steps = int(np.clip(np.round(np.abs(span).max() / scene.imu.period_s), 2, _MOST_STEPS))
    edges = start.times[:, None] + scene.camera.imu_delay_s + span[:, None] * np.linspace(0, 1, steps + 1)
    step_s = span / steps
    raw = np.diff(scene.imu.integral(edges), axis=1) / step_s[:, None, None]
    readings = raw * scene.camera.imu_gains - start.biases[:, None]
    R = start.R[:, None] @ chain(exp(readings[..., :3] * step_s[:, None, None]))
    R_middle = (R[:, 1:] + R[:, :-1]) / 2
    force = rotate(R_middle, readings[..., 3:])
    velocities, gained = _running(force + scene.gravity, step_s)
    position = start.position + start.velocity * span[:, None] + velocities.sum(1) * step_s[:, None]
    end = replace(start, times=end_s, R=R[:, -1], position=position, velocity=start.velocity + gained)
    by_sensor = np.zeros((len(start), 9, 2, 2, 3))  # Bias or gain; gyroscope or accelerometer; axis.
    if derivatives:
        spin_by, force_by = (np.concatenate([-R_middle, R_middle * raw[..., None, s : s + 3]], -1) for s in (0, 3))
        turns_by, turn_by = _running(spin_by, step_s)
        by_sensor[:, :3, :, 0] = turn_by.reshape(-1, 3, 2, 3)
        for sensor, by in enumerate((-skew(force) @ turns_by, force_by)):
            velocities_by, velocity_by = _running(by, step_s)
            by_sensor[:, 3:6, :, sensor] = (velocities_by.sum(1) * step_s[:, None, None]).reshape(-1, 3, 2, 3)
            by_sensor[:, 6:, :, sensor] = velocity_by.reshape(-1, 3, 2, 3)
    return end, by_sensor.reshape(-1, 9, 12)


def noise(scene: Scene, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    """The covariance that integration adds to the turn, position and velocity along any one axis."""
    assert scene.imu
    span = end_s - start_s
    on_imu_clock = start_s + scene.camera.imu_delay_s, end_s + scene.camera.imu_delay_s
    missing = scene.imu.missing_s(*on_imu_clock)
    unmeasured = missing / span * np.minimum(missing / 0.1, 1) ** 2  # Little changes in a short gap.
    knocks = scene.imu.knock_variance(*on_imu_clock) / span[:, None]
    turn = (scene.imu_noise * scene.imu.gyroscope_noise) ** 2 + unmeasured * _UNMEASURED[0] ** 2 + knocks[:, 0]
    force = (scene.imu_noise * scene.imu.accelerometer_noise) ** 2 + unmeasured * _UNMEASURED[1] ** 2 + knocks[:, 1]
    force = force + turn * (9.81 * span) ** 2 / 3  # A wrong tilt lets gravity in.
    covariance = np.zeros((len(span), 3, 3))
    covariance[:, 0, 0] = turn * span
    covariance[:, 1, 1] = force * span**3 / 3
    covariance[:, 2, 2] = force * span
    covariance[:, 1, 2] = covariance[:, 2, 1] = force * span**2 / 2
    return covariance


def mismatch(predicted: States, actual: States) -> np.ndarray:
    """Turn, position and velocity, as rows of a 3x3."""
    turn = log(predicted.R @ actual.R.mT)
    return np.stack([turn, predicted.position - actual.position, predicted.velocity - actual.velocity], 1)


@dataclass(frozen=True)
class Links:
    """The IMU's errors between neighbouring keyframes, in sigmas."""

    errors: np.ndarray
    by_step: np.ndarray  # By the first state (9), the second (9), biases (6), gains (6) and a turn of gravity (3).


def links(scene: Scene) -> Links:
    first = scene.states.rows(slice(-1))
    second = scene.states.rows(slice(1, None))
    predicted, by_sensor = integrate(scene, first, second.times, derivatives=True)
    span = (second.times - first.times)[:, None]
    count = len(first)
    by = np.zeros((count, 9, 33))
    by[:, :, :9], by[:, :, 9:18], by[:, :, 18:30] = np.eye(9), -np.eye(9), by_sensor
    fall = scene.gravity * span
    by[:, 3:6, :3] = -skew(predicted.position - first.position - (first.velocity + fall / 2) * span)
    by[:, 6:, :3] = -skew(predicted.velocity - first.velocity - fall)
    by[:, 3:6, 6:9] = np.eye(3) * span[..., None]
    by[:, 3:6, 30:], by[:, 6:, 30:] = -skew(fall * span / 2), -skew(fall)
    whiten = np.linalg.inv(np.linalg.cholesky(noise(scene, first.times, second.times)))
    errors = whiten @ mismatch(predicted, second)
    return Links(errors.reshape(count, 9), (whiten @ by.reshape(count, 3, -1)).reshape(count, 9, 33))
