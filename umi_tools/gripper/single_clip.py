"""One gripper's clip by itself, with no session and no cache."""

from dataclasses import replace
from pathlib import Path

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Rail
from umi_tools.core.tracks import WidthTrack
from umi_tools.core.vision.overlays import draw_tags, overlay_size, write_mp4
from umi_tools.ingest import video
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.footage import Footage
from umi_tools.ingest.probe import Probe, probe_clip
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.worker import use_one_thread

from .decoding import Wanted, decode_clip
from .stages import calibrate_rail, count_closings, find_rail, find_widths
from .width import bridge_gaps

_UNSHUT = Finding(
    "no_gripper_calibration",
    "This clip does not show how far the gripper shuts, so the widths may all be off by the same amount.",
    "Give a calibration.json from `umi process` to --calibration, or set gripper.closed_separation.",
)


def decode_alone(path: Path, settings: Settings, priors: Priors, wanted: Wanted) -> tuple[Probe, Decoded]:
    use_one_thread()
    probe = probe_clip(path, settings.gripper)
    recording = Recording.of(Footage(path, path.name), probe, "", settings.gripper)
    return probe, decode_clip(recording, priors.camera(probe), settings.gripper, wanted)


def rail_of(path: Path, settings: Settings, priors: Priors) -> tuple[Probe, Decoded, Rail]:
    """From a clip of the gripper opening and shutting."""
    probe, decoded = decode_alone(path, settings, priors, Wanted(fingers=True))
    return probe, decoded, calibrate_rail(decoded, decoded.lens, settings.gripper)


def widths_of(path: Path, settings: Settings, priors: Priors) -> tuple[Probe, Decoded, WidthTrack]:
    probe, decoded = decode_alone(path, settings, priors, Wanted(fingers=True))
    rail = priors.rail(probe)
    if rail is None and count_closings(decoded) >= 2:
        rail = find_rail(decoded, decoded.lens, settings.gripper)
    widths = find_widths(decoded, decoded.lens, settings.gripper, rail)
    widths = bridge_gaps(widths, settings.width.longest_bridge_s)
    return probe, decoded, widths if rail else replace(widths, findings=(_UNSHUT, *widths.findings))


def draw_widths(path: Path, probe: Probe, decoded: Decoded, widths: WidthTrack, destination: Path) -> None:
    size = overlay_size(probe.clip.size)
    images = (frame.rgb(size) for frame in video.frames(path, probe.upside_down))
    corners = (decoded.corners + 0.5) * size[1] / probe.clip.size[1] - 0.5
    write_mp4(destination, draw_tags(images, corners, widths), probe.clip.fps)
