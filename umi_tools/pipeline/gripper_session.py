"""From a handheld gripper's footage to episodes."""

from pathlib import Path

from umi_tools.align.assembly import Assembler, CameraOfTake
from umi_tools.align.grouping import group_takes, unused_views
from umi_tools.align.log_clocks import LogClocks
from umi_tools.align.rig import find_rig, with_extra_views_named, with_shared_clock
from umi_tools.align.sensing import Sensing
from umi_tools.align.sensor_clocks import align_sensors
from umi_tools.align.sensor_session import load_sensors
from umi_tools.align.splitting import unsplit
from umi_tools.calibration.session import Session
from umi_tools.core.clip import Role
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding
from umi_tools.gripper.cutting import cut_clips
from umi_tools.gripper.encoder_session import with_encoders
from umi_tools.gripper.phones import phone_poses
from umi_tools.gripper.session import (
    calibrate_grippers,
    decoding_jobs,
    find_masks,
    grasp_jobs,
    measure_widths,
    track_and_map,
    with_all_roles,
)
from umi_tools.ingest.captures import identify_phones
from umi_tools.ingest.chapters import with_chapters_joined
from umi_tools.ingest.devices import DEVICES, PHONES, find_recordings
from umi_tools.ingest.encoder_log import find_logs
from umi_tools.ingest.recordings import Recording, Unusable, identify_recordings
from umi_tools.ingest.roles import with_mapping_named, with_role
from umi_tools.ingest.sensors.options import SHARED_CLOCK
from umi_tools.ingest.session import find_footage
from umi_tools.runtime.cache import Job
from umi_tools.slam.session import Localiser
from umi_tools.slam.stages import poses_of
from umi_tools.trackers.session import tracked_poses, with_trackers_noted

_NO_MAP = Finding(
    "no_map",
    "There is no usable mapping clip, so demonstrations that do not show the table tag are in frames of their own.",
    "Film half a minute all around the workspace with the table tag in view, and name it mapping.mp4.",
)


def _recordings(session: Session, folder: Path) -> tuple[list[Recording], list[Unusable]]:
    settings = session.settings
    phones = [(device, path) for device, path in find_recordings(folder) if device in PHONES]
    theirs = {file for device, path in phones for file in DEVICES[device].files(path)}
    footage = [each for each in find_footage(folder, needed=not phones) if each.path not in theirs]
    videos, bad_videos, findings = identify_recordings(footage, settings, session.workers)
    captures, bad_captures, copies = identify_phones(folder, phones, settings.gripper, session.workers)
    session.findings += [*findings, *copies]
    videos = with_mapping_named(with_chapters_joined(videos), settings.table_tag.number)
    return [*videos, *captures], [*bad_videos, *bad_captures]


def measure_grippers(session: Session, folder: Path) -> list[Episode]:
    settings = session.settings
    clocks = LogClocks()

    # Ingest.
    encoder_logs = find_logs(folder)
    session.used += encoder_logs.values()
    sensors = load_sensors(session, folder)
    recordings, unusable = _recordings(session, folder)
    rig = find_rig(session, recordings)
    recordings = with_extra_views_named(recordings, rig)
    find_masks(session, recordings)

    # Poses.
    decoded = decoding_jobs(session, recordings)
    maps = track_and_map(session, recordings, decoded)
    recordings = with_all_roles(session, recordings, decoded)
    demonstrations = with_role(recordings, Role.DEMONSTRATION)
    poses = phone_poses(session, demonstrations, decoded)
    videos = [each for each in demonstrations if each.id not in poses]
    localiser = Localiser(session, decoded, grasp_jobs(session, decoded))
    localiser.calibrate_cameras(videos, maps)
    poses |= {id: Job(poses_of, job) for id, job in localiser.localise(videos, maps).items()}
    tracked, untracked = tracked_poses(session, sensors.trackers, demonstrations, poses, decoded, clocks)
    if not maps and any(each.id not in tracked for each in videos):
        session.findings.append(_NO_MAP)

    # Widths.
    calibrate_grippers(session, recordings, decoded)
    widths = measure_widths(session, recordings, decoded)
    widths = with_encoders(session, recordings, widths, encoder_logs, clocks)

    # Time.
    if settings.cameras.together:
        by_tracker = {id: each.clock for id, each in clocks.of(SHARED_CLOCK).items()}
        rig = with_shared_clock(rig, recordings, by_tracker)
    align_sensors(session, sensors, recordings, widths, clocks)
    cuts = cut_clips(session, recordings, decoded, poses | tracked, widths)
    cuts = with_trackers_noted(cuts, recordings, tracked, untracked)
    takes = group_takes(recordings, cuts, rig, settings.cameras.right_gripper)
    session.findings += unused_views(recordings, takes)
    session.findings += unsplit({take.recordings[0].name: take.cut for take in takes}, settings.episodes)

    assembler = Assembler(session)
    sensing = Sensing(sensors, clocks)
    session.findings += sensing.findings
    episodes = assembler.failures(unusable)
    for take in takes:
        clips = list(zip(take.recordings, take.clocks, strict=False))
        cameras = [CameraOfTake.of(each, session, decoded[each.id], clock) for each, clock in clips]
        episodes += sensing.attached(assembler.episodes(take.id, [take.cut], cameras), clips)
    return episodes
