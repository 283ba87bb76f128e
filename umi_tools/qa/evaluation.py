"""How far a policy's predicted actions lead from what was demonstrated, beside how far standing still is."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import parse
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, base_pose, norm
from umi_tools.core.streams import GOAL_JOINTS, GOAL_POSE, GOAL_WIDTH, JOINTS, POSE, WIDTH, Streams, finger_joints_of
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.mixes.embodiments import NOTE, with_robots_padded
from umi_tools.deploy.states import LiveActions
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.loader import stored_robot

MEASURES = "position_mm", "rotation_deg", "width_mm"
_FORM = "Save `episode_index`, `frame_index` and `actions` with numpy.savez; docs/training.md has their shapes."


@dataclass(frozen=True)
class Predictions:
    episodes: np.ndarray  # Counted from 0 within the evaluation split.
    rows: np.ndarray
    actions: np.ndarray  # Predictions, steps, and the columns of a step.
    dataset: str = ""  # The id of the one that they were made on, where the file says.


def read_predictions(path: Path) -> Predictions:
    try:
        with np.load(path) as file:
            episodes, rows = (
                file[name].astype(int, casting="same_kind").ravel() for name in ("episode_index", "frame_index")
            )
            actions = file["actions"].astype(float)
            dataset = str(file.get("dataset", ""))
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UmiError("bad_predictions", f"It cannot be read: {error}.", _FORM, path) from error
    if not (actions.ndim in (2, 3) and actions.size and len(episodes) == len(rows) == len(actions)):
        message = f"It has {len(episodes)} episodes, {len(rows)} rows, and actions of the shape {actions.shape}."
        raise UmiError("bad_predictions", message, _FORM, path)
    return Predictions(episodes, rows, actions.reshape(len(actions), -1, actions.shape[-1]), dataset)


@dataclass(frozen=True)
class Errors:
    """One episode's, by prediction, step, tool and measure. NaN is past its end, or where a hand was out of view."""

    episode: Episode
    ahead_s: np.ndarray  # Of each step.
    policy: np.ndarray
    standing_still: np.ndarray


def _distances(poses: np.ndarray, widths: np.ndarray, true_poses: np.ndarray, true_widths: np.ndarray) -> np.ndarray:
    poses = np.broadcast_to(poses, true_poses.shape)
    position_mm = 1e3 * norm(poses[..., :3, 3] - true_poses[..., :3, 3])
    rotation_deg = np.degrees(angle_between(poses[..., :3, :3], true_poses[..., :3, :3]))
    return np.stack([position_mm, rotation_deg, 1e3 * np.abs(widths - true_widths)], -1)


def _with_fingers(streams: Streams) -> Streams:
    """With each hand's joints after its arm's, as an action has them."""
    if JOINTS not in streams or finger_joints_of(0) not in streams:
        return streams
    fingers = np.stack([streams[finger_joints_of(tool)] for tool in range(streams.robots)], 1)
    return streams.with_values({JOINTS: np.concatenate([streams[JOINTS], fingers], 2)})


class Scorer:
    """Decodes predictions as a deployment does, each from the true state of its row."""

    def __init__(self, manifest: Manifest, action_scale: np.ndarray | None, settings: Settings) -> None:
        assert manifest.convention
        self._manifest = manifest
        self._scale = action_scale
        self._settings = settings
        asked = manifest.export.action if manifest.format.startswith("zarr") else None
        self._convention = parse(asked) if asked else manifest.convention

    def _poses_of(self, episode: Episode, joints: np.ndarray) -> np.ndarray:
        """From the arms' bases."""
        arms = Arm(stored_robot(episode.layout, self._settings.arm)).for_tools(episode.layout.robots)
        flat = joints.reshape(-1, *joints.shape[-2:])
        poses = [arm.replay(flat[:, tool, : len(arm.home)]) for tool, arm in enumerate(arms)]
        return np.stack(poses, 1).reshape(*joints.shape[:-1], 4, 4)

    def errors(self, episode: Episode, rows: np.ndarray, actions: np.ndarray) -> Errors:
        manifest, convention = self._manifest, self._convention
        streams = _with_fingers(episode.streams())
        own = next((each for each in manifest.embodiments if each.name == episode.notes.get(NOTE)), None)
        slots = list(own.robot_slots if own else range(manifest.robots))
        bases = np.tile(np.eye(4), (manifest.robots, 1, 1))
        bases[slots] = [base_pose(base) for base in episode.bases] or np.eye(4)
        decoder = LiveActions(manifest, convention, bases, self._scale)
        padded = with_robots_padded(streams, slots, manifest.robots)
        motions = [
            decoder.motions(each, padded.rows(slice(row, row + 1))) for row, each in zip(rows, actions, strict=True)
        ]

        def predicted(part: str) -> np.ndarray:
            return np.array([np.stack([getattr(each[slot], part) for slot in slots], 1) for each in motions])

        widths = predicted("width")
        ahead = decoder.rows_ahead(widths.shape[1])
        is_commanded = manifest.commanded and convention.mode == "absolute"
        pose, width, joints = (GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS) if is_commanded else (POSE, WIDTH, JOINTS)
        later = rows[:, None] + ahead - is_commanded
        then = later.clip(max=len(streams) - 1)
        if convention.space == "joints":
            poses, true, now = (
                self._poses_of(episode, each)
                for each in (predicted("joints"), streams[joints][then], streams[JOINTS][rows])
            )
        else:
            poses, true, now = predicted("T_world_tool"), streams[pose][then], streams[POSE][rows]
        is_known = (later == then)[..., None] & streams.visible[then] & streams.visible[rows, None]
        policy, still = (
            np.where(is_known[..., None], _distances(*each, true, streams[width][then]), np.nan)
            for each in ((poses, widths), (now[:, None], streams[WIDTH][rows, None]))
        )
        return Errors(episode, ahead / manifest.fps, policy, still)


def score_predictions(episodes: Sequence[Episode], predictions: Predictions, scorer: Scorer) -> Iterator[Errors]:
    for number in np.unique(predictions.episodes):
        own = predictions.episodes == number
        rows = predictions.rows[own]
        if not 0 <= number < len(episodes) or rows.min() < 0 or rows.max() >= len(episodes[number].streams()):
            message = (
                f"The evaluation split, of {len(episodes)} episode(s), has no row {rows.max()} in episode {number}."
            )
            raise UmiError("bad_predictions", message, "Count its episodes from 0, and each one's rows from 0.")
        if episodes[number].metric:
            yield scorer.errors(episodes[number], rows, predictions.actions[own])


def by_step(errors: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of each measure at each step, over these episodes' predictions and tools."""
    totals = sum(np.nansum(each, (0, 2)) for each in errors)
    counts = sum(np.isfinite(each).sum((0, 2)) for each in errors)
    return np.where(counts, totals / np.maximum(counts, 1), np.nan)


def mean_errors(errors: Sequence[np.ndarray]) -> dict[str, float | None]:
    known = np.concatenate([each[np.isfinite(each[..., 0])] for each in errors])
    return {
        name: round(float(each.mean()), 2) if len(each) else None for name, each in zip(MEASURES, known.T, strict=True)
    }
