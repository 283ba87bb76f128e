"""The type of every option that names a file or a folder, here or in a bucket."""

from pathlib import Path
from typing import Any, Literal

import click

from umi_tools.core.versions import split_version
from umi_tools.runtime.storage.addresses import address_of


class Place(click.Path):
    """Gives a path. A URL's is in the command's mirror, which holds all of it, only its `names`, or `nothing`."""

    def __init__(self, mirrored: Literal["all", "names", "nothing"] = "all", **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)
        self._mirrored = mirrored

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if address := address_of(value):
            from umi_tools.runtime.storage.mirror import current_mirror

            mirror = current_mirror()
            is_pulled = self._mirrored != "nothing"
            value = mirror.pull(address, self._mirrored == "names") if is_pulled else mirror.path_of(address)
        dataset, version = split_version(Path(value))
        found = super().convert(dataset if version and self.exists else value, param, ctx)
        return Path(value) if version and self.exists else found
