"""One episode as a table of x, y, z, rx, ry, rz and gripper_width, perhaps with camera0.mp4 beside it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import ROW_TASK, Stream
from umi_tools.core.text.sheets import Sheet, read_sheet
from umi_tools.core.vision.images import Image
from umi_tools.datasets.actions.columns import STATE, Columns
from umi_tools.datasets.reader import Reader, is_or_holds

from . import _videos

_LONGEST_STEP_S = 0.9
_NAMES = ["x", "y", "z", "rx", "ry", "rz", "gripper_width"]


def _stream(sheet: Sheet, name: str) -> Stream:
    try:
        return Stream(sheet.numbers([name])[:, 0])
    except UmiError:
        return Stream(sheet.text(name))


class TableReader(Reader):
    format = "table"
    meaning = Convention()
    count = 1

    def open(self) -> None:
        file = self.path / "state.csv" if self.path.is_dir() else self.path
        sheet = read_sheet(file, set(_NAMES).issubset, f"the columns {', '.join(_NAMES)}")
        fps = self.hints.fps or 60000 / 1001
        timed = "timestamp" in sheet.names
        times = sheet.numbers(["timestamp"])[:, 0] if timed else np.arange(len(sheet.rows)) / fps
        if timed and len(times) > 1 and (step := np.median(np.diff(times))) >= _LONGEST_STEP_S:
            if not self.hints.fps:
                message = f"Its timestamps are {step:g} apart, so they are unlikely to be seconds."
                raise UmiError("units", message, "Write them in seconds, or give its rate with --source-fps.")
            times = times / step / fps
        self._columns = {STATE: sheet.numbers(_NAMES), "timestamp": times - times[0]}
        self._streams = {name: _stream(sheet, name) for name in sheet.names if name not in (*_NAMES, "timestamp", "")}
        if "task" in self._streams:
            del self._streams["task"]
            self._streams[ROW_TASK] = Stream(sheet.text("task"))
        self._videos = sorted(file.parent.glob("camera[0-9].mp4"))
        self.layout = Layout({video.stem: _videos.shape_of(video) for video in self._videos}, fps)
        if not timed:
            self.assume_rate()

    def columns(self, episode: int) -> Columns:
        return self._columns

    def streams(self, episode: int) -> dict[str, Stream]:
        return self._streams

    def tasks(self, episode: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._streams[ROW_TASK].values.tolist())) if ROW_TASK in self._streams else ()

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        return _videos.images(self._videos[camera])


def reader(path: Path, settings: Settings) -> Reader | None:
    return TableReader(path, settings) if is_or_holds(path, (".csv", ".tsv", ".txt"), ("state.csv",)) else None
