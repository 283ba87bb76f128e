"""The hands of a whole session: the lens, the camera's motion, the hand's size, and each take's paths."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.align.assembly import Assembler, CameraOfTake
from umi_tools.align.camera_senses import senses_of
from umi_tools.align.cutting import Cut
from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core.episode import Episode, HandsUsed
from umi_tools.core.findings import Finding
from umi_tools.core.framing import cropped_out
from umi_tools.core.hand import SIDES
from umi_tools.core.streams import VISIBLE, Streams
from umi_tools.core.views import ImageOptions
from umi_tools.runtime.cache import Job
from umi_tools.slam.mapping import Map
from umi_tools.slam.session import choose_maps, mapping_job

from . import stages
from .head import Head, device_head, find_head
from .layers import weights_digest
from .lens_estimate import LensEstimate, estimate_lens, find_clues
from .ranging import Fixes
from .recordings import HandRecording, Use
from .size import Size, hand_size
from .stages import Hands, Paths, Ranges

_LEAST_SHARE_SEEN = 0.1  # Of the time that the other hand is seen, for a hand to be a tool.
_SCALE_ASSUMED = Finding(
    "scale_assumed",
    "Nothing gives the hand's size, so it is taken to be an average adult's. Distances may be 10% off.",
    "Measure from the wrist to the middle knuckle, and give that in metres: --set hands.palm_length=0.09.",
)
_WHOLE = "Keep the whole frame with --set images.whole_frame=true."
_NO_WIDTH = Finding(
    "no_width",
    "The tool is carried with the camera, and nothing measures its width, which is stored as 0.",
    "Train on the poses alone.",
)
_UNLIKE = Finding(
    "unlike_the_rest",
    "It differs from most of the session in having images or fingers, so cannot share a dataset with them.",
    "Process it in a folder of its own.",
)


@dataclass(frozen=True)
class HandTake:
    """One demonstration. Each list has a job for each of its sections."""

    recording: HandRecording
    lens: LensEstimate
    size: Size | None  # None where a device gives the hands.
    hands: list[Job[Hands]]  # Empty where it has no fingers.
    paths: list[Job[Paths]]

    @property
    def findings(self) -> tuple[Finding, ...]:
        is_assumed = self.size and self.size.sources == ("assumed",)
        return *self.lens.findings, *([_SCALE_ASSUMED] if is_assumed else [])


def _estimate_lenses(session: Session, recordings: list[HandRecording]) -> dict[str, LensEstimate]:
    pitch = session.settings.hands.camera_pitch
    jobs = {
        each.id: [Job(find_clues, decoded, each.film.camera, pitch) for decoded in each.decoded]
        for each in recordings
        if each.film.lens_is_guessed
    }
    session.workers.run("Finding the lens", [job for own in jobs.values() for job in own])
    lenses = {each.id: LensEstimate(each.film.camera, 0.0) for each in recordings}
    for id, own in jobs.items():
        found = [clues for clues in map(session.workers.outcome, own) if isinstance(clues, list)]
        lenses[id] = estimate_lens(lenses[id].camera, [clue for clues in found for clue in clues])
    return lenses


def _make_maps(session: Session, recordings: list[HandRecording], lenses: dict[str, LensEstimate]) -> list[Job[Map]]:
    jobs = [
        (each.video, mapping_job(session, each.video, each.decoded[0], lenses[each.id].camera))
        for each in recordings
        if each.use == Use.MAPPING and each.video
    ]
    session.workers.run("Mapping", [job for _, job in jobs])
    return choose_maps(session, jobs)


def _with_calibration(session: Session, recording: HandRecording, lens: LensEstimate) -> LensEstimate:
    """A camera that filmed a map is as the map shows it."""
    if recording.video and session.is_calibrated(recording.video):
        return LensEstimate(session.camera(recording.video), 0.0)
    return lens


def _follow_heads(
    session: Session, recordings: list[HandRecording], lenses: dict[str, LensEstimate], maps: list[Job[Map]]
) -> dict[str, list[Job[Head]]]:
    rules = session.settings.table_tag, session.settings.slam, session.settings.hands
    heads = {
        each.id: [Job(device_head, each.film)]
        if each.film.capture
        else [Job(find_head, decoded, each.film, lenses[each.id], *rules, *maps) for decoded in each.decoded]
        for each in recordings
    }
    session.workers.run("Following the camera", [job for own in heads.values() for job in own])
    return heads


def _sizes_on_tag(session: Session, recordings: list[HandRecording], lenses: dict[str, LensEstimate]) -> list[float]:
    jobs = {
        Job(stages.sizes_on_tag, each.decoded[0], lenses[each.id].camera, session.settings.table_tag): each
        for each in recordings
        if each.use == Use.HAND_CALIBRATION
    }
    session.workers.run("Measuring the hand", list(jobs))
    on_tag = []
    for job, each in jobs.items():
        if isinstance(outcome := session.workers.outcome(job), Finding):
            session.note(each.name, outcome)
        else:
            on_tag += outcome
    return on_tag


def _range_hands(
    session: Session, recordings: list[HandRecording], heads: dict[str, list[Job[Head]]]
) -> dict[str, list[Job[Ranges]]]:
    jobs = {
        each.id: [
            Job(stages.range_hands, decoded, each.film, head, session.settings.hands)
            for decoded, head in zip(each.decoded, heads[each.id], strict=True)
        ]
        for each in recordings
        if each.finds_hands
    }
    session.workers.run("Measuring distances", [job for own in jobs.values() for job in own])
    return jobs


def _measure_sizes(session: Session, ranges: dict[str, list[Job[Ranges]]], on_tag: list[float]) -> dict[str, Size]:
    """A session has one person's hands, so every measure of them serves every take."""
    found = {
        id: [each for each in map(session.workers.outcome, jobs) if isinstance(each, Ranges)]
        for id, jobs in ranges.items()
    }
    fixes = Fixes.joined([Fixes.none(), *(side for own in found.values() for each in own for side in each.fixes)])
    sizes = {}
    for id, own in found.items():
        ratios = [each.reach_ratio for each in own if each.reach_ratio]
        ratio = float(np.median(ratios)) if ratios else None
        sizes[id] = hand_size(session.settings.hands.palm_length, on_tag, fixes, ratio)
    return sizes


def _take(
    recording: HandRecording,
    lens: LensEstimate,
    heads: list[Job[Head]],
    ranges: list[Job[Ranges]],
    size: Size | None,
    settings: Settings,
) -> HandTake:
    capture = recording.film.capture
    if settings.hands.source == "camera":
        paths = [Job(stages.tool_on_camera, head, settings.gripper.tool_in_camera) for head in heads]
        return HandTake(recording, lens, None, [], paths)
    if size:
        size = replace(size, sigma=float(np.hypot(size.sigma, lens.sigma)))
        sections = zip(recording.decoded, heads, ranges, strict=True)
        hands = [Job(stages.place_hands, decoded, head, size, settings.hands, own) for decoded, head, own in sections]
    elif capture and capture.joints is not None:
        hands = [Job(stages.device_hands, capture.joints, heads[0])]
    else:
        assert capture
        return HandTake(recording, lens, None, [], [Job(stages.fingerless_paths, heads[0], capture.tools)])
    images = zip(hands, recording.sections, strict=True)
    paths = [Job(stages.hand_paths, own, decoded, recording.film.clip.fps, weights_digest()) for own, decoded in images]
    return HandTake(recording, lens, size, hands, paths)


def follow_hands(session: Session, recordings: list[HandRecording]) -> list[HandTake]:
    """Every stage from the decoded footage to each demonstration's paths."""
    lenses = _estimate_lenses(session, recordings)
    maps = _make_maps(session, recordings, lenses)
    lenses = {each.id: _with_calibration(session, each, lenses[each.id]) for each in recordings}
    demonstrations = [each for each in recordings if each.use == Use.DEMONSTRATION]
    heads = _follow_heads(session, demonstrations, lenses, maps)
    ranges = _range_hands(session, demonstrations, heads)
    sizes = _measure_sizes(session, ranges, _sizes_on_tag(session, recordings, lenses))
    takes = [
        _take(each, lenses[each.id], heads[each.id], ranges.get(each.id, []), sizes.get(each.id), session.settings)
        for each in demonstrations
    ]
    session.workers.run("Fitting hands", [job for take in takes for job in take.paths])
    return takes


def choose_sides(session: Session, takes: list[HandTake]) -> tuple[str, ...]:
    """Which hands are tools. A dataset has the same tools throughout."""
    use = session.settings.hands.use
    if use != "auto" and session.settings.hands.source != "camera":
        return SIDES if use == "both" else (use,)
    seen = np.zeros(2)
    for job in (job for take in takes for job in take.paths):
        if isinstance(paths := session.workers.outcome(job), Paths):
            seen += [tool[VISIBLE].sum() for tool in paths.tools]
    return tuple(side for side, frames in zip(SIDES, seen, strict=True) if frames >= _LEAST_SHARE_SEEN * seen.max())


def _images(take: HandTake, settings: Settings) -> list[Job]:
    recording = take.recording
    if not (take.hands and settings.images.hides_hands):
        return recording.decoded
    filled = not settings.images.mask_hands
    sections = zip(recording.decoded, take.hands, take.paths, strict=False)
    return [Job(stages.with_person_hidden, *section, recording.kept, filled) for section in sections]


def _camera(session: Session, take: HandTake) -> CameraOfTake:
    recording = take.recording
    film = recording.film
    found = (session.workers.outcome(job) for job in take.paths)
    lens = next((each.head.camera.lens for each in found if isinstance(each, Paths)), film.camera.lens)
    return CameraOfTake(
        recording.name,
        film.source.digest,
        film.clip,
        film.clip.start_s,
        recording.kept.lens_of(lens) if recording.kept else lens,
        tuple(zip((each.first for each in film.sections), _images(take, session.settings), strict=False)),
        task=film.capture.task if film.capture else "",
        senses=senses_of(film.source, film.device, film.capture, session.settings.streams),
    )


def _cuts(session: Session, take: HandTake, sides: tuple[str, ...], camera: CameraOfTake) -> Iterator[Cut]:
    """One for each section."""
    settings = session.settings
    clip = take.recording.film.clip
    on_camera = settings.hands.source == "camera"
    scale = take.size.sources if take.size else () if on_camera else ("device",)
    used = HandsUsed(sides, "", scale, round(take.size.palm_m, 4) if take.size else None)
    general = *clip.findings, *take.findings, *([_NO_WIDTH] if on_camera else [])
    marks = clip.highlights_s if settings.episodes.split_at == "highlights" else ()
    kept = ImageOptions(settings.images.output_size, settings.images.fov).lens_after(camera.lens)
    for section, paths, decoded in zip(take.recording.film.sections, take.paths, take.recording.sections, strict=True):
        job = Job(stages.cut_hands, paths, decoded, used, clip.fps, settings.hands.idle_s, settings.episodes)
        if isinstance(cut := session.workers.outcome(job), Finding):
            cut = Cut((), (cut,), section.frames / clip.fps)
        cropped = cropped_out(Streams.end_to_end(cut.pieces), camera.lens, kept, _WHOLE) if cut.pieces else ()
        cut = replace(cut, findings=(*general, *cut.findings, *cropped), marks_s=marks, start_s=section.start_s)
        yield cut.about(take.recording.name)


def hand_episodes(session: Session, takes: list[HandTake], sides: tuple[str, ...]) -> list[Episode]:
    """A dataset has the same columns throughout, so the rarer kinds of recording fail."""
    kinds = [(bool(take.recording.decoded), bool(take.hands)) for take in takes]
    commonest = max(kinds, key=Counter(kinds).__getitem__, default=None)
    session.workers.run("Taking the person out", [job for take in takes for job in _images(take, session.settings)])
    assembler = Assembler(session)
    episodes = []
    for take, kind in zip(takes, kinds, strict=True):
        camera = _camera(session, take)
        cuts = _cuts(session, take, sides, camera)
        cuts = cuts if kind == commonest else (cut.failing(_UNLIKE) for cut in cuts)
        episodes += assembler.episodes(take.recording.id, cuts, [camera])
    return episodes
