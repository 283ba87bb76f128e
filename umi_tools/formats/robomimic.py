"""One HDF5 file, as robomimic and diffusion_policy read it."""

import json

import h5py
import numpy as np

from .columns import ACTION, STATE
from .hdf5 import write_extras, write_images
from .writer import Item, Manifest, Writer


class FormatWriter(Writer):
    def start(self) -> None:
        self._file, self._rows = h5py.File(self.path, "w"), 0
        self._masks: dict[str, list[str]] = {"train": [], "valid": []}

    def add(self, item: Item) -> None:
        name, last = f"demo_{sum(map(len, self._masks.values()))}", np.arange(len(item.times)) == len(item.times) - 1
        demo = self._file.create_group(f"data/{name}")
        demo.attrs.update(num_samples=len(last), ep_meta=json.dumps({"lang": item.task}))
        demo["actions"], demo["obs/state"] = item.columns[ACTION], item.columns[STATE]
        demo["rewards"], demo["dones"] = last * float(item.card.metadata.get("success") != "false"), last.astype(int)
        for camera, (key, shape) in enumerate(self.layout.cameras.items()):
            write_images(demo, f"obs/{key}_image", item, camera, shape)
        write_extras(demo, item)
        self._masks["valid" if item.card.split == "eval" else "train"].append(name)
        self._rows += len(last)

    def finish(self, manifest: Manifest) -> None:
        # robomimic's training script reads this even with rollouts off. Type 2 is its plain Gym wrapper.
        self._file["data"].attrs.update(
            total=self._rows, env_args=json.dumps({"env_name": "real", "type": 2, "env_kwargs": {}})
        )
        for mask, names in self._masks.items():
            self._file[f"mask/{mask}"] = np.array(names, "S")
        self._file["umi_manifest"] = json.dumps(manifest)

    def close(self) -> None:
        self._file.close()
