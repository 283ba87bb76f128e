"""Dataset formats. Each is a module with `write(path, dataset)`, and a line here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    module: str
    file_name: str
    fps: int | None  # Where the user names none; None is the video's own.


FORMATS = {"zarr": Format("umi_zarr", "dataset.zarr.zip", None), "lerobot": Format("lerobot", "lerobot", 30)}
