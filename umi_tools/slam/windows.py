"""A clip's poses, whatever its length. A long one is solved in overlapping windows, so time grows linearly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.camera import Camera
from umi_tools.core.episode import PoseTrack, Scenery, World
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import exp, log, pose, transform
from umi_tools.core.imu import Imu

from .mapping import Map
from .odometry import odometry
from .poses import Survey, surveyed
from .table_tag import TableTag
from .tracks import Tracks

_WINDOW, _OVERLAP = 350, 25  # Keyframes.


@dataclass(frozen=True)
class _Window:
    rows: np.ndarray
    survey: Survey


def _joined_to(before: _Window, window: _Window) -> _Window | None:
    """Turned about the vertical and shifted to agree with the one before, whose error it inherits."""
    earlier, later = before.survey.poses, window.survey.poses
    _, a, b = np.intersect1d(before.rows[~earlier.lost], window.rows[~later.lost], return_indices=True)
    if not len(a):
        return None
    A, B = earlier.T_world_cam[~earlier.lost][a], later.T_world_cam[~later.lost][b]
    turn = (A[:, :3, :3] @ B[:, :3, :3].mT).mean(0)
    R = exp(np.array([0, 0, np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])]))
    T, both = pose(R, (A[:, :3, 3] - B[:, :3, 3] @ R.T).mean(0)), np.kron(np.eye(2), R)
    covariance = both @ later.covariance @ both.T + earlier.covariance[~earlier.lost][a].mean(0)
    findings = tuple(finding for finding in later.findings if finding.code != "not_localised")
    poses = replace(
        later, T_world_cam=T @ later.T_world_cam, covariance=covariance, world=earlier.world, findings=findings
    )
    scenery = replace(window.survey.scenery, position=transform(T, window.survey.scenery.position))
    return _Window(window.rows, Survey(poses, window.survey.camera, scenery))


def _whole(windows: list[_Window], times: np.ndarray) -> Survey:
    T, covariance = np.tile(np.eye(4), (len(times), 1, 1)), np.zeros((len(times), 6, 6))
    bridged, lost = np.zeros(len(times), bool), np.ones(len(times), bool)
    for window in windows:
        poses, rows = window.survey.poses, window.rows
        # Across an overlap, go over from the earlier window to this one.
        shared = ~lost[rows] & ~poses.lost
        old = (shared * (1 - shared.cumsum() / (shared.sum() + 1)))[:, None]
        new = poses.T_world_cam
        R = new[:, :3, :3] @ exp(old * log(new[:, :3, :3].mT @ T[rows, :3, :3]))
        blended, used = pose(R, old * T[rows, :3, 3] + (1 - old) * new[:, :3, 3]), ~poses.lost
        T[rows[used]], covariance[rows[used]] = blended[used], poses.covariance[used]
        bridged[rows[used]], lost[rows[used]] = poses.bridged[used], False
    surveys = [window.survey for window in windows]
    worlds = {survey.poses.world for survey in surveys}
    findings = tuple(dict.fromkeys(finding for survey in surveys for finding in survey.poses.findings))
    poses = PoseTrack(times, T, covariance, bridged, lost, worlds.pop() if len(worlds) == 1 else World.OWN, findings)
    return Survey(poses, surveys[0].camera, Scenery.joined([survey.scenery for survey in surveys]))


def survey(
    tracks: Tracks, imu: Imu | None, camera: Camera, maps: Sequence[Map], tag: TableTag, times: np.ndarray
) -> Survey:
    count = round(len(tracks.times) / _WINDOW)
    if count < 2:
        return surveyed(odometry(tracks, imu, camera), maps, tag, times)
    windows: list[_Window] = []
    for keyframes in np.array_split(np.arange(len(tracks.times) - _OVERLAP), count):
        part = tracks.only(np.arange(keyframes[0], keyframes[-1] + _OVERLAP + 1)).renumbered()
        rows = np.flatnonzero((times >= part.times[0]) & (times <= part.times[-1]))
        try:
            window = _Window(rows, surveyed(odometry(part, imu, camera), maps, tag, times[rows]))
        except UmiError as error:
            failure = error
            continue
        if windows and window.survey.poses.world == World.OWN:
            window = _joined_to(windows[-1], window) or window
        windows.append(window)
    if not windows:
        raise failure
    # A clip may find the map only late: go back, and hang what came before on that.
    for index in reversed(range(len(windows) - 1)):
        if windows[index].survey.poses.world == World.OWN != windows[index + 1].survey.poses.world:
            windows[index] = _joined_to(windows[index + 1], windows[index]) or windows[index]
    return _whole(windows, times)
