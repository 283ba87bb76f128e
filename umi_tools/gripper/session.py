"""The grippers of a whole session: their clips' first pass, their calibration and their widths."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from umi_tools.calibration.session import Session
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.decoding import Decoded
from umi_tools.ingest.probing import file_state
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.roles import is_gripper_calibration, with_role
from umi_tools.runtime.cache import Job
from umi_tools.slam.held_objects import Grasp
from umi_tools.slam.mapping import Map
from umi_tools.slam.session import choose_maps, mapping_job

from .decoding import Wanted, decode_clip
from .masks import drawn_mask, learnt_mask, tags_askew, tags_under_body
from .stages import calibrate_rail, count_closings, find_grasps, find_widths, no_widths

_CLIPS_TO_LEARN_FROM = 5
_MASK_LEARNT = Finding(
    "mask_learnt",
    "Its gripper is not where the design has it, so its outlines were learnt from the footage.",
    "See them in report.html. To change them, edit the picture there and add --set images.gripper_mask=PICTURE.",
)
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
        wanted = by_role.get(each.role, Wanted(tracks=not each.probe.capture, fingers=True, image_size=size))
        jobs[each.id] = Job(decode_clip, each.file, each.probe, session.camera(each), session.gripper(each), wanted)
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
        Job(calibrate_rail, decoded[each.id], session.finger_lens(each), session.settings.gripper): each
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
        each.id: Job(find_widths, decoded[each.id], session.finger_lens(each), gripper, session.rail(each))
        for each in recordings
        if each.role in (Role.DEMONSTRATION, Role.GRIPPER_CALIBRATION)
    }
    session.workers.run("Measuring widths", jobs.values())
    widths = {id: session.workers.outcome(job) for id, job in jobs.items()}
    if any(each.probe.fingers or not each.probe.capture for each in recordings):
        return widths
    return {id: session.workers.outcome(Job(no_widths, decoded[id])) for id in widths}  # Phones on no gripper.


def _mask_job(session: Session, clips: list[Recording]) -> Job | None:
    """Footage is watched for its gripper only where its headers and tags cast doubt on the design."""
    settings = session.settings
    wanted = settings.images.gripper_mask
    some = [
        (each.file, each.probe) for each in sorted(clips, key=lambda each: each.role is None)[:_CLIPS_TO_LEARN_FROM]
    ]
    if wanted not in ("auto", "design", "learn"):
        path = Path(wanted).expanduser().absolute()
        return Job(drawn_mask, path, file_state(path), some[0], settings.gripper)
    probes = [probe for _, probe in some]
    is_given = bool({"gripper.outlines", "gripper.design"} & settings.given) or settings.gripper_is_a_file
    if wanted == "design" or (wanted == "auto" and is_given):
        return None
    lens = session.camera(clips[0]).lens
    is_another = probes[0].capture or tags_under_body(probes, settings.gripper) or tags_askew(probes, lens)
    insist = wanted == "learn" or bool(is_another)
    if not insist and all(probe.dark_corners for probe in probes):
        return None
    return Job(learnt_mask, some, lens, settings.gripper, insist)


def find_masks(session: Session, recordings: list[Recording]) -> None:
    cameras = defaultdict(list)
    for each in recordings:
        if each.role != Role.EXTRA_VIEW and (each.probe.fingers or each.probe.capture):
            cameras[each.mask_name].append(each)
    jobs = {name: job for name, clips in cameras.items() if (job := _mask_job(session, clips))}
    session.workers.run("Finding grippers' outlines", jobs.values())
    for name, job in jobs.items():
        outcome = session.workers.outcome(job)
        if isinstance(outcome, Finding) and outcome.code == "bad_setting":
            raise UmiError.of(outcome)
        if isinstance(outcome, Finding):
            session.note(f"camera {name}", outcome)
        elif outcome:
            session.masks[name] = outcome
            session.note(f"camera {name}", *[_MASK_LEARNT] if job.stage is learnt_mask else [])
