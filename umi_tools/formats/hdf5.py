"""What the HDF5 layouts share."""

import h5py
import numpy as np

from umi_tools.core.images import as_rgb

from .columns import ACTION, STATE
from .writer import Item

EXTRA = "umi"  # The group for the columns that trainers do not read.


def write_images(group: h5py.Group, name: str, item: Item, camera: int, shape: tuple[int, int]) -> None:
    """Uncompressed, as both trainers record them, and so as they read them fastest."""
    size = len(item.times), *shape, 3
    array = group.create_dataset(name, size, "u1", chunks=(1, *size[1:]), maxshape=(None, *size[1:]))
    for row, image in enumerate(item.images(camera)):
        array.id.write_direct_chunk((row, 0, 0, 0), np.ascontiguousarray(as_rgb(image)).tobytes())


def write_extras(group: h5py.Group, item: Item) -> None:
    for name, values in (item.columns | {"timestamp": item.times}).items():
        if name not in (STATE, ACTION):
            group[f"{EXTRA}/{name}"] = values
