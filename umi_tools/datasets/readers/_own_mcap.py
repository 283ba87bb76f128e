"""MCAP that umi wrote, whose attachments hold the columns."""

import io
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Attachment

from umi_tools.core.streams import Stream
from umi_tools.core.vision.images import Image
from umi_tools.datasets.actions.columns import Columns
from umi_tools.datasets.reader import Reader, require_manifest
from umi_tools.datasets.writers.mcap import CARRIED, MANIFEST, ros_types

_RECORD_HEAD = 9


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Mapped, so that a damaged length asks for no more memory than the file has."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        try:
            yield mapped
        except (McapError, struct.error, OverflowError) as error:
            raise ValueError(f"{path.name} is damaged or cut short") from error


def _attachments(path: Path) -> dict[str, tuple[int, int]]:
    """Each one's place and time."""
    with _opened(path) as file:
        summary = SeekingReader(file).get_summary()
    return {each.name: (each.offset, each.log_time) for each in summary.attachment_indexes} if summary else {}


def is_ours(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".mcap" and MANIFEST in _attachments(path)


class OwnMcap(Reader):
    format = "mcap"

    def _attached(self, name: str) -> bytes:
        with _opened(self.path) as file:
            file.seek(self._attachments[name][0] + _RECORD_HEAD)
            return Attachment.read(ReadDataStream(file)).data

    def open(self) -> None:
        self._attachments = _attachments(self.path)
        self.manifest = require_manifest(self._attached(MANIFEST))
        self.count = len(self._attachments) - 1
        self.layout = self.manifest.layout

    def _arrays(self, episode: int) -> Columns:
        return dict(np.load(io.BytesIO(self._attached(f"episode_{episode}.npz")), allow_pickle=False))

    def columns(self, episode: int) -> Columns:
        return {name: values for name, values in self._arrays(episode).items() if not name.startswith(CARRIED)}

    def streams(self, episode: int) -> dict[str, Stream]:
        arrays = self._arrays(episode).items()
        return {name.removeprefix(CARRIED): Stream(values) for name, values in arrays if name.startswith(CARRIED)}

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        start, end = (self._attachments.get(f"episode_{index}.npz", (0, None))[1] for index in (episode, episode + 1))
        with _opened(self.path) as file:
            topic = f"/{list(self.layout.cameras)[camera]}/compressed"
            for _, _, message in SeekingReader(file).iter_messages([topic], starting_at=start, ending_before=end):
                yield bytes(ros_types().deserialize_cdr(message.data, "sensor_msgs/msg/CompressedImage").data)  # type: ignore[attr-defined]
