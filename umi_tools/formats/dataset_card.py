"""The page that goes with a dataset: what it holds, what its actions mean, and how to load it."""

import re
from collections import Counter

from .manifest import convention_of
from .writer import Manifest

_LEROBOT = """from lerobot.datasets.lerobot_dataset import LeRobotDataset

dataset = LeRobotDataset("local/dataset", root={path!r}, episodes=list(range({trained})))  # The training split.
print(dataset[0]["action"], dataset[0]["task"])"""
_LOADING = {
    "zarr": """import imagecodecs.numcodecs, zarr

imagecodecs.numcodecs.register_codecs()
root = zarr.open_group(zarr.storage.ZipStore({path!r}, mode="r"), mode="r")
ends = root["meta/episode_ends"][:{trained}]  # The training split.
print(root["data/robot0_eef_pos"][: ends[0]])""",
    "lerobot": _LEROBOT,
    "lerobot21": _LEROBOT,
    "robomimic": """import h5py

with h5py.File({path!r}) as file:
    print(file["mask/train"][:], file["data/demo_0/actions"][:])""",
    "aloha": """import h5py

with h5py.File({path!r} + "/episode_0.hdf5") as file:  # The first {trained} are the training split.
    print(file["action"][: file.attrs["rows"]])""",
    "rlds": """import tensorflow_datasets as tfds

for episode in tfds.builder_from_directory({path!r} + "/1.0.0").as_dataset(split="all").take(1):
    print([step["action"] for step in episode["steps"]])""",
    "mcap": """from mcap.reader import make_reader

with open({path!r}, "rb") as file:
    print([channel.topic for channel in make_reader(file).get_summary().channels.values()])""",
}
_MODES = {
    "absolute": "where the next row is, or what was commanded if that was recorded",
    "delta": "the step from this row to the next",
    "relative": "the next rows, each measured from this one",
}
_UNSCALED = (
    "The positions of {count} episode(s), whose rows have metric = false, are the camera's and in an arbitrary unit."
    " Any joints of theirs are padding"
)
_MOST_TASKS = 20


def _text(words: str) -> str:
    """So that it is shown, and not read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&#!~])", r"\\\1", " ".join(words.split()))


def dataset_card(manifest: Manifest, path: str) -> str:
    episodes, convention = manifest["episodes"], convention_of(manifest)
    trained, rows = sum(each["split"] != "eval" for each in episodes), sum(each["rows"] for each in episodes)
    tasks = Counter(task for each in episodes for task in each["tasks"])
    unscaled = sum(not each["metric"] for each in episodes)
    facts = {
        "Episodes": f"{len(episodes)}: {trained} to train on, and then {len(episodes) - trained} to evaluate on",
        "Rows": f"{rows}, at {manifest['fps']:.4g} a second",
        "Robot": manifest["robot"],
        "Cameras": ", ".join(f"{name} ({width}x{height})" for name, (height, width) in manifest["cameras"].items())
        or "none",
        "Status": ", ".join(f"{count} {status}" for status, count in Counter(e["status"] for e in episodes).items()),
        "Not in metres": _UNSCALED.format(count=unscaled) if unscaled else "",
        "Convention": manifest["action"],
        "An action is": _MODES[convention.mode] if convention else "whatever it was in the source",
        "State": ", ".join(manifest["names"].get("observation.state") or []),
        "Fully open": f"{manifest['stroke']} m" if manifest["stroke"] else "",
    }
    return "\n".join([
        "---\ntask_categories:\n- robotics\n---\n",
        f"# {_text(path)}\n",
        f"Written by umi {manifest['umi_version']}. Its manifest says where each episode came from.\n",
        "| | |\n|---|---|",
        *(f"| {name} | {_text(value)} |" for name, value in facts.items() if value),
        "\n## Tasks\n",
        *(f"- {_text(task)} ({count})" for task, count in tasks.most_common(_MOST_TASKS)),
        "\n## Loading\n\nFrom the folder that holds it:\n",
        f"```python\n{_LOADING[manifest['format']].format(path=path, trained=trained or len(episodes))}\n```\n",
    ])  # fmt: skip
