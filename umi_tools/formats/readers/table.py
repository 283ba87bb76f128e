"""One episode as a table of x, y, z, rx, ry, rz and gripper_width, perhaps with camera0.mp4 beside it."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.findings import Finding
from umi_tools.core.images import Image
from umi_tools.core.records import Columns, Layout
from umi_tools.core.sheets import read_sheet

from ..columns import STATE
from . import videos
from .base import Reader

_NAMES = ["x", "y", "z", "rx", "ry", "rz", "gripper_width"]
_UNTIMED = Finding(
    "rate_assumed", "It has no timestamp column, so it is taken to run at 59.94 Hz.", "Or give --source-fps."
)


class TableReader(Reader):
    format, meaning, count = "table", Convention(), 1

    def open(self) -> None:
        file = self.path / "state.csv" if self.path.is_dir() else self.path
        sheet = read_sheet(file, set(_NAMES).issubset, f"the columns {', '.join(_NAMES)}")
        self._videos, fps = sorted(file.parent.glob("camera[0-9].mp4")), self.hints.fps or 60000 / 1001
        times = sheet.numbers(["timestamp"])[:, 0] if "timestamp" in sheet.names else np.arange(len(sheet.rows)) / fps
        self._columns = {STATE: sheet.numbers(_NAMES), "timestamp": times - times[0]}
        self.layout = Layout({video.stem: videos.shape_of(video) for video in self._videos}, fps)
        self.remarks += [_UNTIMED] * ("timestamp" not in sheet.names and not self.hints.fps)

    def columns(self, episode: int) -> Columns:
        return self._columns

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        return videos.frames(self._videos[camera])


reader = TableReader
