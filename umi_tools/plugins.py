"""What another package needs to add a camera, reader, writer, hand estimator or quality check. See docs/plugins.md."""

from umi_tools.core.clip import Clip
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout
from umi_tools.core.imu import Imu
from umi_tools.core.streams import POSE, WIDTH, Stream
from umi_tools.datasets.actions.columns import ACTION, STATE
from umi_tools.datasets.manifest import Manifest, read_manifest
from umi_tools.datasets.reader import Reader
from umi_tools.datasets.writer import Record, Writer
from umi_tools.hands.detection.estimators import FoundHand
from umi_tools.qa.peers import Demonstration

__all__ = [
    "ACTION",
    "POSE",
    "STATE",
    "WIDTH",
    "Clip",
    "Convention",
    "Demonstration",
    "FoundHand",
    "Imu",
    "Layout",
    "Manifest",
    "Reader",
    "Record",
    "Stream",
    "Writer",
    "read_manifest",
]
