"""The part of a dataset's manifest that describes one robot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.episode import DESCRIBE, Layout
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.datasets.loader import open_readers
from umi_tools.datasets.manifest import ListedEpisode, Manifest, parse_manifest
from umi_tools.datasets.mixes.embodiments import Embodiment
from umi_tools.datasets.readers import reading

_MOST_STARTS = 500


def manifest_at(path: Path, settings: Settings) -> tuple[Manifest, Path]:
    """And the dataset that has it. A copy of umi.json alone will do."""
    if path.suffix.lower() == ".json":
        with reading(path):
            manifest = parse_manifest(path.read_bytes())
    else:
        reader = open_readers(path, settings)[0]
        manifest, path = reader.manifest, reader.path
    if not manifest:
        message = "It has no manifest of umi's, so how its images and actions were made is not known."
        raise UmiError("bad_dataset", message, "Pass it through `umi export`, and train on that.", path)
    if not manifest.convention:
        raise UmiError("bad_dataset", "What its states and actions mean is not known.", DESCRIBE, path)
    return manifest, path


def _embodiment(manifest: Manifest, name: str | None) -> Embodiment:
    every = manifest.embodiments
    handheld = [each for each in every if any(view.gripper for view in each.layout.views.values())]
    candidates = [each for each in every if each.name == name] if name else handheld or list(every)
    if len(candidates) == 1:
        return candidates[0]
    if not every and not name:
        return Embodiment("", manifest.layout, tuple(range(manifest.robots)), tuple(range(len(manifest.cameras))), {})
    remedy = f"Give one of: {', '.join(each.name for each in every)}." if every else "Leave it out: this is no mix."
    raise UmiError("bad_setting", "It does not single out one of the dataset's bodies.", remedy, "embodiment")


@dataclass(frozen=True)
class Body:
    embodiment: Embodiment
    episodes: list[ListedEpisode]

    @classmethod
    def of(cls, manifest: Manifest, name: str | None) -> "Body":
        own = _embodiment(manifest, name)
        return cls(own, [each for each in manifest.episodes if manifest.embodiment_of(each) in (None, own)])

    @property
    def layout(self) -> Layout:
        return self.embodiment.layout

    @property
    def first_joints(self) -> np.ndarray | None:
        """Episodes, robots and joints."""
        known = [each.first_joints for each in self.episodes if each.first_joints and self.layout.joint_names]
        return np.array(known)[:, self.embodiment.robot_slots] if known else None

    @property
    def usual_start(self) -> np.ndarray | None:
        """That of one episode, since the mean of two postures may be neither."""
        if (starts := self.first_joints) is None:
            return None
        flat = starts[:_MOST_STARTS].reshape(-1, starts[0].size)
        return starts[norm(flat[:, None] - flat).sum(1).argmin()]

    @property
    def extents(self) -> np.ndarray | None:
        """For each robot: the least and the greatest position of its tool, from its base."""
        known = [each.extents for each in self.episodes if each.extents]
        if not known:
            return None
        boxes = np.array(known)[:, self.embodiment.robot_slots]
        return np.stack([boxes[..., :3].min(0), boxes[..., 3:].max(0)], 1)
