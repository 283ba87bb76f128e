"""RLDS, as tensorflow-datasets stores it: a record for each episode, in shards."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
from tfrecord.writer import TFRecordWriter

from umi_tools.core.images import as_jpeg

from .columns import STATE
from .writer import Item, Manifest, Writer

VERSION = "1.0.0"
SPLITS = {"train": "train", "eval": "val"}
_SHARD_BYTES, _PHRASINGS = 128 << 20, 3
_CLASSES = "tensorflow_datasets.core.features"


def step_key(column: str) -> str:
    return "steps/" + ("observation/state" if column == STATE else column.replace(".", "/"))


def _feature(values: Any, image: tuple[int, int] | None) -> dict[str, Any]:
    if image:
        layout = {"shape": {"dimensions": [*map(str, image), "3"]}, "dtype": "uint8", "encodingFormat": "jpeg"}
        return {"pythonClassName": f"{_CLASSES}.image_feature.Image", "image": layout}
    if isinstance(values, list):
        return {"pythonClassName": f"{_CLASSES}.text_feature.Text", "text": {}}
    tensor = {"shape": {"dimensions": list(map(str, values.shape[1:]))}, "dtype": values.dtype.name, "encoding": "none"}
    return {"pythonClassName": f"{_CLASSES}.tensor_feature.Tensor", "tensor": tensor}


def _nested(features: dict[str, Any]) -> dict[str, Any]:
    """From features that are named by their paths."""
    own, groups = {name: feature for name, feature in features.items() if "/" not in name}, defaultdict[str, dict](dict)
    for name in features.keys() - own.keys():
        groups[name.split("/")[0]][name.split("/", 1)[1]] = features[name]
    own |= {name: _nested(group) for name, group in groups.items()}
    if "steps" in own:
        own["steps"] = {
            "pythonClassName": f"{_CLASSES}.dataset_feature.Dataset",
            "sequence": {"feature": own["steps"], "length": "-1"},
        }
    return {"pythonClassName": f"{_CLASSES}.features_dict.FeaturesDict", "featuresDict": {"features": own}}


class FormatWriter(Writer):
    def start(self) -> None:
        self._folder, self._name = (
            self.path / VERSION,
            re.sub(r"^(?![a-z])|[^a-z0-9]+", "_", self.path.name.lower()).strip("_"),
        )
        self._name = self._name if self._name[:1].isalpha() else f"umi_{self._name}"
        self._folder.mkdir(parents=True)
        self._shards, self._features = defaultdict[str, list[int]](list), dict[str, Any]()
        self._file: TFRecordWriter | None = None

    def _values(self, item: Item) -> dict[str, Any]:
        rows, card = np.arange(len(item.times)), item.card
        last, success = rows == rows[-1], card.metadata.get("success") != "false"
        steps = item.columns | {"timestamp": item.times.astype("f4"), "is_first": rows == 0, "is_last": last}
        steps |= {"is_terminal": last, "reward": (last & success).astype("f4"), "discount": np.ones(len(rows), "f4")}
        values: dict[str, Any] = {step_key(name): each for name, each in steps.items()}
        phrasings = [item.task, *(task for task in card.tasks if task != item.task)] * _PHRASINGS
        for suffix, task in zip(("", "_2", "_3"), phrasings, strict=False):
            values[f"steps/language_instruction{suffix}"] = [task.encode()] * len(rows)
        for camera, key in enumerate(self.layout.cameras):
            values[f"steps/observation/{key}"] = list(map(as_jpeg, item.images(camera)))
        return values | {
            "episode_metadata/id": [card.id.encode()],
            "episode_metadata/file_path": [",".join(card.sources).encode()],
        }

    def add(self, item: Item) -> None:
        values, split = self._values(item), SPLITS[item.card.split or "train"]
        images = {f"steps/observation/{key}": shape for key, shape in self.layout.cameras.items()}
        self._features = {name: _feature(each, images.get(name)) for name, each in values.items()}
        if not self._file or not self._shards[split] or self._file.file.tell() > _SHARD_BYTES:
            self.close()
            self._file = TFRecordWriter(str(self._folder / f"{split}-{len(self._shards[split])}"))
            self._shards[split].append(0)
        self._shards[split][-1] += 1
        self._file.write({
            name: (each, "byte") if isinstance(each, list) else
            (each.ravel().tolist(), "float") if each.dtype.kind == "f" else (each.ravel().astype(int).tolist(), "int")
            for name, each in values.items()
        })  # fmt: skip

    def finish(self, manifest: Manifest) -> None:
        self.close()
        splits = []
        for split, lengths in self._shards.items():
            names = (f"{self._name}-{split}.tfrecord-{shard:05}-of-{len(lengths):05}" for shard in range(len(lengths)))
            files = [
                (self._folder / f"{split}-{shard}").rename(self._folder / name) for shard, name in enumerate(names)
            ]
            sizes = {
                "numBytes": str(sum(file.stat().st_size for file in files)),
                "shardLengths": list(map(str, lengths)),
            }
            splits.append({"name": split, "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}", **sizes})
        info = {"name": self._name, "version": VERSION, "fileFormat": "tfrecord", "splits": splits}
        info["description"] = f"Actions: {manifest['action']}."
        for name, content in {"dataset_info": info, "features": _nested(self._features)}.items():
            (self._folder / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True))
        (self.path / "umi.json").write_text(json.dumps(manifest, indent=1))

    def close(self) -> None:
        if self._file:
            self._file.close()
