"""The grippers of a whole session: their clips' first pass, their calibration and their widths."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from umi_tools.align.contacts import Grips
from umi_tools.align.cutting import Cut, Cuts
from umi_tools.align.log_clocks import LogClocks
from umi_tools.align.rig import find_rig, name_extra_views, timed_cameras
from umi_tools.align.tools import FirstPass, Tools, Trajectories
from umi_tools.calibration.equipment import Equipment
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.encoder.log import find_logs
from umi_tools.ingest.probe import file_state
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.roles import is_gripper_calibration, name_mapping_clips, with_role
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Workers
from umi_tools.slam.session import Localiser, map_arguments
from umi_tools.slam.stages import make_map

from .cutting import cut_clip, tool_in_camera
from .decoding import Wanted, decode_clip
from .encoder_session import Widths, apply_encoders
from .masks import learn_mask, read_drawn_mask, tags_askew, tags_under_body
from .stages import calibrate_rail, count_closings, find_grasps, find_rail, find_widths, no_widths

_CLIPS_TO_LEARN_FROM = 5
_MASK_LEARNT = Finding(
    "mask_learnt",
    "Its gripper is not where the design has it, so its outlines were learnt from the footage.",
    "See them in report.html. To change them, edit the picture there and add --set images.gripper_mask=PICTURE.",
)
_SHUT_IT = (
    "Film the gripper opening and shutting fully five times, or give an earlier calibration.json to --calibration."
)
_BUILDS_DIFFER_M = 0.003  # A guess at how far a printed gripper shuts from its design.
_TOOL_ASSUMED = Finding(
    "tool_assumed",
    "The fingertips are taken to be as far from the phone as they are from the original UMI's camera.",
    "Measure them from the lens, to the right, down and ahead, and add --set gripper.tool_in_camera=[X,Y,Z].",
)


@dataclass(frozen=True)
class Grippers(FirstPass):
    encoder_logs: dict[int, Path]

    def _calibrate_rails(self, equipment: Equipment) -> tuple[Equipment, list[Finding]]:
        clips = {each.id: each for each in with_role(self.recordings, Role.GRIPPER_CALIBRATION)}
        calls = {id: (self.decoded[id], equipment.finger_lens(each), equipment.design) for id, each in clips.items()}
        rails = dict(equipment.rails)
        findings = []
        for id, outcome in self.workers.map("Calibrating grippers", calibrate_rail, calls).items():
            if isinstance(outcome, Finding):
                findings.append(outcome.about(clips[id].name))
            else:
                rails.setdefault(clips[id].probe.gripper_name, outcome)
        for name, each in {each.probe.gripper_name: each for each in self.takes if each.probe.fingers}.items():
            if known := rails.get(name) or equipment.priors.rail(each.probe):
                rails[name] = known
        return replace(equipment, rails=rails), findings

    def _guess_zeros(self, equipment: Equipment) -> tuple[dict[str, float], list[Finding]]:
        """For each gripper with no calibration, where it shuts: as designed, or as far as any of its clips shows."""
        takes = [each for each in self.takes if each.probe.fingers and each.probe.gripper_name not in equipment.rails]
        calls = {each.id: (self.decoded[each.id], equipment.finger_lens(each), equipment.design) for each in takes}
        rails = self.workers.map("Finding how far the grippers shut", find_rail, calls)
        designed = equipment.design.closed_separation
        zeros = {}
        findings = []
        for name, take in {each.probe.gripper_name: each for each in takes}.items():
            own = rails.successes(each.id for each in takes if each.probe.gripper_name == name)
            narrowest = min((rail.closed for rail in own), default=designed)
            zeros[name] = min(narrowest, designed)
            doubt_mm = 1e3 * (abs(narrowest - designed) + _BUILDS_DIFFER_M)
            message = f"No clip shows this gripper shutting, so all its widths may be off by {doubt_mm:.0f} mm."
            findings.append(Finding("no_gripper_calibration", message, _SHUT_IT, source=f"camera {take.camera}"))
        return zeros, findings

    def _measure_widths(self, equipment: Equipment, zeros: dict[str, float]) -> Widths:
        clips = [each for each in self.recordings if each.role in (Role.DEMONSTRATION, Role.GRIPPER_CALIBRATION)]
        if all(each.probe.device and not each.probe.fingers for each in self.recordings):  # Phones on no gripper.
            calls: dict[str, tuple] = {each.id: (self.decoded[each.id],) for each in clips}
            return dict(self.workers.map("Measuring widths", no_widths, calls).items())
        rails = {c.id: (equipment.rails.get(c.probe.gripper_name), zeros.get(c.probe.gripper_name)) for c in clips}
        calls = {c.id: (self.decoded[c.id], equipment.finger_lens(c), equipment.design, *rails[c.id]) for c in clips}
        return dict(self.workers.map("Measuring widths", find_widths, calls).items())

    def _cut(self, trajectories: Trajectories, widths: Widths) -> dict[str, Cuts]:
        settings = self.settings
        rules = settings.width.longest_bridge_s, settings.episodes
        calls = {}
        for take in self.takes:
            measured = self.decoded[take.id], take.clip, trajectories[take.id], widths[take.id]
            calls[take.id] = (*measured, tool_in_camera(take, settings), *rules)
        results = self.workers.map("Cutting episodes", cut_clip, calls)
        cuts: dict[str, Cuts] = {}
        for take in self.takes:
            cut = results[take.id]
            if isinstance(cut, Finding):
                cut = Cut((), (*take.clip.findings, cut), take.clip.seconds)
            elif (capture := take.probe.capture) and capture.T_cam_tool is None and not settings.knows_the_tool:
                cut = replace(cut, findings=(_TOOL_ASSUMED, *cut.findings))
            cuts[take.id] = partial(iter, [cut.about(take.name)])
        return cuts

    def find_tools(self, trajectories: Trajectories, equipment: Equipment, clocks: LogClocks) -> Tools:
        equipment, uncalibrated = self._calibrate_rails(equipment)
        zeros, guessed = self._guess_zeros(equipment)
        widths = self._measure_widths(equipment, zeros)
        widths, clocks, remarks = apply_encoders(self.encoder_logs, self.recordings, widths, clocks, self.workers)
        grips = {id: partial(Grips.of, each) for id, each in widths.items() if isinstance(each, WidthTrack)}
        return Tools(self._cut(trajectories, widths), grips, equipment, clocks, [*uncalibrated, *guessed, *remarks])


def _mask_job(clips: list[Recording], equipment: Equipment, settings: Settings) -> Job | None:
    """The job that finds one camera's mask. Footage is watched only where its headers and tags doubt the design."""
    wanted = settings.images.gripper_mask
    some = sorted(clips, key=lambda each: each.role is None)[:_CLIPS_TO_LEARN_FROM]
    if wanted not in ("auto", "design", "learn"):
        path = Path(wanted).expanduser().absolute()
        return Job(read_drawn_mask, path, file_state(path), some[0], settings.gripper)
    probes = [each.probe for each in some]
    is_given = bool({"gripper.outlines", "gripper.design"} & settings.given) or settings.gripper_is_a_file
    if wanted == "design" or (wanted == "auto" and is_given):
        return None
    lens = equipment.camera(clips[0]).lens
    is_another = probes[0].capture or tags_under_body(probes, settings.gripper) or tags_askew(probes, lens)
    insist = wanted == "learn" or bool(is_another)
    if not insist and all(probe.dark_corners for probe in probes):
        return None
    return Job(learn_mask, some, lens, settings.gripper, insist)


def _find_masks(
    recordings: list[Recording], equipment: Equipment, settings: Settings, workers: Workers
) -> tuple[Equipment, list[Finding]]:
    cameras = defaultdict(list)
    for each in recordings:
        if each.role != Role.EXTRA_VIEW and (each.probe.fingers or each.probe.capture):
            cameras[each.mask_name].append(each)
    jobs = {name: job for name, clips in cameras.items() if (job := _mask_job(clips, equipment, settings))}
    workers.run("Finding grippers' outlines", jobs.values())
    masks = {}
    findings = []
    for name, job in jobs.items():
        outcome = workers.outcome(job)
        if isinstance(outcome, Finding) and outcome.code == "bad_setting":
            raise UmiError.of(outcome)
        if isinstance(outcome, Finding):
            findings.append(outcome.about(f"camera {name}"))
        elif outcome:
            masks[name] = outcome
            findings += [_MASK_LEARNT.about(f"camera {name}")] if job.stage is learn_mask else []
    return replace(equipment, masks=masks), findings


def _decode(recordings: list[Recording], equipment: Equipment, settings: Settings, workers: Workers) -> dict[str, Job]:
    """Decodes every clip. A map is built as soon as its own clip is done, so that no core waits for it later."""
    size = settings.images.stored_size
    by_role: dict[Role | None, Wanted] = {
        Role.MAPPING: Wanted(tracks=True),
        Role.GRIPPER_CALIBRATION: Wanted(fingers=True),
        Role.EXTRA_VIEW: Wanted(image_size=size),
    }
    decoded = {}
    costs = {}
    for each in recordings:
        wanted = by_role.get(each.role, Wanted(tracks=not each.probe.capture, fingers=True, image_size=size))
        job: Job = Job(decode_clip, each, equipment.camera(each), equipment.gripper(each), wanted)
        decoded[each.id] = job
        if each.role == Role.MAPPING:
            job = Job(make_map, *map_arguments(each, job, equipment, settings))
        costs[job] = float(each.clip.frames)
    workers.run("Tracking and mapping", costs)
    return decoded


def _with_role(recording: Recording, decoded: Job, workers: Workers) -> Recording:
    """A clip that has no role yet calibrates a gripper, or is a demonstration."""
    if recording.role:
        return recording
    closings = workers.outcome(Job(count_closings, decoded))
    calibrates = isinstance(closings, int) and is_gripper_calibration(recording, closings)
    return replace(recording, role=Role.GRIPPER_CALIBRATION if calibrates else Role.DEMONSTRATION)


def decode_grippers(
    folder: Path, recordings: list[Recording], equipment: Equipment, settings: Settings, workers: Workers
) -> Grippers:
    """The first pass over a gripper's session."""
    recordings = name_mapping_clips(recordings, settings.table_tag.number)
    with_fingers = {each.id for each in recordings if each.probe.fingers}
    rig, unpaired = find_rig(timed_cameras(recordings) if settings.cameras.together else {}, with_fingers, workers)
    recordings = name_extra_views(recordings, rig, with_fingers)
    equipment, learnt = _find_masks(recordings, equipment, settings, workers)
    decoded = _decode(recordings, equipment, settings, workers)
    recordings = [_with_role(each, decoded[each.id], workers) for each in recordings]
    grasps = {id: Job(find_grasps, job, settings.gripper) for id, job in decoded.items()}
    localiser = Localiser(settings, workers, decoded, grasps)
    logs = find_logs(folder)
    return Grippers(recordings, [], rig, equipment, localiser, [*unpaired, *learnt], list(logs.values()), logs)
