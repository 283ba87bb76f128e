"""A folder of episode_N.hdf5, as ALOHA records them and ACT reads them."""

import json

import h5py
import numpy as np

from .columns import ACTION, STATE
from .hdf5 import write_extras, write_images
from .writer import Item, Manifest, Writer


class FormatWriter(Writer):
    def start(self) -> None:
        self.path.mkdir()
        self._lengths = list[int]()

    def add(self, item: Item) -> None:
        state = item.columns[STATE].reshape(len(item.times), -1)
        arrays = {"action": item.columns[ACTION], "observations/qpos": state}
        with h5py.File(self.path / f"episode_{len(self._lengths)}.hdf5", "w") as file:
            # With `sim` false, ACT starts each chunk one action early, for the sake of its own recorder's lag.
            file.attrs.update(sim=True, compress=False, task=item.task, rows=len(state))
            for name, values in (
                arrays | {"observations/qvel": np.array(np.gradient(state, item.times, axis=0), "f4")}
            ).items():
                file.create_dataset(name, data=values, maxshape=(None, *values.shape[1:]))
            for camera, (key, shape) in enumerate(self.layout.cameras.items()):
                write_images(file, f"observations/images/{key}", item, camera, shape)
            write_extras(file, item)
        self._lengths.append(len(state))

    def finish(self, manifest: Manifest) -> None:
        """ACT stacks whole episodes, so each is held at its last row until it is as long as the longest."""
        longest = max(self._lengths)
        for index, length in enumerate(self._lengths):
            with h5py.File(self.path / f"episode_{index}.hdf5", "r+") as file:
                images = (f"observations/images/{key}" for key in self.layout.cameras)
                for name in ("action", "observations/qpos", "observations/qvel", *images):
                    last = file[name][length - 1] * (name != "observations/qvel")
                    file[name].resize(longest, 0)
                    file[name][length:] = last
        (self.path / "umi.json").write_text(json.dumps(manifest, indent=1))

    def close(self) -> None:
        """No file stays open between episodes."""
