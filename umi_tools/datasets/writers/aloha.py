"""A folder of episode_N.hdf5, as ALOHA records them and ACT reads them."""

import numpy as np

from umi_tools.core.convention import parse
from umi_tools.datasets.actions.columns import ACTION, STATE
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer

from ._hdf5 import EXTRA, hdf5_file, stream_path, write_episode

_SPEEDS = "observations/qvel"
ACT_COLUMNS = 14  # Its network has two arms built in, so one arm is followed by zeros.


def _as_wide_as_act(values: np.ndarray) -> np.ndarray:
    return np.pad(values, [(0, 0), (0, max(ACT_COLUMNS - values.shape[1], 0))])


class AlohaWriter(Writer):
    file_name = "aloha"
    ignores_splits = True
    own_files = "umi.json", "episode_*[0-9].hdf5"
    loading = """import h5py

with h5py.File({path!r} + "/episode_0.hdf5") as file:  # The first {trained} are the training split.
    print(file["action"][: file.attrs["rows"]])"""

    def is_taken(self, name: str) -> bool:
        return super().is_taken(name) or name in (EXTRA, "observations", "observation.qpos", "observation.images")

    def start(self) -> None:
        self.path.mkdir()
        self._is_for_act = parse(self.settings.export.action or "") == parse("act")
        self._lengths: list[int] = []
        self._padded: list[str] = []

    def add(self, record: Record) -> None:
        state = record.columns[STATE].reshape(len(record.times), -1)
        speeds = np.array(np.gradient(state, record.times, axis=0), "f4")
        arrays = {"action": record.columns[ACTION], "observations/qpos": state, _SPEEDS: speeds}
        padding = max(ACT_COLUMNS - state.shape[1], 0) if self._is_for_act else 0
        if padding:
            arrays = {name: _as_wide_as_act(values) for name, values in arrays.items()}
        arrays |= {stream_path(name, "observations"): stream.values for name, stream in record.streams.items()}
        images = {f"observations/images/{name}": shape for name, shape in self.layout.cameras.items()}
        with hdf5_file(self.path / f"episode_{len(self._lengths)}.hdf5") as file:
            # With `sim` false, ACT starts each chunk one action early, for the sake of its own recorder's lag.
            file.attrs.update(sim=True, compress=False, task=record.task, rows=len(state), padding=padding)
            write_episode(file, record, arrays, images, growable=True)
        self._lengths.append(len(state))
        self._padded = [*arrays, *images]

    def finish(self, manifest: Manifest) -> None:
        """ACT stacks whole episodes, so each is held at its last row until it is as long as the longest."""
        longest = max(self._lengths)
        for index, length in enumerate(self._lengths):
            with hdf5_file(self.path / f"episode_{index}.hdf5") as file:
                for name in self._padded:
                    file[name].resize(longest, 0)
                    if length < longest:
                        file[name][length:] = 0 if name == _SPEEDS else file[name][length - 1]
        manifest.write(self.path / "umi.json")


writer = AlohaWriter
