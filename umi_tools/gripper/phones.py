"""A phone on a gripper, which knows its own poses."""

import numpy as np

from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding
from umi_tools.core.tracks import PoseTrack, World
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.devices.capture import Capture
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.cache import Job

_TOOL_ASSUMED = Finding(
    "tool_assumed",
    "The fingertips are taken to be as far from the phone as they are from the original UMI's camera.",
    "Measure them from the lens, to the right, down and ahead, and add --set gripper.tool_in_camera=[X,Y,Z].",
)


def captured_poses(capture: Capture, decoded: Decoded, findings: tuple[Finding, ...]) -> PoseTrack:
    """A phone does not say how sure it is."""
    no = np.zeros(len(decoded.frames), bool)
    covariance = np.full((len(no), 6, 6), np.nan)
    return PoseTrack(decoded.times, capture.T_world_cam[decoded.frames], covariance, no, no, World.OWN, findings)


def phone_poses(
    session: Session, recordings: list[Recording], decoded: dict[str, Job[Decoded]]
) -> dict[str, Job[PoseTrack]]:
    jobs = {}
    for each in recordings:
        if capture := each.probe.capture:
            is_known = session.settings.knows_the_tool or capture.T_cam_tool is not None
            jobs[each.id] = Job(captured_poses, capture, decoded[each.id], () if is_known else (_TOOL_ASSUMED,))
    return jobs
