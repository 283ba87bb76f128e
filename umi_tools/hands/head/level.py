"""Which way is up, for a camera with no IMU: by the room's straight edges, and else by how people hold their heads."""

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm, pose, rotation_from_axes, unit
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.core.vision.lens import Lens
from umi_tools.slam.initialisation.vanishing_points import Guess, find_edges, fit_vanishing_points

# In radians, as guessed for people at a table or a worktop.
_PITCH_SIGMA = 0.45
_ROLL_SIGMA = 0.17
_HANDS_BELOW = 0.8  # Under the horizon.
_HANDS_SIGMA = 0.3
_VIEWS = 8
_AGREEING_RAD = 0.07


def _ups(pitch: float) -> np.ndarray:
    """Candidates all over a camera's upper half, and a little beyond."""
    pitches, rolls = np.meshgrid(pitch + np.linspace(-1.3, 1.3, 53), np.linspace(-0.6, 0.6, 25))
    return -np.stack([np.sin(rolls), np.cos(rolls) * np.cos(pitches), np.cos(rolls) * np.sin(pitches)], -1).reshape(
        -1, 3
    )


def posture_prior(R_world_cam: np.ndarray, reaches: np.ndarray, pitch: float) -> Guess:
    """Up in the world's axes: a head is seldom tilted to one side, and hands work below the eyes.

    `reaches` are directions to the hands in those axes, and `pitch` is how far down the camera probably looks.
    """
    R = R_world_cam[spread(len(R_world_cam), 30)]
    ups = _ups(pitch) @ R[len(R) // 2].T
    in_camera = np.einsum("kij,ci->ckj", R, ups)
    pitches = np.arctan2(-in_camera[..., 2], -in_camera[..., 1])
    costs = np.mean((in_camera[..., 0] / _ROLL_SIGMA) ** 2, 1) + ((pitches.mean(1) - pitch) / _PITCH_SIGMA) ** 2
    if len(reaches):
        below = np.arcsin(-ups @ unit(reaches[spread(len(reaches), 60)]).T).mean(1)
        costs += ((below - _HANDS_BELOW) / _HANDS_SIGMA) ** 2
    chances = np.exp((costs.min() - costs) / 2)
    up = unit(chances @ ups)
    return Guess(up, np.linalg.pinv(np.cov(np.cross(up, ups).T, aweights=chances), 1e-9), 0.0, 1e-3)


def in_camera(guess: Guess, R_world_cam: np.ndarray) -> Guess:
    R = R_world_cam
    return Guess(guess.up @ R, R.T @ guess.up_information @ R, guess.log_zoom, guess.zoom_sigma)


def level_frame(
    tracks: Tracks, R_world_cam: np.ndarray, lens: Lens, reaches: np.ndarray, pitch: float
) -> tuple[np.ndarray, list[Finding]]:
    """T_level_world, with z up and y the way that the camera mostly faces. It says so if no edges confirm that."""
    prior = posture_prior(R_world_cam, reaches, pitch)
    ups = []
    for keyframe in spread(len(R_world_cam), _VIEWS):
        R = R_world_cam[keyframe]
        found = fit_vanishing_points(*find_edges(tracks.image(keyframe), lens), in_camera(prior, R))
        if np.trace(np.linalg.pinv(found.up_information, 1e-9)) < _AGREEING_RAD**2:
            ups.append(R @ found.up)
    agree = norm(np.reshape(ups, (-1, 1, 3)) - np.reshape(ups, (-1, 3))) < _AGREEING_RAD
    votes = agree.sum(1)
    most = votes.max(initial=0)
    is_seen = most >= _VIEWS / 2 and most > len(ups) / 2  # Through a wrong lens, several views may err alike.
    up = unit(agree[votes.argmax()] @ np.array(ups)) if is_seen else prior.up
    T_level_world = pose(rotation_from_axes(R_world_cam[:, :, 0].mean(0), up).T, np.zeros(3))
    message = "No straight edges show which way is up, so z may be 15° off it."
    remedy = "Keep a table's edge or a wall in view, or lay the table tag there."
    return T_level_world, [] if is_seen else [Finding("up_assumed", message, remedy, *tracks.times[[0, -1]].tolist())]
