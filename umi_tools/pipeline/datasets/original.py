"""The poses that the original UMI's SLAM left in demos/, with widths and images from the video beside them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.align.episodes import unbroken
from umi_tools.core.episode import Episode, ToolPath, World
from umi_tools.core.findings import Finding, naming
from umi_tools.core.geometry import inverse, pose
from umi_tools.core.gripper import Rail
from umi_tools.core.images import Image
from umi_tools.core.records import Card, Layout, Record, Source
from umi_tools.core.sheets import read_sheet
from umi_tools.formats.readers import reading
from umi_tools.formats.readers.base import NO_WIDTH

from ..settings import Settings

_FILE = "camera_trajectory.csv"
_POSE = ["x", "y", "z", "q_x", "q_y", "q_z", "q_w"]
_NO_TAG = Finding(
    "no_table_tag",
    "There is no mapping/tx_slam_tag.json, so poses stay in the SLAM's frame.",
    "Run the original's calibration step.",
)


def _trajectories(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] * path.name.lower().startswith("camera_trajectory")
    return sorted(
        file for pattern in (_FILE, f"demo_*/{_FILE}", f"demos/demo_*/{_FILE}") for file in path.glob(pattern)
    )


def is_original(path: Path) -> bool:
    return bool(_trajectories(path))


@dataclass(frozen=True)
class _Piece:
    episode: Episode
    video: Path


def _path(file: Path, T_world_slam: np.ndarray, settings: Settings) -> tuple[ToolPath, np.ndarray]:
    """And which rows are tracked."""
    sheet = read_sheet(file, {"timestamp", "is_lost", *_POSE}.issubset, f"timestamp, is_lost, {', '.join(_POSE)}")
    tracked = np.array([row[sheet.names.index("is_lost")].lower() in ("false", "0") for _, row in sheet.rows])
    numbers, rows = np.where(tracked[:, None], sheet.numbers(_POSE), [0, 0, 0, 0, 0, 0, 1]), np.arange(len(tracked))
    frames = sheet.numbers(["frame_idx"])[:, 0].astype(int) if "frame_idx" in sheet.names else rows
    T = T_world_slam @ pose(Rotation.from_quat(numbers[:, 3:]).as_matrix(), numbers[:, :3])
    T = T @ pose(np.eye(3), np.array(settings.gripper.tool_in_camera))
    return ToolPath(
        sheet.numbers(["timestamp"])[:, 0], frames, T, 0.0 * rows, np.nan * rows, rows < 0, rows >= 0
    ), tracked


def _rails(demos: Path, settings: Settings) -> dict[str, Rail]:
    from .. import bench_calibration

    videos = sorted(demos.glob("gripper_calibration*/raw_video.mp4"))
    return {
        key: rail for video in videos for key, rail in bench_calibration.gripper(video, settings, None)[1].rails.items()
    }


def open_original(path: Path, settings: Settings, images: bool) -> Source:
    """Each clip is one arm's: clips that were filmed together are paired only by `umi process`."""
    from ..cameras import Cameras
    from ..looking import digest_of
    from ..single import watch_alone, widths_of
    from ..watching import Wanted

    files, pieces, cards = [file.absolute() for file in _trajectories(path)], list[_Piece](), []
    tag, filmed = (
        files[0].parents[1] / "mapping/tx_slam_tag.json",
        all(f.with_name("raw_video.mp4").is_file() for f in files),
    )
    findings, rails = (
        [_NO_TAG] * (not tag.exists()) + [NO_WIDTH] * (not filmed),
        _rails(files[0].parents[1], settings) if filmed else {},
    )
    with reading(tag):
        T_world_slam = (
            inverse(np.reshape(json.loads(tag.read_bytes())["tx_slam_tag"], (4, 4))) if tag.exists() else np.eye(4)
        )
    for file in files:
        video, name, id = file.with_name("raw_video.mp4"), file.parent.name, digest_of([file])[:12]
        with reading(file):
            whole, tracked = _path(file, T_world_slam, settings)
            if filmed:
                _, watched, widths = widths_of(video, settings, None, rails)
                rows = np.searchsorted(watched.frames, whole.frames)
                whole = replace(whole, width=widths.width[rows], width_bridged=widths.bridged[rows])
                findings += [finding.about(name) for finding in widths.findings]
        kept = [
            e for e in unbroken(whole, tracked & np.isfinite(whole.width)) if e.seconds >= settings.episodes.shortest_s
        ]
        if (cut := len(whole) - sum(map(len, kept))) > 0:
            message = f"{cut} of its {len(whole)} frames have no pose or no width, and are cut."
            findings.append(
                Finding("tracking_lost", message, "`umi process` on the session may keep more.", source=name)
            )
        world = World.TABLE_TAG if tag.exists() else World.MAP
        for piece, episode in enumerate(kept):
            pieces.append(_Piece(episode, video))
            cards.append(
                Card(
                    f"{id}-{piece}",
                    id,
                    (f"{name}/{video.name}",),
                    findings=("tracking_lost",) * (cut > 0),
                    world=world,
                    rows=len(episode),
                )
            )

    def load(index: int) -> Record:
        def pictures(camera: int, frames: np.ndarray) -> Iterator[Image]:
            wanted, video = Wanted(fingers=True, image_size=settings.images.output_size), pieces[index].video
            with naming(video):
                return watch_alone(video, settings, Cameras.load(settings.default_camera, None), wanted)[1].pictures(
                    frames
                )

        return Record(pieces[index].episode, pictures)

    cameras = {"camera0": settings.images.output_size[::-1]} if filmed and images else {}
    fps = pieces[0].episode.fps if pieces else 1
    return Source(
        str(path), Layout(cameras, fps), cards, load, findings=tuple(f.about(f.source or path) for f in findings)
    )
