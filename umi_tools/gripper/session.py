"""The grippers of a whole session: their clips' first pass, their calibration and their widths."""

from dataclasses import replace

from umi_tools.calibration.session import Session
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.roles import is_gripper_calibration, with_role
from umi_tools.runtime.cache import Job
from umi_tools.slam.held_objects import Grasp
from umi_tools.slam.mapping import Map
from umi_tools.slam.session import choose_maps, mapping_job

from .decoding import Wanted, decode_clip
from .stages import calibrate_rail, count_closings, find_grasps, find_widths

_NO_RAIL = Finding(
    "no_gripper_calibration",
    "No clip shows how far this gripper shuts, so its widths may all be off by a few millimetres.",
    "Film the gripper opening and shutting fully five times, or give an earlier calibration.json to --calibration.",
)


def decoding_jobs(session: Session, recordings: list[Recording]) -> dict[str, Job[Decoded]]:
    """By each recording's id."""
    size = session.settings.images.stored_size
    by_role: dict[Role | None, Wanted] = {
        Role.MAPPING: Wanted(tracks=True),
        Role.GRIPPER_CALIBRATION: Wanted(fingers=True),
        Role.EXTRA_VIEW: Wanted(image_size=size),
    }
    jobs = {}
    for each in recordings:
        wanted = by_role.get(each.role, Wanted(tracks=True, fingers=True, image_size=size))
        jobs[each.id] = Job(decode_clip, each.file, each.probe, session.camera(each), session.settings.gripper, wanted)
    return jobs


def track_and_map(session: Session, recordings: list[Recording], decoded: dict[str, Job[Decoded]]) -> list[Job[Map]]:
    """Gives the maps that serve. They are built while the other clips are still being decoded."""
    mapping = with_role(recordings, Role.MAPPING)
    jobs: dict[str, Job] = {each.id: Job(count_closings, decoded[each.id]) for each in recordings}
    jobs |= {each.id: mapping_job(session, each, decoded[each.id], session.camera(each)) for each in mapping}
    session.workers.run("Tracking and mapping", {jobs[each.id]: each.clip.frames for each in recordings})
    return choose_maps(session, [(each, jobs[each.id]) for each in mapping])


def with_all_roles(session: Session, recordings: list[Recording], decoded: dict[str, Job[Decoded]]) -> list[Recording]:
    """What has no role yet calibrates a gripper, or is a demonstration."""

    def role(recording: Recording) -> Role:
        closings = session.workers.outcome(Job(count_closings, decoded[recording.id]))
        calibrates = isinstance(closings, int) and is_gripper_calibration(recording, closings)
        return Role.GRIPPER_CALIBRATION if calibrates else Role.DEMONSTRATION

    return [replace(each, role=each.role or role(each)) for each in recordings]


def grasp_jobs(session: Session, decoded: dict[str, Job[Decoded]]) -> dict[str, Job[tuple[Grasp, ...]]]:
    return {id: Job(find_grasps, job, session.settings.gripper) for id, job in decoded.items()}


def calibrate_grippers(session: Session, recordings: list[Recording], decoded: dict[str, Job[Decoded]]) -> None:
    rails = session.calibration.rails
    jobs = {
        Job(calibrate_rail, decoded[each.id], session.camera(each).lens, session.settings.gripper): each
        for each in with_role(recordings, Role.GRIPPER_CALIBRATION)
    }
    session.workers.run("Calibrating grippers", list(jobs))
    for job, each in jobs.items():
        outcome = session.workers.outcome(job)
        if isinstance(outcome, Finding):
            session.note(each.name, outcome)
        else:
            rails.setdefault(each.probe.gripper_name, outcome)
    in_use = {each.probe.gripper_name: each for each in with_role(recordings, Role.DEMONSTRATION) if each.probe.fingers}
    for name, each in in_use.items():
        if known := rails.get(name) or session.priors.rail(each.probe):
            rails[name] = known
        else:
            session.note(f"camera {each.camera}", _NO_RAIL)


def measure_widths(
    session: Session, recordings: list[Recording], decoded: dict[str, Job[Decoded]]
) -> dict[str, WidthTrack | Finding]:
    gripper = session.settings.gripper
    jobs = {
        each.id: Job(find_widths, decoded[each.id], session.camera(each).lens, gripper, session.rail(each))
        for each in recordings
        if each.role in (Role.DEMONSTRATION, Role.GRIPPER_CALIBRATION)
    }
    session.workers.run("Measuring widths", jobs.values())
    return {id: session.workers.outcome(job) for id, job in jobs.items()}
