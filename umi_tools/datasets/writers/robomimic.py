"""One HDF5 file, as robomimic and diffusion_policy read it."""

import json

import numpy as np

from umi_tools.datasets.actions.columns import ACTION, STATE
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer

from ._hdf5 import EXTRA, hdf5_file, stream_path, write_episode


class RobomimicWriter(Writer):
    file_name = "robomimic.hdf5"
    suffixes = ".hdf5", ".h5"
    loading = """import h5py

with h5py.File({path!r}) as file:
    print(file["mask/train"][:], file["data/demo_0/actions"][:] * file["data"].attrs["action_scale"])"""

    def is_taken(self, name: str) -> bool:
        images = (f"observation.{camera}_image" for camera in self.layout.cameras)
        return super().is_taken(name) or name in (EXTRA, "obs", "actions", *images)

    def start(self) -> None:
        self._rows = 0
        self._largest = np.zeros(())
        self._masks: dict[str, list[str]] = {"train": [], "valid": []}

    def add(self, record: Record) -> None:
        name = f"demo_{sum(map(len, self._masks.values()))}"
        rows = len(record.times)
        last = np.arange(rows) == rows - 1
        arrays = {"actions": record.columns[ACTION], "obs/state": record.columns[STATE]}
        arrays |= {"rewards": (last & record.succeeded).astype(float), "dones": last.astype(int)}
        arrays |= {stream_path(key, "obs"): stream.values for key, stream in record.streams.items()}
        images = {f"obs/{key}_image": shape for key, shape in self.layout.cameras.items()}
        with hdf5_file(self.path) as file:
            demo = file.create_group(f"data/{name}")
            demo.attrs.update(num_samples=rows, ep_meta=json.dumps({"lang": record.task}))
            write_episode(demo, record, arrays, images)
        self._masks["valid" if record.listed.split == "eval" else "train"].append(name)
        self._rows += rows
        self._largest = np.maximum(self._largest, np.abs(record.columns[ACTION]).max(0))

    def finish(self, manifest: Manifest) -> None:
        # robomimic's training script reads this even with rollouts off. Type 2 is its plain Gym wrapper.
        environment = {"env_name": "real", "type": 2, "env_kwargs": {}}
        # It needs actions within [-1, 1]. Dividing by a power of two loses no bits.
        scale = np.exp2(np.ceil(np.log2(np.maximum(self._largest, 1)))).astype(np.float32)
        with hdf5_file(self.path) as file:
            file["data"].attrs.update(total=self._rows, env_args=json.dumps(environment), action_scale=scale)
            for demo in file["data"].values():
                actions = demo["actions"][:] / scale
                del demo["actions"]
                demo["actions"] = actions
            for mask, names in self._masks.items():
                file[f"mask/{mask}"] = np.array(names, "S")
            file["umi_manifest"] = manifest.as_json()


writer = RobomimicWriter
