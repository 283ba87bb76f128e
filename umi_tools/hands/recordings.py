"""Finds an egocentric session's recordings, decodes each once, and says what each is for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core.camera import Camera
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.captures import name_of, read_captures
from umi_tools.ingest.chapters import with_chapters_joined
from umi_tools.ingest.devices import DEVICES, find_recordings
from umi_tools.ingest.probing import File, file_state
from umi_tools.ingest.recordings import Recording, Unusable, copy_of, identify_recordings
from umi_tools.ingest.session import find_footage
from umi_tools.runtime.cache import Job, key_of
from umi_tools.runtime.workers import Workers

from .decoding import DecodedHands, Finder, decode_hands
from .estimators import file_beside
from .films import Film, device_films, plain_film

_HANDLESS = 0.15  # The share of a mapping clip's frames that may show a hand.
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
    decoded: Job[DecodedHands] | None = None

    def camera(self, session: Session) -> Camera:
        return session.camera(self.video, self.film.camera) if self.video else self.film.camera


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


def _from_video(session: Session, video: Recording) -> HandRecording | Unusable:
    try:
        film = plain_film(video.file, video.probe, session.priors, session.settings.hands)
    except UmiError as error:
        if error.finding.code != "no_lens":
            raise
        return Unusable(video.id, video.name, error.finding)
    use = Use.MAPPING if video.role == Role.MAPPING else Use.DEMONSTRATION
    if "hand_calibration" in video.name.lower().replace("-", "_").replace(" ", "_"):
        use = Use.HAND_CALIBRATION
    return HandRecording(video.id, video.name, film, use, video)


def _with_job(recording: HandRecording, settings: Settings) -> HandRecording | Unusable:
    capture = recording.film.capture
    source = settings.hands.source
    tracked = capture and (capture.joints is not None or capture.tools is not None)
    finds_hands = recording.use != Use.MAPPING and (source == "video" or (source == "device" and not tracked))
    if capture and not capture.lens:
        return Unusable(recording.id, recording.name, _NO_IMAGES) if finds_hands else recording
    size = settings.images.stored_size if recording.use == Use.DEMONSTRATION else None
    finder = Finder.of(recording.film, settings.hands) if finds_hands else None
    job = Job(decode_hands, recording.film, finder, not capture, size, settings.images.blur_faces)
    return replace(recording, finds_hands=finds_hands, decoded=job)


def _with_mapping_found(recordings: list[HandRecording], workers: Workers) -> list[HandRecording]:
    """Where no name says so, it is the longest plain video that shows no hands."""
    if len(recordings) < 2 or any(each.use == Use.MAPPING for each in recordings):
        return recordings
    for each in sorted(recordings, key=lambda each: -each.film.clip.seconds):
        if each.video and each.decoded and each.finds_hands and each.use == Use.DEMONSTRATION:
            decoded = workers.outcome(each.decoded)
            if isinstance(decoded, DecodedHands) and len(decoded.hands) < _HANDLESS * len(decoded.times):
                return [replace(other, use=Use.MAPPING) if other is each else other for other in recordings]
    return recordings


def _with_room_for(films: list[Film], settings: Settings) -> Settings:
    """Images as wide as the commonest frame is."""
    width, height = Counter(film.clip.size for film in films).most_common(1)[0][0]
    side = settings.images.side
    return replace(settings, images=replace(settings.images, size=(round(side * width / height / 2) * 2, side)))


def find_hands(session: Session, folder: Path) -> tuple[list[HandRecording], list[Unusable]]:
    settings = session.settings
    devices = list(find_recordings(folder))
    claimed = {file for device, path in devices for file in DEVICES[device].files(path)}
    footage = [file for file in find_footage(folder, needed=not devices) if file.path not in claimed]
    videos, unusable, findings = identify_recordings(footage, settings, session.workers)
    session.findings += findings
    found = [
        *_from_devices(session, folder, devices),
        *(_from_video(session, video) for video in with_chapters_joined(videos)),
    ]
    films = [each.film for each in found if isinstance(each, HandRecording)]
    if settings.images.whole_frame and films:
        settings = session.settings = _with_room_for(films, settings)
    found = [_with_job(each, settings) if isinstance(each, HandRecording) else each for each in found]
    recordings = [each for each in found if isinstance(each, HandRecording)]
    unusable += [each for each in found if isinstance(each, Unusable)]
    session.used += filter(None, (file_beside(each.film.source.path) for each in recordings if each.finds_hands))
    session.workers.run("Finding hands", {each.decoded: each.film.clip.frames for each in recordings if each.decoded})
    return _with_mapping_found(recordings, session.workers), unusable
