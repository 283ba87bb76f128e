"""The gripper's cached stages. Each takes a decoded clip."""

from dataclasses import replace

import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper, Rail
from umi_tools.core.tracks import WidthTrack
from umi_tools.core.vision import tags
from umi_tools.core.vision.lens import Lens
from umi_tools.ingest.decoding import Decoded
from umi_tools.slam.frontend.held_objects import Grasp, grasps

from . import width


def count_closings(decoded: Decoded) -> int:
    return width.closings(decoded.corners, decoded.lens)


def _corners(decoded: Decoded, lens: Lens) -> np.ndarray:
    corners = decoded.corners.copy()
    found = np.isfinite(corners).all((2, 3))
    corners[found] = tags.refitted(corners[found], decoded.lens, lens)
    return corners


def find_rail(decoded: Decoded, lens: Lens, gripper: Gripper) -> Rail:
    if rail := width.measure_rail(_corners(decoded, lens), lens, gripper):
        return rail
    pairs = " or ".join(f"{left} and {right}" for left, right in gripper.tag_pairs)
    message = f"No frame shows both finger tags ({pairs}), so the gripper cannot be measured."
    raise UmiError("tags_hidden", message, "Uncover the tags. If they have other numbers, set gripper.tag_pairs.")


def calibrate_rail(decoded: Decoded, lens: Lens, gripper: Gripper) -> Rail:
    rail = find_rail(decoded, lens, gripper)
    if not count_closings(decoded):
        message = "The fingers never open and shut in it, so it cannot calibrate the gripper."
        raise UmiError("no_gripper_calibration", message, "Film the gripper opening and shutting fully five times.")
    return rail


def find_widths(
    decoded: Decoded, lens: Lens, gripper: Gripper, rail: Rail | None, closed: float | None = None
) -> WidthTrack:
    """Each frame's width. With no calibrated rail, the fingers shut at `closed`, or as this clip suggests."""
    corners = _corners(decoded, lens)
    own = width.measure_rail(corners, lens, gripper)
    findings = []
    if rail is None:
        own = own or find_rail(decoded, lens, gripper)
        rail = replace(own, closed=closed or min(own.closed, gripper.closed_separation))
    elif own and (knock := width.knocked(own, rail)):
        rail = replace(own, closed=rail.closed)
        findings.append(knock)
    return replace(width.widths(corners, decoded.times, lens, rail), findings=tuple(findings))


def find_grasps(decoded: Decoded, gripper: Gripper) -> tuple[Grasp, ...]:
    """By the clip's own rail, since the session's is calibrated only after its poses."""
    if not np.isfinite(decoded.corners).all((1, 2, 3)).any():
        return ()
    return grasps(find_widths(decoded, decoded.lens, gripper, None), np.array(gripper.tool_in_camera))


def no_widths(decoded: Decoded) -> WidthTrack:
    zeros = np.zeros(len(decoded.times))
    message = "No capture of the session shows finger tags, so widths are stored as 0."
    finding = Finding("no_width", message, "If it was on a gripper, keep the tags in view, or set gripper.tag_pairs.")
    return WidthTrack(decoded.times, zeros, zeros.astype(int), zeros == 0, (finding,))
