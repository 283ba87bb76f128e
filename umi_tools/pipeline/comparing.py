"""`umi retarget`: a finished dataset, tried on one arm or several."""

import json
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import transform
from umi_tools.core.records import UNSCALED, Record, Source
from umi_tools.core.spans import spread
from umi_tools.formats import FORMATS
from umi_tools.qa.verdict import verdict
from umi_tools.report.arm_picture import Drawn, draw_arm
from umi_tools.report.summary import summary
from umi_tools.retarget.arm import Arm
from umi_tools.retarget.robot import Robot

from .datasets.curating import reviewed
from .datasets.on_arms import check_has_poses, followed_card, for_robot, world_of
from .datasets.planning import plan
from .datasets.selecting import Chosen
from .datasets.sources import open_source
from .datasets.writing import check_replaceable, write_dataset
from .entries import Entry
from .replacing import replacing
from .retargeting import load_robot, retarget_all, robot_label
from .settings import Settings
from .store import Store
from .worker import use_one_thread
from .workers import Progress, Workers

_DRAWN_EPISODES = 30


@dataclass(frozen=True)
class Request:
    source: Path
    robots: tuple[str, ...]
    settings: Settings
    output: Path | None = None
    formats: tuple[str, ...] = ("zarr",)
    jobs: int = 1


def _entries(source: Source) -> list[Entry]:
    entries, robots = [], source.layout.robots
    for index, card in enumerate(source.cards):
        names = [f"episode {index}" + f" robot{robot}" * (robots > 1) for robot in range(robots)]
        episode = source.load(index).episode
        findings = () if episode.metric else (UNSCALED,)
        result = Demonstration((episode,), findings, episode.seconds, world_of(card))
        sources = card.sources if len(card.sources) >= robots else tuple(names)
        entries.append(Entry(f"episode_{index}", sources, result, tasks=card.tasks, metadata=card.metadata))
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


def _write(folder: Path, entries: list[Entry], source: Source, request: Request, progress: Progress) -> list[str]:
    def load(index: int) -> Record:
        return replace(source.load(index), episode=entries[index].result.episodes[0], goals=None, packets=None)

    followed, rules = replace(source, load=load), request.settings.quality
    chosen = [
        Chosen(followed, index, followed_card(replace(card, split=card.split or "train"), entry.result, rules))
        for index, (card, entry) in enumerate(zip(source.cards, entries, strict=True))
        if entry.result.episodes
    ]
    for format in request.formats:
        path = folder / FORMATS[format].name
        check_replaceable(path, format)
        with replacing(path) as new:
            write_dataset(
                new, path, chosen, plan([followed], format, None, request.settings, None, source.eval_share), progress
            )
    return [FORMATS[format].name for format in request.formats]


def compare(request: Request, progress: Progress) -> dict[str, dict[str, Any]]:
    """A summary for each arm. With an output folder, several arms each get a folder in it."""
    settings = request.settings
    robots = {robot_label(name): load_robot(name, settings.arm) for name in request.robots}
    folders = {
        label: request.output and (request.output / label if len(robots) > 1 else request.output) for label in robots
    }
    source, summaries = reviewed(open_source(request.source, settings, images=bool(request.output))), {}
    dataset = Path(source.name).resolve()
    if any(folder and folder.resolve() in (dataset, dataset.parent) for folder in folders.values()):
        raise UmiError("bad_setting", "The output would be written over the source.", "Name another folder.", "-o")
    check_has_poses(source)
    filmed = _entries(source)
    use_one_thread()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Workers(Store(Path(scratch)), request.jobs, progress)) as workers,
    ):
        for label, robot in robots.items():
            entries = retarget_all(filmed, robot, settings.arm, workers, label)
            kept, folder, written = [entry for entry in entries if entry.result.episodes], folders[label], []
            if folder and kept:
                folder.mkdir(parents=True, exist_ok=True)
                if armed := [entry for entry in kept if entry.result.replay]:
                    _picture(folder / "arm.png", armed, robot, label)
                written = _write(
                    folder, entries, replace(source, layout=for_robot(source.layout, robot, label)), request, progress
                )
            rows = [replace(entry, verdict=verdict(entry.result, {}, settings.quality)).row(True) for entry in entries]
            summaries[label] = summary(rows, list(source.findings), written, label, {})
            if folder and kept:
                (folder / "summary.json").write_text(json.dumps(summaries[label], indent=1))
    return summaries
