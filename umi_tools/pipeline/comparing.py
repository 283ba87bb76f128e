"""`umi retarget`: a finished dataset, tried on one arm or several."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.core.episode import Demonstration, World
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import transform
from umi_tools.core.spans import spread
from umi_tools.formats.zarr_reader import ZarrSource
from umi_tools.qa.verdict import score, status
from umi_tools.report.arm_picture import Drawn, draw_arm
from umi_tools.report.summary import Row, summary
from umi_tools.retarget.arm import Arm
from umi_tools.retarget.robot import Robot

from .entries import Entry
from .exporting import Labels, export
from .retargeting import load_robot, retarget_all, robot_label
from .settings import ArmSettings
from .store import Store
from .workers import Progress, Workers, use_one_thread

_DRAWN_EPISODES = 30


@dataclass(frozen=True)
class Request:
    source: Path
    robots: tuple[str, ...]
    settings: ArmSettings
    source_fps: float
    output: Path | None
    formats: tuple[str, ...]
    jobs: int


def _filmed(dataset: Path) -> dict[int, dict[str, Any]]:
    """What our summary beside a dataset says of each episode, if there is one."""
    try:
        content = json.loads(dataset.with_name("summary.json").read_text())
        ours = content["episodes"] if dataset.name in content["datasets"] else []
        return {segment["episode_index"]: entry for entry in ours for segment in entry["segments"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _entries(source: ZarrSource, dataset: Path) -> list[Entry]:
    filmed, entries = _filmed(dataset), []
    for index, episode in enumerate(source.episodes):
        known, robots = filmed.get(index, {}), len(episode.tools)
        names = [f"episode {index}" + f" robot{robot}" * (robots > 1) for robot in range(robots)]
        result = Demonstration((episode,), (), episode.seconds, World(known.get("world", World.TABLE_TAG)))
        entries.append(Entry(f"episode_{index}", tuple(known.get("sources", names)), result))
    return entries


def _picture(path: Path, entries: list[Entry], robot: Robot, label: str) -> None:
    arm, drawn = Arm(robot), []
    for result in (entries[index].result for index in spread(len(entries), _DRAWN_EPISODES)):
        for tool, base in zip(
            result.episodes[0].tools, result.replay.T_world_bases if result.replay else (), strict=True
        ):
            assert tool.joints is not None
            drawn.append(Drawn(tool, transform(base, arm.skeleton(tool.joints)), tool.joints / arm.units))
    draw_arm(path, label, drawn, [(joint.name, "m" if joint.slides else "°", joint.range) for joint in robot.joints])


def _write(
    folder: Path, entries: list[Entry], robot: Robot, label: str, source: ZarrSource, request: Request, workers: Workers
) -> list[str]:
    def pictures(entry: Entry, camera: int, frames: np.ndarray) -> Iterator[bytes]:
        return source.images(camera, int(entry.id.removeprefix("episode_")), frames)

    folder.mkdir(parents=True, exist_ok=True)
    shapes = [source.image_shape(camera) for camera in range(source.cameras)]
    labels = Labels(source.task, label, [joint.name for joint in robot.joints], shapes)
    _picture(folder / "arm.png", entries, robot, label)
    return [export(entries, name, folder, None, labels, pictures, workers).name for name in request.formats]


def compare(request: Request, progress: Progress) -> dict[str, dict[str, Any]]:
    """A summary for each arm. With an output folder, several arms each get a folder in it."""
    inside = request.source / "dataset.zarr.zip"
    dataset = inside if inside.exists() else request.source
    robots = {robot_label(name): load_robot(name, request.settings) for name in request.robots}
    folders = {
        label: request.output and (request.output / label if len(robots) > 1 else request.output) for label in robots
    }
    if any(folder and folder.resolve() in (dataset.resolve(), dataset.resolve().parent) for folder in folders.values()):
        raise UmiError("bad_setting", "The output would be written over the source.", "Name another folder.", "-o")
    source, summaries = ZarrSource(dataset, request.source_fps), {}
    filmed = _entries(source, dataset)
    use_one_thread()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Workers(Store(Path(scratch)), request.jobs, progress)) as workers,
    ):
        for label, robot in robots.items():
            entries = retarget_all(filmed, robot, request.settings, workers, label)
            kept, folder = [entry for entry in entries if entry.result.episodes], folders[label]
            written = _write(folder, kept, robot, label, source, request, workers) if folder and kept else []
            rows = [Row(e.id, e.sources, e.result, status(e.result), score(e.result), True) for e in entries]
            summaries[label] = summary(rows, [], written, label, {})
            if folder and kept:
                (folder / "summary.json").write_text(json.dumps(summaries[label], indent=1))
    return summaries
