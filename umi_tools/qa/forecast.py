"""What will go wrong with a session, told while there is still time to film again."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from umi_tools.align.rig import clock_spells
from umi_tools.config import Settings
from umi_tools.core.clip import Role, clock_text
from umi_tools.core.findings import Finding
from umi_tools.ingest.decoding import LONGEST_S
from umi_tools.ingest.recordings import Recording, by_camera
from umi_tools.ingest.roles import with_role

_SHORTEST_S = 1.2
_SHORTEST_MAP_S = 10.0
_TOGETHER_S = 2.0
_GOPRO_FACTORY_CLOCK_S = 1_483_228_800  # A camera that has lost its time says 2016, or earlier.
_SET_CLOCKS = "Set every camera's clock from one QR code, and leave the microphones uncovered."


def _mode(recording: Recording) -> str:
    width, height = recording.clip.size
    return f"{width}x{height} at {recording.clip.fps:.4g} fps"


def describe_cameras(recordings: list[Recording]) -> dict[str, Any]:
    return {
        name: {
            "model": own[0].clip.model,
            "clips": len(own),
            "modes": sorted(set(map(_mode, own))),
            "grippers": sorted({each.gripper for each in own if each.gripper is not None}),
            "clock": [clock_text(each.start_s) for each in (own[0], own[-1]) if each.start_s],
        }
        for name, own in by_camera(recordings).items()
    }


def forecast_clip(recording: Recording, settings: Settings) -> Iterator[Finding]:
    seconds = recording.clip.seconds
    tag = settings.table_tag.number
    if settings.tool == "hands":
        return
    if seconds > LONGEST_S * recording.clip.chapters:
        message = f"It is over the limit of {LONGEST_S // 60} minutes."
        yield Finding("too_long", message, "Stop the camera between demonstrations.")
    if recording.clip.maybe_stabilised:
        message = "Its camera does not say whether stabilisation was on. If it was, `umi process` will find no poses."
        yield Finding("maybe_stabilised", message, "Check on the camera that it is off.")
    if seconds < _SHORTEST_S:
        yield Finding("too_short", "It is too short to track.", "Film it again.")
    if recording.role != Role.MAPPING:
        if not recording.probe.fingers:
            yield Finding("tags_hidden", "No finger tags were seen in it.", "Unless it is an extra view, uncover them.")
        return
    if tag not in recording.probe.tags:
        remedy = "Lay the tag on the table, and film the mapping clip again."
        yield Finding("no_table_tag", f"Table tag {tag} was not seen in it.", remedy)
    if seconds < _SHORTEST_MAP_S:
        yield Finding("no_map", "It is short for a mapping clip.", "Film half a minute all around the workspace.")


def _clocks(recordings: list[Recording]) -> Iterator[Finding]:
    timed = [each for each in recordings if each.start_s is not None]
    for name, own in by_camera(timed).items():
        first_s, last_s = (each.start_s or 0 for each in (own[0], own[-1]))
        if first_s < _GOPRO_FACTORY_CLOCK_S or len(clock_spells(own)) > 1:
            message = f"Its clock reads {clock_text(first_s)} to {clock_text(last_s)}, and may have been reset."
            yield Finding("clock_reset", message, _SET_CLOCKS, source=f"camera {name}")
    cameras = by_camera(with_role(timed, Role.DEMONSTRATION))
    starts = {name: np.array([each.start_s for each in own], float) for name, own in cameras.items()}
    for (first, a), (second, b) in combinations(starts.items(), 2):
        if len(a) != len(b):
            message = f"Camera {first} has {len(a)} demonstrations, and camera {second} has {len(b)}."
            yield Finding("missed_take", message, "If they filmed together, film the missed takes again.")
        if (apart := float(np.median(np.abs(a[:, None] - b).min(1)))) > _TOGETHER_S:
            message = f"The clips of cameras {first} and {second} start {apart:.0f} s apart by their clocks"
            yield Finding("clock_skew", f"{message}, so pairing will rest on their sound.", _SET_CLOCKS)


def forecast_session(recordings: list[Recording]) -> Iterator[Finding]:
    yield from _clocks(recordings)
    demonstrations = with_role(recordings, Role.DEMONSTRATION)
    if demonstrations and not with_role(recordings, Role.MAPPING):
        remedy = "Film half a minute all around the workspace with the table tag in view."
        yield Finding("no_map", "No clip looks like a mapping clip.", remedy)
    calibrated = {(each.camera, each.gripper) for each in with_role(recordings, Role.GRIPPER_CALIBRATION)}
    for camera, _ in sorted(
        {(each.camera, each.gripper) for each in demonstrations if each.probe.fingers} - calibrated
    ):
        message = "No clip looks like its gripper's calibration."
        remedy = "Film the gripper opening and shutting fully five times."
        yield Finding("no_gripper_calibration", message, remedy, source=f"camera {camera}")
    if len(modes := sorted(set(map(_mode, demonstrations)))) > 1:
        yield Finding(
            "mixed_modes", f"Demonstrations were filmed at {' and '.join(modes)}.", "Use one mode throughout."
        )
