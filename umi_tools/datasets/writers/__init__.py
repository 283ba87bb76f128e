"""A module for each format, named as `--format` names it. Its `writer` is a subclass of `Writer`."""

from umi_tools.core.registry import Registry

WRITERS = Registry("writers", __name__, "writer", first=("zarr",))
