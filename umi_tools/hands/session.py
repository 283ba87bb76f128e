"""The hands of a whole session: the camera's motion, the hand's size, and each take's paths."""

from collections import Counter
from collections.abc import Iterable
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
from umi_tools.core.hand import SIDES, HandTrack
from umi_tools.core.streams import HAND_JOINTS, POSE, Streams
from umi_tools.core.views import ImageOptions
from umi_tools.runtime.cache import Job
from umi_tools.slam.mapping import Map
from umi_tools.slam.session import choose_maps, mapping_job

from . import stages
from .ranging import Fixes
from .recordings import HandRecording, Use
from .size import Size, hand_size
from .stages import Head

_LEAST_SHARE_SEEN = 0.6  # Of the time that the other hand is seen, for a hand to be a tool.
SCALE_ASSUMED = Finding(
    "scale_assumed",
    "Nothing gives the hand's size, so it is taken to be an average adult's. Distances may be 15% off.",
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
    """One demonstration's jobs."""

    recording: HandRecording
    head: Job[Head]
    paths: Job[list[Streams]]
    hands: Job[list[HandTrack]] | None = None
    scale: tuple[str, ...] = ("device",)


def make_maps(session: Session, recordings: list[HandRecording]) -> list[Job[Map]]:
    jobs = [
        (each.video, mapping_job(session, each.video, each.decoded, each.film.camera))
        for each in recordings
        if each.use == Use.MAPPING and each.video and each.decoded
    ]
    session.workers.run("Mapping", [job for _, job in jobs])
    return choose_maps(session, jobs)


def follow_heads(session: Session, recordings: list[HandRecording], maps: list[Job[Map]]) -> dict[str, Job[Head]]:
    """The camera's motion in each demonstration, by its id."""
    settings = session.settings
    rules = settings.table_tag, settings.slam, settings.hands
    heads = {}
    for each in recordings:
        if each.use != Use.DEMONSTRATION:
            continue
        if capture := each.film.capture:
            heads[each.id] = Job(stages.given_head, each.film, capture.times, capture.T_world_cam, "device")
        else:
            heads[each.id] = Job(stages.find_head, each.decoded, each.film, each.camera(session), *rules, *maps)
    session.workers.run("Following the camera", heads.values())
    return heads


def range_hands(
    session: Session, recordings: list[HandRecording], heads: dict[str, Job[Head]]
) -> dict[str, Job[list[Fixes]]]:
    """By the id of each demonstration whose hands umi places itself."""
    rules = session.settings.hands
    fixes = {
        each.id: Job(stages.range_hands, each.decoded, each.film, heads[each.id], rules)
        for each in recordings
        if each.id in heads and each.finds_hands
    }
    session.workers.run("Measuring distances", fixes.values())
    return fixes


def measure_hand_size(session: Session, recordings: list[HandRecording], fixes: Iterable[Job[list[Fixes]]]) -> Size:
    """A session has one person's hands."""
    settings = session.settings
    jobs = {
        Job(stages.sizes_on_tag, each.decoded, each.camera(session), settings.table_tag): each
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
    found = [each for both in map(session.workers.outcome, fixes) if isinstance(both, list) for each in both]
    return hand_size(settings.hands.palm_length, on_tag, Fixes.joined([Fixes.none(), *found]))


def _take(recording: HandRecording, head: Job[Head], fixes: Job | None, size: Size, settings: Settings) -> HandTake:
    if settings.hands.source == "camera":
        return HandTake(recording, head, Job(stages.tool_on_camera, head, settings.gripper.tool_in_camera), scale=())
    if recording.finds_hands:
        hands = Job(stages.place_hands, recording.decoded, head, size, settings.hands, fixes)
        return HandTake(recording, head, Job(stages.hand_paths, hands, head), hands, size.sources)
    capture = recording.film.capture
    assert capture
    if capture.joints is None:
        return HandTake(recording, head, Job(stages.fingerless_paths, capture.times, capture.tools))
    hands = Job(stages.device_hands, capture.joints, head)
    return HandTake(recording, head, Job(stages.hand_paths, hands, head), hands)


def fit_hands(
    session: Session,
    recordings: list[HandRecording],
    heads: dict[str, Job[Head]],
    fixes: dict[str, Job[list[Fixes]]],
    size: Size,
) -> list[HandTake]:
    takes = [
        _take(each, heads[each.id], fixes.get(each.id), size, session.settings)
        for each in recordings
        if each.id in heads
    ]
    session.workers.run("Fitting hands", {take.paths: take.recording.film.clip.frames for take in takes})
    return takes


def choose_sides(session: Session, takes: list[HandTake]) -> tuple[str, ...]:
    """Which hands are tools. A dataset has the same tools throughout."""
    use = session.settings.hands.use
    if use != "auto" and session.settings.hands.source != "camera":
        return SIDES if use == "both" else (use,)
    seen = np.zeros(2)
    for take in takes:
        if isinstance(paths := session.workers.outcome(take.paths), list):
            seen += [np.isfinite(path[POSE][:, 0, 0, 0]).sum() for path in paths]
    return tuple(side for side, frames in zip(SIDES, seen, strict=True) if frames >= _LEAST_SHARE_SEEN * seen.max())


def _cut(session: Session, take: HandTake, sides: tuple[str, ...], size: Size) -> tuple[Cut, CameraOfTake]:
    settings = session.settings
    recording = take.recording
    film = recording.film
    head = session.workers.outcome(take.head)
    palm = round(size.palm_m, 4) if recording.finds_hands else None
    used = HandsUsed(sides, head.source if isinstance(head, Head) else "", take.scale, palm)
    job = Job(
        stages.cut_hands, take.paths, take.head, recording.decoded, used, settings.hands.idle_s, settings.episodes
    )
    cut = session.workers.outcome(job)
    if isinstance(cut, Finding):
        cut = Cut((), (cut,), film.clip.seconds)
    assumed = {("assumed",): [SCALE_ASSUMED], (): [_NO_WIDTH]}.get(take.scale, [])
    marks = film.clip.highlights_s if settings.episodes.split_at == "highlights" else ()
    cut = replace(cut, findings=(*film.clip.findings, *assumed, *cut.findings), marks_s=marks)
    images: Job | None = recording.decoded
    if images and take.hands and settings.images.hides_hands:
        images = Job(stages.with_person_hidden, images, take.hands, take.head, not settings.images.mask_hands)
    lens = head.camera.lens if isinstance(head, Head) else film.camera.lens
    if cut.pieces and images:
        kept = ImageOptions(settings.images.output_size, settings.images.fov).lens_after(lens)
        cut = replace(cut, findings=(*cut.findings, *cropped_out(Streams.end_to_end(cut.pieces), lens, kept, _WHOLE)))
    camera = CameraOfTake(recording.name, film.source.digest, film.clip, film.clip.start_s, lens, images)
    camera = replace(
        camera,
        task=film.capture.task if film.capture else "",
        senses=senses_of(film.source, film.device, film.capture, settings.streams),
    )
    return cut.about(recording.name), camera


def hand_episodes(session: Session, takes: list[HandTake], sides: tuple[str, ...], size: Size) -> list[Episode]:
    """A dataset has the same columns throughout, so the rarer kinds of recording fail."""
    cuts = [_cut(session, take, sides, size) for take in takes]
    session.workers.run(
        "Taking the person out", [camera.decoded for cut, camera in cuts if cut.pieces and camera.decoded]
    )
    kinds = [(bool(camera.decoded), HAND_JOINTS in cut.pieces[0]) if cut.pieces else None for cut, camera in cuts]
    counts = Counter(filter(None, kinds))
    assembler = Assembler(session)
    episodes = []
    for take, (cut, camera), kind in zip(takes, cuts, kinds, strict=True):
        if kind and kind != counts.most_common(1)[0][0]:
            cut = cut.failing(_UNLIKE)
        episodes += assembler.episodes(take.recording.id, cut, [camera])
    return episodes
