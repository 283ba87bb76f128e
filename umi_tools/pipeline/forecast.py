"""What will go wrong with a session, told while there is still time to film again."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import numpy as np

from umi_tools.core.clip import Role, clock_text
from umi_tools.core.findings import Finding

from .pairing import clock_spells
from .settings import Settings
from .takes import Take
from .watching import LONGEST_S

_SHORTEST_S, _SHORTEST_MAP_S, _TOGETHER_S = 1.2, 10.0, 2.0
_GOPRO_FACTORY_CLOCK_S = 1_483_228_800  # A camera that has lost its time says 2016, or earlier.
_SET_CLOCKS = "Set every camera's clock from one QR code, and leave the microphones uncovered."


def _by_camera(takes: list[Take]) -> dict[str, list[Take]]:
    cameras = defaultdict(list)
    for take in sorted(takes, key=lambda take: take.start_s or 0):
        cameras[take.camera].append(take)
    return cameras


def _mode(take: Take) -> str:
    return f"{take.look.clip.size[0]}x{take.look.clip.size[1]} at {take.look.clip.fps:.4g} fps"


def cameras(takes: list[Take]) -> dict[str, Any]:
    return {
        name: {
            "model": own[0].look.clip.model,
            "clips": len(own),
            "modes": sorted(set(map(_mode, own))),
            "grippers": sorted({take.gripper for take in own if take.gripper is not None}),
            "clock": [clock_text(take.start_s) for take in (own[0], own[-1]) if take.start_s],
        }
        for name, own in _by_camera(takes).items()
    }


def of_clip(take: Take, role: Role, settings: Settings) -> list[Finding]:
    seconds, tag, gripper = take.look.clip.seconds, settings.table_tag.number, settings.tool == "gripper"
    expected = {
        Finding(
            "too_long", f"It is over the limit of {LONGEST_S // 60} minutes.", "Stop the camera between demonstrations."
        ): seconds > LONGEST_S,
        Finding("too_short", "It is too short to track.", "Film it again."): seconds < _SHORTEST_S,
        Finding("tags_hidden", "No finger tags were seen in it.", "Unless it is an extra view, uncover them."): gripper
        and role != Role.MAPPING
        and not take.look.fingers,
        Finding(
            "no_table_tag",
            f"Table tag {tag} was not seen in it.",
            "Lay the tag on the table, and film the mapping clip again.",
        ): role == Role.MAPPING and tag not in take.look.tags,
        Finding("no_map", "It is short for a mapping clip.", "Film half a minute all around the workspace."): role
        == Role.MAPPING
        and seconds < _SHORTEST_MAP_S,
    }
    return [finding for finding, applies in expected.items() if applies]


def _clocks(takes: list[Take], roles: dict[str, Role]) -> list[Finding]:
    timed, findings = _by_camera([take for take in takes if take.start_s is not None]), []
    for name, own in timed.items():
        if (own[0].start_s or 0) < _GOPRO_FACTORY_CLOCK_S or len(clock_spells(own)) > 1:
            message = (
                f"Its clock reads {clock_text(own[0].start_s or 0)} to {clock_text(own[-1].start_s or 0)},"
                " and may have been reset."
            )
            findings.append(Finding("clock_reset", message, _SET_CLOCKS, source=f"camera {name}"))
    starts = {
        name: np.array([t.start_s for t in own if roles[t.id] == Role.DEMONSTRATION], float)
        for name, own in timed.items()
    }
    for (first, a), (second, b) in combinations(((name, each) for name, each in starts.items() if len(each)), 2):
        if len(a) != len(b):
            message = f"Camera {first} has {len(a)} demonstrations, and camera {second} has {len(b)}."
            findings.append(Finding("missed_take", message, "If they filmed together, film the missed takes again."))
        if (apart := float(np.median(np.abs(a[:, None] - b).min(1)))) > _TOGETHER_S:
            message = (
                f"The clips of cameras {first} and {second} start {apart:.0f} s apart by their clocks,"
                " so pairing will rest on their sound."
            )
            findings.append(Finding("clock_skew", message, _SET_CLOCKS))
    return findings


def of_session(takes: list[Take], roles: dict[str, Role], settings: Settings) -> list[Finding]:
    demonstrations, findings = [take for take in takes if roles[take.id] == Role.DEMONSTRATION], _clocks(takes, roles)
    if demonstrations and Role.MAPPING not in roles.values():
        remedy = "Film half a minute all around the workspace with the table tag in view."
        findings.append(Finding("no_map", "No clip looks like a mapping clip.", remedy))
    calibrated = {(take.camera, take.gripper) for take in takes if roles[take.id] == Role.GRIPPER_CALIBRATION}
    for camera, _ in sorted({(take.camera, take.gripper) for take in demonstrations if take.look.fingers} - calibrated):
        remedy = "Film the gripper opening and shutting fully five times."
        findings.append(
            Finding(
                "no_gripper_calibration",
                "No clip looks like its gripper's calibration.",
                remedy,
                source=f"camera {camera}",
            )
        )
    if len(modes := sorted(set(map(_mode, demonstrations)))) > 1:
        findings.append(
            Finding("mixed_modes", f"Demonstrations were filmed at {' and '.join(modes)}.", "Use one mode throughout.")
        )
    return findings
