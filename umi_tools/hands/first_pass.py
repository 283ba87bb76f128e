"""The first pass over a session of bare hands: each recording is decoded once, and given its role and its lens."""

from collections import Counter
from dataclasses import replace

import numpy as np

from umi_tools.align.rig import Rig, find_rig, name_extra_views, timed_cameras
from umi_tools.calibration.equipment import Equipment
from umi_tools.calibration.lenses import guessed_camera
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.ingest.decoding import LONGEST_S
from umi_tools.ingest.recordings import Recording, Unusable, by_part
from umi_tools.ingest.sections import split_into_sections
from umi_tools.runtime.workers import Results, Workers
from umi_tools.slam.fixed_camera import is_still
from umi_tools.slam.session import Localiser

from .decoding import DecodedHands, Finder, Kept, decode_hands
from .detection.estimators import file_beside
from .fitting.sides import sort_by_side
from .head.lens_estimate import LensEstimate, estimate_lens, find_clues
from .head.trajectory import find_head
from .session import BareHands, finds_hands

_SECTION_S = 40.0  # With an IMU, a section is as long as a gripper's clip may be, so that all of it is in one frame.
_HANDLESS_HZ = 2.5  # The sightings of hands that a clip may have, and still count as showing none.
_NO_IMAGES = Finding("no_images", "It has no images that umi reads, to find hands in.", "Leave hands.source as it was.")
Decodings = Results[str, DecodedHands]  # By section.


def with_whole_frames(settings: Settings, recordings: list[Recording]) -> Settings:
    """Where whole frames are kept, sets the images as wide as the commonest frame is."""
    sizes = Counter(each.clip.size for each in recordings if min(each.clip.size))
    if not (settings.images.whole_frame and sizes):
        return settings
    width, height = sizes.most_common(1)[0][0]
    side = settings.images.side
    return replace(settings, images=replace(settings.images, size=(round(side * width / height / 2) * 2, side)))


def _role_by_name(recording: Recording) -> Role:
    if recording.probe.device:
        return Role.DEMONSTRATION
    if "hand_calibration" in recording.name.lower().replace("-", "_").replace(" ", "_"):
        return Role.HAND_CALIBRATION
    return Role.MAPPING if recording.role == Role.MAPPING else Role.DEMONSTRATION


def _split(recordings: list[Recording], settings: Settings, workers: Workers) -> tuple[list[Recording], list[Unusable]]:
    """Gives each video its true rate, and each demonstration's its sections."""
    calls = {
        each.id: (
            each.file,
            each.clip,
            _SECTION_S if each.role == Role.DEMONSTRATION and not each.clip.imu else LONGEST_S,
        )
        for each in recordings
        if not each.probe.device
    }
    timed = workers.map("Timing frames", split_into_sections, calls)
    usable = []
    unusable = []
    for each in recordings:
        lacks_images = each.probe.capture and not each.probe.capture.lens and finds_hands(each, settings)
        outcome = timed[each.id] if each.id in calls else _NO_IMAGES if lacks_images else (each.clip, ())
        if isinstance(outcome, Finding):
            unusable.append(Unusable(each.id, each.name, outcome, each.role, each.clip))
        else:
            usable.append(replace(each, probe=replace(each.probe, clip=outcome[0]), sections=outcome[1]))
    return usable, unusable


def _is_lens_unknown(recording: Recording, equipment: Equipment, settings: Settings) -> bool:
    clip = recording.clip
    return not any(
        (recording.probe.device, clip.imu, clip.calibration, equipment.priors.path, settings.hands.field_of_view)
    )


def _first_guess(recording: Recording, equipment: Equipment, settings: Settings) -> Camera:
    camera = equipment.camera(recording)
    if _is_lens_unknown(recording, equipment, settings):
        return guessed_camera(recording.clip, camera)
    if recording.probe.device or equipment.priors.path or not settings.hands.field_of_view:
        return camera
    width, height = size = recording.clip.size
    focal = width / 2 / np.tan(np.radians(settings.hands.field_of_view) / 2)
    return replace(camera, lens=from_pinhole(size, (focal, focal), (width / 2 - 0.5, height / 2 - 0.5), []))


def _decode(recordings: list[Recording], guesses: dict[str, Camera], settings: Settings, workers: Workers) -> Decodings:
    calls = {}
    costs = {}
    for each in (each for each in recordings if min(each.clip.size)):
        finder = Finder.of(each, settings.hands) if finds_hands(each, settings) else None
        kept = Kept.of(settings.images) if each.role == Role.DEMONSTRATION else None
        for part, section in each.parts.items():
            calls[part] = each, guesses[each.id], section, finder, kept
            costs[part] = section.frames
    return workers.map("Finding hands", decode_hands, calls, costs)


def _name_mapping(recordings: list[Recording], candidates: list[Recording], decoded: Decodings) -> list[Recording]:
    """Where no name says so, the mapping clip is the longest of the candidates that moves and shows no hands."""
    if len(recordings) < 2 or any(each.role == Role.MAPPING for each in recordings):
        return recordings
    for each in sorted(candidates, key=lambda each: -each.clip.seconds):
        moving = (found for found in decoded.successes([each.id]) if not all(map(is_still, found.shots)))
        if any(len(found.hands) < _HANDLESS_HZ * each.clip.seconds for found in moving):
            return [replace(other, role=Role.MAPPING) if other is each else other for other in recordings]
    return recordings


def _nearness_to_hands(clips: list[Recording], decoded: Decodings) -> int:
    """2 for a camera that is worn by the hands' owner, 1 for one that watches hands from a stand, and else 0."""
    ranks = [0]
    for each in decoded.successes(clip.id for clip in clips):
        is_worn = not all(map(is_still, each.shots))
        if sum(map(len, sort_by_side(each.hands, each.times, is_worn))) >= _HANDLESS_HZ * np.ptp(each.times):
            ranks.append(1 + is_worn)
    return max(ranks)


def _find_rig(
    recordings: list[Recording], decoded: Decodings, settings: Settings
) -> tuple[Rig, set[str], list[Finding]]:
    """Also gives the recordings that follow the hands. Two wearers' cameras each have takes of their own."""
    cameras = timed_cameras(recordings)
    if not settings.cameras.together or len(cameras) < 2:
        return Rig(), set(), []
    ranks = {name: _nearness_to_hands(clips, decoded) for name, clips in cameras.items()}
    nearest, *rivals = (name for name, rank in ranks.items() if rank == max(ranks.values()))
    with_hands = set() if rivals else {each.id for each in cameras[nearest]}
    rig, findings = find_rig(cameras, with_hands, decoded.workers)
    return rig, with_hands, findings


def _estimate_lenses(
    recordings: list[Recording], guesses: dict[str, Camera], decoded: Decodings, pitch: float
) -> dict[str, LensEstimate]:
    calls = {part: (decoded.jobs[part], guesses[each.id], pitch) for part, each in by_part(recordings).items()}
    clues = decoded.workers.map("Finding the lens", find_clues, calls)
    return {
        each.id: estimate_lens(guesses[each.id], [clue for own in clues.successes(each.parts) for clue in own])
        for each in recordings
    }


def decode_bare_hands(
    recordings: list[Recording], equipment: Equipment, settings: Settings, workers: Workers
) -> BareHands:
    """The first pass over a session of bare hands."""
    recordings, unusable = _split([replace(each, role=_role_by_name(each)) for each in recordings], settings, workers)
    guesses = {each.id: _first_guess(each, equipment, settings) for each in recordings}
    decoded = _decode(recordings, guesses, settings, workers)

    unknown = [each for each in recordings if _is_lens_unknown(each, equipment, settings)]
    lenses = _estimate_lenses(unknown, guesses, decoded, settings.hands.camera_pitch)
    equipment = replace(equipment, estimated=guesses | {id: lens.camera for id, lens in lenses.items()})

    searched = [each for each in recordings if finds_hands(each, settings)]
    could_map = [each for each in searched if len(each.sections) == 1 and each.id not in lenses]
    recordings = _name_mapping(recordings, [each for each in could_map if each.role == Role.DEMONSTRATION], decoded)
    rig, with_hands, unpaired = _find_rig(recordings, decoded, settings)
    recordings = name_extra_views(recordings, rig, with_hands)

    extras = {
        part: (settings.hands, lenses[each.id].other_lens_s if each.id in lenses else ())
        for part, each in by_part(recordings).items()
    }
    localiser = Localiser(settings, workers, decoded.jobs, stage=find_head, extras=extras)
    used = [path for each in searched if (path := file_beside(each.file.path))]
    return BareHands(recordings, unusable, rig, equipment, localiser, unpaired, used, lenses)
