"""`umi calibrate hand-eye` and `latency`. Each gives a report, and what it adds to the robot's setup."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError, naming
from umi_tools.core.geometry import inverse, log, pose
from umi_tools.datasets.actions import rotations
from umi_tools.deploy.delays import Signal, find_delay
from umi_tools.deploy.hand_eye import ArmPath, HandEye, TagViews, fit_hand_eye
from umi_tools.deploy.logs import Log, read_log
from umi_tools.ingest import video
from umi_tools.ingest.probe import probe_clip
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.loader import load_robot
from umi_tools.retarget.models.robot import Robot
from umi_tools.runtime.worker import use_one_thread
from umi_tools.slam.mapping.table_tag import find_corners

Report = dict[str, Any]
_MOST_FRAMES = 900
_GOOD_M = 0.001
_GOOD_DEG = 0.2
_GOOD_S = 0.003
_GOOD_FIT = 0.98
_CAMERA_LATENCIES_S = -0.1, 1.0


@dataclass(frozen=True)
class Filming:
    """A video from the camera on an arm, and the log of that arm's poses or joints."""

    video: Path
    log: Path
    settings: Settings
    calibration: Path | None = None
    robot: str | None = None


def _report(findings: list[Finding], **figures: Any) -> Report:
    rounded = {name: np.round(value, 6).tolist() for name, value in figures.items()}
    return {"schema": 1, **rounded, "findings": list(map(asdict, findings))}


def _bare(robot: Robot) -> Robot:
    """With its tool at its last link's origin."""
    return replace(robot, gripper=replace(robot.gripper, length=0, xyz=(0, 0, 0), rpy=(0, 0, 0)))


def _arm_path(filming: Filming, start_s: float | None = None) -> ArmPath:
    logged = read_log(filming.log)
    times = logged.times - (logged.times[0] if start_s is None else start_s)
    if not filming.robot:
        return ArmPath(times, logged.poses())
    arm = Arm(_bare(load_robot(filming.robot, filming.settings.arm)))
    return ArmPath(times, arm.replay(logged.joints(arm)))


def _fitted(filming: Filming, arm: ArmPath, frame_times: np.ndarray | None = None) -> HandEye:
    use_one_thread()
    settings = filming.settings
    with naming(filming.video):
        probe = probe_clip(filming.video, settings.gripper)
        if frame_times is not None and len(frame_times) != probe.clip.frames:
            message = f"It has {probe.clip.frames} frames, and the log of their times has {len(frame_times)} rows."
            raise UmiError("bad_log", message, "Write a row for each frame that is written.")
        camera = Priors.load(settings.default_camera, filming.calibration).camera(probe)
        stride = -(-probe.clip.frames // _MOST_FRAMES)
        times = []
        corners = []
        for frame in video.frames(filming.video, probe.upside_down):
            if frame.index % stride or frame.damaged:
                continue
            if found := find_corners(frame.luma, camera.lens, settings.table_tag.number):
                times.append(frame.time_s if frame_times is None else frame_times[frame.index])
                corners.append(found[0])
        return fit_hand_eye(TagViews(np.array(times), np.array(corners)), arm, camera, settings.table_tag.size)


def hand_eye(filming: Filming) -> tuple[Report, dict[str, Any]]:
    found = _fitted(filming, _arm_path(filming))
    T_flange_tool = found.T_flange_camera @ pose(np.eye(3), np.array(filming.settings.gripper.tool_in_camera))
    findings = []
    if found.sigma_m > _GOOD_M or np.degrees(found.sigma_rad) > _GOOD_DEG:
        remedy = "Turn further, come closer to the tag, take it to the picture's edges, and give --calibration."
        findings.append(Finding("poor_coverage", "These views leave the mounting uncertain.", remedy))
    figures = {
        "tool_position_m": T_flange_tool[:3, 3],
        "tool_rotation_vector": log(T_flange_tool[:3, :3]),
        "sigma_mm": 1e3 * found.sigma_m,
        "sigma_deg": np.degrees(found.sigma_rad),
        "rms_px": found.rms_px,
        "views": found.views,
        "tag_size_m": found.tag_size,
    }
    poses = {"T_flange_camera": found.T_flange_camera, "T_flange_tool": T_flange_tool, "T_base_tag": found.T_base_tag}
    report = _report(findings, **figures, **poses)
    if filming.robot:
        # A robot's file has the flange, and the fingers' length along its z.
        length = load_robot(filming.robot, filming.settings.arm).gripper.length
        flange = T_flange_tool @ inverse(pose(np.eye(3), np.array([0, 0, length])))
        rpy = Rotation.from_matrix(flange[:3, :3]).as_euler("xyz", degrees=True, suppress_warnings=True)
        report["gripper"] = {"xyz": flange[:3, 3].round(5).tolist(), "rpy": rpy.round(3).tolist()}
    return report, {name: T.tolist() for name, T in poses.items()}


def _steady(arrivals: np.ndarray) -> np.ndarray:
    """A camera exposes at a steady rate, however its frames are held up or dropped on their way."""
    steps = np.diff(arrivals)
    ticks = np.r_[0, np.rint(steps / np.median(steps)).cumsum()]
    fits = [np.polyval(np.polyfit(each, arrivals, 1), each) for each in (np.arange(len(arrivals)), ticks)]
    return min(fits, key=lambda fit: np.std(fit - arrivals))


def _uncertain(sigma_s: float) -> list[Finding]:
    remedy = "Record for longer, with brisker motion."
    return [Finding("poor_fit", "The delay is uncertain.", remedy)] if sigma_s > _GOOD_S else []


def camera_latency(filming: Filming, frames: Path) -> tuple[Report, dict[str, Any]]:
    arrivals = read_log(frames).times
    start_s = arrivals[0]
    steady = _steady(arrivals - start_s)
    found = _fitted(filming, _arm_path(filming, start_s), steady)
    latency_s = -found.offset_s
    if not _CAMERA_LATENCIES_S[0] < latency_s < _CAMERA_LATENCIES_S[1]:
        message = f"By these logs, a frame arrives {latency_s:.2f} s after it is taken."
        raise UmiError("bad_log", message, "Stamp the frames and the arm's readings with one clock.", frames)
    figures = {"latency_ms": 1e3 * latency_s, "sigma_ms": 1e3 * found.offset_sigma_s}
    figures |= {"jitter_ms": 1e3 * np.std(arrivals - start_s - steady), "rms_px": found.rms_px, "views": found.views}
    return _report(_uncertain(found.offset_sigma_s), **figures), {"camera_latency_s": latency_s}


def _signals(commanded: Log, measured: Log) -> tuple[Signal, Signal]:
    names = [name for name in commanded.names if name in measured.names]
    if set("xyz") <= set(names):  # The numbers of a rotation may jump.
        names = [name for name in names if not any(name in parts for parts in rotations.NAMES.values())]
    if not names:
        message = f"It shares no column with {commanded.path.name}."
        raise UmiError("bad_log", message, "Give each quantity the same name in both.", measured.path)
    return Signal(commanded.times, commanded.numbers(names)), Signal(measured.times, measured.numbers(names))


def drive_latency(part: str, commanded: Path, measured: Path) -> tuple[Report, dict[str, Any]]:
    """Of the arm or the gripper."""
    with naming(measured):
        delay = find_delay(*_signals(read_log(commanded), read_log(measured)))
        if delay.seconds < -_GOOD_S:
            message = f"It moves {-1e3 * delay.seconds:.0f} ms before it is told to."
            raise UmiError("bad_log", message, "Give the commands first, each stamped with when it was sent.")
    findings = _uncertain(delay.sigma_s)
    if delay.fit < _GOOD_FIT:
        message = "It does not just follow its commands late, so no one delay holds for every motion."
        findings.append(Finding("poor_fit", message, "Move it as smoothly and as fast as a policy would."))
    report = _report(findings, latency_ms=1e3 * delay.seconds, sigma_ms=1e3 * delay.sigma_s, fit=delay.fit)
    return report, {f"{part}_latency_s": delay.seconds}
