"""What each maker's files say of themselves. A module here has `read_clip`, which gives None for another maker's."""

from pathlib import Path

from umi_tools.core.clip import Clip
from umi_tools.core.registry import Registry

CAMERAS = Registry("cameras", __name__, "read_clip")
_ANY_MP4 = "gopro"  # It also reads a plain video, so it is asked last.


def read_clip(path: Path) -> Clip:
    """Raises UmiError for a file that cannot be used at all."""
    for name in CAMERAS:
        if name != _ANY_MP4 and (clip := CAMERAS[name](path)):
            return clip
    return CAMERAS[_ANY_MP4](path)
