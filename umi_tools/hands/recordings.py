"""Finds an egocentric session's recordings, decodes each once, and says what each is for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.ingest.captures import name_of, read_captures
from umi_tools.ingest.chapters import with_chapters_joined
from umi_tools.ingest.devices import DEVICES, find_recordings
from umi_tools.ingest.probing import File, file_state
from umi_tools.ingest.recordings import Recording, Unusable, copy_of, identify_recordings
from umi_tools.ingest.session import Footage, find_footage
from umi_tools.runtime.cache import Job, key_of
from umi_tools.runtime.workers import Workers

from .decoding import DecodedHands, Finder, Kept, decode_hands
from .estimators import file_beside
from .films import Film, device_films, plain_film, timed

_HANDLESS_HZ = 2.5  # The sightings of hands that a mapping clip may have.
_NO_IMAGES = Finding("no_images", "It has no images that umi reads, to find hands in.", "Leave hands.source as it was.")


class Use(Enum):
    MAPPING = auto()
    HAND_CALIBRATION = auto()
    DEMONSTRATION = auto()


@dataclass(frozen=True)
class HandRecording:
    id: str
    name: str
    film: Film
    use: Use = Use.DEMONSTRATION
    video: Recording | None = None  # For a plain video, as against a device's capture.
    finds_hands: bool = False
    kept: Kept | None = None
    decoded: list[Job[DecodedHands]] = field(default_factory=list)  # For each section, if it has images.

    @property
    def sections(self) -> Sequence[Job[DecodedHands] | None]:
        return self.decoded or [None]


def _from_devices(session: Session, folder: Path, found: list[tuple[str, Path]]) -> Iterator[HandRecording | Unusable]:
    jobs = {
        path: Job(read_captures, device, path.absolute(), list(map(file_state, DEVICES[device].files(path))))
        for device, path in found
    }
    session.workers.run("Reading recordings", jobs.values())
    names: dict[str, str] = {}
    for device, path in found:
        name = name_of(path, folder)
        outcome = session.workers.outcome(jobs[path])
        if isinstance(outcome, Finding):
            yield Unusable.named(name, outcome)
            continue
        digest, captures = outcome
        if digest in names:
            yield Unusable.named(name, copy_of(names[digest]))
            continue
        names[digest] = name
        for part, film in enumerate(device_films(device, File(path.absolute(), digest), captures, session.priors)):
            yield HandRecording(key_of(digest, part)[:12], name, film)


def _from_videos(session: Session, videos: list[Recording]) -> Iterator[HandRecording | Unusable]:
    jobs = [Job(timed, video.file, video.clip) for video in videos]
    session.workers.run("Reading clips", jobs)
    for video, outcome in zip(videos, map(session.workers.outcome, jobs), strict=True):
        if isinstance(outcome, Finding):
            yield Unusable(video.id, video.name, outcome, video.role)
            continue
        film = plain_film(video, *outcome, session.priors, session.settings.hands.field_of_view)
        use = Use.MAPPING if video.role == Role.MAPPING else Use.DEMONSTRATION
        if "hand_calibration" in video.name.lower().replace("-", "_").replace(" ", "_"):
            use = Use.HAND_CALIBRATION
        yield HandRecording(video.id, video.name, film if use == Use.DEMONSTRATION else film.unsplit(), use, video)


def _with_jobs(recording: HandRecording, settings: Settings) -> HandRecording | Unusable:
    film = recording.film
    source = settings.hands.source
    tracked = film.capture and (film.capture.joints is not None or film.capture.tools is not None)
    finds_hands = recording.use != Use.MAPPING and (source == "video" or (source == "device" and not tracked))
    if film.capture and not film.capture.lens:
        return Unusable(recording.id, recording.name, _NO_IMAGES) if finds_hands else recording
    images = settings.images
    kept = (
        Kept(images.stored_size, bool(images.whole_frame), images.blur_faces)
        if recording.use == Use.DEMONSTRATION
        else None
    )
    finder = Finder.of(film, settings.hands) if finds_hands else None
    jobs = [Job(decode_hands, film, section, finder, kept) for section in film.sections]
    return replace(recording, finds_hands=finds_hands, kept=kept, decoded=jobs)


def _with_mapping_found(recordings: list[HandRecording], workers: Workers) -> list[HandRecording]:
    """Where no name says so, it is the longest video with a known lens that shows no hands."""
    if len(recordings) < 2 or any(each.use == Use.MAPPING for each in recordings):
        return recordings
    for each in sorted(recordings, key=lambda each: -each.film.clip.seconds):
        could_map = each.video and len(each.decoded) == 1 and not each.film.lens_is_guessed
        if could_map and each.finds_hands and each.use == Use.DEMONSTRATION:
            decoded = workers.outcome(each.decoded[0])
            if isinstance(decoded, DecodedHands) and len(decoded.hands) < _HANDLESS_HZ * each.film.clip.seconds:
                return [replace(other, use=Use.MAPPING) if other is each else other for other in recordings]
    return recordings


def _with_room_for(films: list[Film], settings: Settings) -> Settings:
    """Images as wide as the commonest frame is."""
    width, height = Counter(film.clip.size for film in films).most_common(1)[0][0]
    side = settings.images.side
    return replace(settings, images=replace(settings.images, size=(round(side * width / height / 2) * 2, side)))


def decode_recordings(
    session: Session, folder: Path, devices: list[tuple[str, Path]], footage: list[Footage]
) -> tuple[list[HandRecording], list[Unusable]]:
    settings = session.settings
    videos, unusable, findings = identify_recordings(footage, settings, session.workers)
    session.findings += findings
    found = [*_from_devices(session, folder, devices), *_from_videos(session, with_chapters_joined(videos))]
    films = [each.film for each in found if isinstance(each, HandRecording)]
    if settings.images.whole_frame and films:
        settings = session.settings = _with_room_for(films, settings)
    found = [_with_jobs(each, settings) if isinstance(each, HandRecording) else each for each in found]
    recordings = [each for each in found if isinstance(each, HandRecording)]
    unusable += [each for each in found if isinstance(each, Unusable)]
    session.used += filter(None, (file_beside(each.film.source.path) for each in recordings if each.finds_hands))
    costs = {
        job: part.frames for each in recordings for job, part in zip(each.decoded, each.film.sections, strict=False)
    }
    session.workers.run("Finding hands", costs)
    return _with_mapping_found(recordings, session.workers), unusable


def find_hands(session: Session, folder: Path) -> tuple[list[HandRecording], list[Unusable]]:
    devices = list(find_recordings(folder))
    claimed = {file for device, path in devices for file in DEVICES[device].files(path)}
    footage = [file for file in find_footage(folder, needed=not devices) if file.path not in claimed]
    return decode_recordings(session, folder, devices, footage)
