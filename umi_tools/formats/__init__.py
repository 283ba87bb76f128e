"""The formats that are written: each is a module with a `FormatWriter`, and a line here. See also `readers`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    module: str
    name: str  # In an output folder.
    fps: int | None = None  # Where the user names none; None is the source's own.
    suffixes: tuple[str, ...] = ()  # Where it is one file.
    parts: tuple[str, ...] = ()  # Where it is a folder: what in it belongs to the dataset.


_LEROBOT = "data", "meta", "videos", "README.md"
FORMATS = {
    "zarr": Format("umi_zarr", "dataset.zarr.zip", suffixes=(".zip",)),
    "lerobot": Format("lerobot", "lerobot", 30, parts=_LEROBOT),
    "lerobot21": Format("lerobot21", "lerobot21", 30, parts=_LEROBOT),
    "robomimic": Format("robomimic", "robomimic.hdf5", suffixes=(".hdf5", ".h5")),
    "aloha": Format("aloha", "aloha", parts=("episode_*.hdf5", "umi.json", "README.md")),
    "rlds": Format("rlds", "rlds", parts=("1.0.0", "umi.json", "README.md")),
    "mcap": Format("ros_mcap", "dataset.mcap", suffixes=(".mcap",)),
}
