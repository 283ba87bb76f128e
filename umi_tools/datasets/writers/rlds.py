"""RLDS, as tensorflow-datasets stores it: a record for each episode, in shards."""

import json
import re
from collections import defaultdict
from itertools import cycle
from typing import Any

import numpy as np

from umi_tools.core.streams import ROW_TASK, Stream
from umi_tools.core.vision.images import as_jpeg
from umi_tools.datasets.actions.columns import OWN_COLUMNS, STATE
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer

VERSION = "1.0.0"
SPLITS = {"train": "train", "eval": "val"}
_SHARD_BYTES = 128 << 20
_INSTRUCTIONS = "language_instruction", "language_instruction_2", "language_instruction_3"
_OF_EACH_STEP = "is_first", "is_last", "is_terminal", "reward", "discount", *_INSTRUCTIONS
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


def _typed(values: Any) -> tuple[list, str]:
    if isinstance(values, list):
        return values, "byte"
    if values.dtype.kind == "f":
        return values.ravel().tolist(), "float"
    return values.ravel().astype(int).tolist(), "int"


def _nested(features: dict[str, Any]) -> dict[str, Any]:
    """From features that are named by their paths."""
    own = {name: feature for name, feature in features.items() if "/" not in name}
    groups = defaultdict[str, dict](dict)
    for name in features.keys() - own.keys():
        groups[name.split("/")[0]][name.split("/", 1)[1]] = features[name]
    own |= {name: _nested(group) for name, group in groups.items()}
    if "steps" in own:
        own["steps"] = {
            "pythonClassName": f"{_CLASSES}.dataset_feature.Dataset",
            "sequence": {"feature": own["steps"], "length": "-1"},
        }
    return {"pythonClassName": f"{_CLASSES}.features_dict.FeaturesDict", "featuresDict": {"features": own}}


class RldsWriter(Writer):
    file_name = "rlds"
    own_files = "umi.json", f"{VERSION}/*.tfrecord-*", f"{VERSION}/dataset_info.json", f"{VERSION}/features.json"
    loading = """import tensorflow_datasets as tfds

for episode in tfds.builder_from_directory({path!r} + "/1.0.0").as_dataset(split="all").take(1):
    print([step["action"] for step in episode["steps"]])"""

    def is_taken(self, name: str) -> bool:
        own = *OWN_COLUMNS, *_OF_EACH_STEP, "observation", *(f"observation.{camera}" for camera in self.layout.cameras)
        return name in own or any(name.startswith(f"{each}.") for each in own if each != "observation")

    def rounds(self, stream: Stream) -> bool:
        return stream.values.dtype == np.float64

    def start(self) -> None:
        name = re.sub(r"[^a-z0-9]+", "_", self.path.name.lower()).strip("_")
        self._name = name if name[:1].isalpha() else f"umi_{name}"
        self._folder = self.path / VERSION
        self._folder.mkdir(parents=True)
        self._shards = defaultdict[str, list[int]](list)
        self._features: dict[str, Any] = {}
        self._file: Any = None

    def _values(self, record: Record) -> dict[str, Any]:
        """Arrays, or lists of bytes."""
        rows = np.arange(len(record.times))
        last = rows == rows[-1]
        steps: dict[str, Any] = record.columns | {"timestamp": record.times.astype("f4")}
        steps |= {"is_first": rows == 0, "is_last": last, "is_terminal": last}
        steps |= {"reward": (last & record.succeeded).astype("f4"), "discount": np.ones(len(rows), "f4")}
        for name, stream in record.streams.items():
            is_text = stream.values.dtype.kind == "U"
            steps[name] = [text.encode() for text in stream.values] if is_text else stream.values
        phrasings = [record.task, *(task for task in record.listed.tasks if task != record.task)]
        for name, task in zip(_INSTRUCTIONS, cycle(phrasings), strict=False):
            tasks = record.row_tasks if ROW_TASK in record.streams else [task] * len(rows)
            steps[name] = [each.encode() for each in tasks]
        values = {step_key(name): each for name, each in steps.items()}
        for camera, key in enumerate(self.layout.cameras):
            values[f"steps/observation/{key}"] = list(map(as_jpeg, record.images(camera)))
        values["episode_metadata/id"] = [record.listed.id.encode()]
        values["episode_metadata/file_path"] = [",".join(record.listed.sources).encode()]
        return values

    def add(self, record: Record) -> None:
        values = self._values(record)
        split = SPLITS[record.listed.split or "train"]
        images = {f"steps/observation/{key}": shape for key, shape in self.layout.cameras.items()}
        self._features = {name: _feature(each, images.get(name)) for name, each in values.items()}
        if not self._file or not self._shards[split] or self._file.file.tell() > _SHARD_BYTES:
            self.close()
            from tfrecord.writer import TFRecordWriter  # It loads PyTorch, where that is installed.

            self._file = TFRecordWriter(str(self._folder / f"{split}-{len(self._shards[split])}"))
            self._shards[split].append(0)
        self._shards[split][-1] += 1
        self._file.write({name: _typed(each) for name, each in values.items()})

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
        info["description"] = f"Actions: {manifest.action}."
        for name, content in {"dataset_info": info, "features": _nested(self._features)}.items():
            (self._folder / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True))
        manifest.write(self.path / "umi.json")

    def close(self) -> None:
        if self._file:
            self._file.close()


writer = RldsWriter
