"""Measure: from a folder of footage to episodes. A gripper and a hand differ only in how the tool is found."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from umi_tools.align.assembly import Assembler, CameraOfTake, fail_unusable
from umi_tools.align.camera_senses import senses_of
from umi_tools.align.cutting import Cut, Cuts, cut_view
from umi_tools.align.rig import pair_by_shared_clock
from umi_tools.align.sensor_clocks import align_sensors
from umi_tools.align.sensor_session import load_sensors
from umi_tools.align.sensor_streams import Sensing
from umi_tools.align.splitting import explain_unsplit
from umi_tools.align.takes import Take, find_unused_views, group_takes
from umi_tools.align.tools import FirstPass, Tools
from umi_tools.calibration.equipment import Equipment
from umi_tools.calibration.files import calibration_text
from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.datasets.outputs.store import Measured
from umi_tools.gripper.session import decode_grippers
from umi_tools.ingest.chapters import join_chapters
from umi_tools.ingest.footage import find_footage
from umi_tools.ingest.leftovers import find_leftovers
from umi_tools.ingest.recorders import list_devices
from umi_tools.ingest.recordings import Recording, read_recordings
from umi_tools.ingest.roles import with_role
from umi_tools.ingest.sensors.options import SHARED_CLOCK
from umi_tools.runtime.workers import Workers
from umi_tools.trackers.session import Tracked, apply_trackers

_NO_MAP = Finding(
    "no_map",
    "There is no usable mapping clip, so demonstrations that do not show the table tag are in frames of their own.",
    "Film half a minute all around the workspace with the table tag in view, and name it mapping.mp4.",
)


def measure(
    folder: Path, settings: Settings, priors: Priors, workers: Workers, overlays: Path, known: Iterable[Path | None]
) -> Measured:
    """`known` are files in the folder that the caller has a use for."""
    # Ingest.
    sensors = load_sensors(folder, workers)
    recordings, unreadable, passed_over = read_recordings(
        find_footage(folder, list_devices(settings.tool)), settings, workers
    )
    first_pass = _decode(
        folder, join_chapters(recordings), Equipment(priors, settings.gripper), settings, workers, overlays
    )
    recordings, settings = first_pass.recordings, first_pass.settings

    # The cameras' poses.
    located = first_pass.localiser.locate(recordings, first_pass.equipment)
    tracked = apply_trackers(sensors.trackers, first_pass.takes, located, first_pass.decoded, workers)
    by_slam = [each for each in first_pass.takes if not each.probe.device and each.id not in tracked.trajectories]
    lacks_a_map = settings.tool == "gripper" and by_slam and not located.map_points

    # The tools.
    tools = first_pass.find_tools(located.trajectories | tracked.trajectories, located.equipment, tracked.clocks)

    # Time.
    clocks, unheard = align_sensors(sensors, recordings, tools.grips, tools.clocks, workers)
    by_tracker = {id: each.clock for id, each in tools.clocks.of(SHARED_CLOCK).items() if settings.cameras.together}
    rig = pair_by_shared_clock(first_pass.rig, recordings, by_tracker) if settings.tool == "gripper" else first_pass.rig
    takes = group_takes(recordings, _cuts(first_pass, tools, tracked), rig, settings.cameras.right_gripper)
    sensing = Sensing(sensors, clocks)

    # Episodes.
    calibration = tools.equipment.calibration
    assembler = Assembler(settings, calibration, located.map_points, workers.cache)
    episodes, unusable = fail_unusable([*unreadable, *first_pass.unusable])
    for take in takes:
        own = assembler.episodes(take.id, take.cuts(), _cameras(take, first_pass, tools))
        episodes += sensing.attached(own, list(zip(take.recordings, take.clocks, strict=False)))

    findings = (
        *sensors.findings,
        *passed_over,
        *first_pass.findings,
        *located.findings,
        *tracked.findings,
        *([_NO_MAP] if lacks_a_map else []),
        *tools.findings,
        *unheard,
        *find_unused_views(recordings, takes),
        *explain_unsplit(((take.recordings[0].name, next(take.cuts())) for take in takes), settings.episodes),
        *sensing.findings,
        *unusable,
        *find_leftovers(folder, [*known, *sensors.paths, *first_pass.used]),
    )
    return Measured(
        episodes=sorted(episodes, key=lambda each: each.provenance.sources),
        findings=findings,
        clocks=first_pass.rig.clock_figures,
        trackers=tracked.figures,
        masks=tools.equipment.masks,
        calibration=calibration_text(calibration) if calibration.cameras else "",
    )


def _decode(
    folder: Path,
    recordings: list[Recording],
    equipment: Equipment,
    settings: Settings,
    workers: Workers,
    overlays: Path,
) -> FirstPass:
    if settings.tool == "gripper":
        return decode_grippers(folder, recordings, equipment, settings, workers)
    from umi_tools.hands.first_pass import decode_bare_hands, with_whole_frames  # Its libraries are slow to load.

    first_pass = decode_bare_hands(recordings, equipment, with_whole_frames(settings, recordings), workers)
    return replace(first_pass, overlays=overlays if settings.hands.overlay else None)


def _cuts(first_pass: FirstPass, tools: Tools, tracked: Tracked) -> Mapping[str, Cuts]:
    """What is usable of each clip of a demonstration, whether it follows a tool or is an extra view."""

    def amended(take: Recording) -> Cuts:
        return lambda: map(partial(tracked.amend, take), tools.cuts[take.id]())

    cuts = {take.id: amended(take) for take in first_pass.takes}
    views = {each.id: each for each in with_role(first_pass.recordings, Role.EXTRA_VIEW)}
    cutting = first_pass.settings.episodes
    calls = {id: (each.clip, cutting, *dict(first_pass.sections_of(each)).values()) for id, each in views.items()}
    for id, cut in first_pass.workers.map("Cutting extra views", cut_view, calls).items():
        own = Cut((), (cut,), views[id].clip.seconds) if isinstance(cut, Finding) else cut
        cuts[id] = partial(iter, [own.about(views[id].name)])
    return cuts


def _cameras(take: Take, first_pass: FirstPass, tools: Tools) -> list[CameraOfTake]:
    return [
        CameraOfTake(
            each,
            clock,
            tools.lenses.get(each.id) or tools.equipment.camera(each).lens,
            tools.images.get(each.id) or first_pass.sections_of(each),
            tools.equipment.gripper(each),
            senses_of(each, first_pass.settings.streams),
        )
        for each, clock in zip(take.recordings, take.clocks, strict=False)
    ]
