"""Finds an egocentric session's recordings, watches each once, and says what each is for."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from pathlib import Path

from umi_tools.core.camera import Camera
from umi_tools.core.clip import Role
from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.devices import DEVICES, find_recordings
from umi_tools.ingest.session import find_footage

from ..calibrating import Calibrator
from ..cameras import Cameras
from ..entries import Entry
from ..looking import Video, file_state
from ..settings import Settings
from ..store import Job, key_of
from ..takes import Take, gather
from ..workers import Workers
from .films import Film, device_films, hand_model, plain_film, read_captures
from .watching import HandsWatched, watch_hands

_HANDLESS = 0.15  # The share of a mapping clip's frames that may show a hand.
_NO_IMAGES = Finding("no_images", "It has no images that umi reads, to find hands in.", "Leave hands.source as it was.")


class Use(Enum):
    MAPPING = auto()
    HAND_CALIBRATION = auto()
    DEMONSTRATION = auto()


@dataclass(frozen=True)
class Recording:
    id: str
    name: str
    film: Film
    use: Use = Use.DEMONSTRATION
    take: Take | None = None  # For a plain video.
    finds_hands: bool = False
    watched: Job[HandsWatched] | None = None

    def camera(self, calibrator: Calibrator) -> Camera:
        return calibrator.camera(self.take, self.film.camera) if self.take else self.film.camera


def _failed(id: str, name: str, finding: Finding) -> Entry:
    return Entry.of_clip(id, name, Demonstration((), (finding,)))


def _from_devices(
    folder: Path, found: list[tuple[str, Path]], cameras: Cameras, workers: Workers
) -> list[Recording | Entry]:
    jobs = {
        path: Job(read_captures, device, path.absolute(), list(map(file_state, DEVICES[device].files(path))))
        for device, path in found
    }
    workers.run("Reading recordings", dict.fromkeys(jobs.values(), 1.0))
    recordings: dict[str, Recording | Entry] = {}
    for device, path in found:
        name = path.relative_to(folder).as_posix() if path != folder else folder.resolve().name
        if isinstance(read := workers.outcome(jobs[path]), Finding):
            recordings[name] = _failed(key_of(name)[:12], name, read)
            continue
        for part, film in enumerate(device_films(device, Video(path.absolute(), read[0]), read[1], cameras)):
            id = key_of(film.source.digest, part)[:12]
            if first := recordings.get(id):
                copy = Finding(
                    "duplicate",
                    f"It is a copy of {getattr(first, 'name', '')}, which is used once.",
                    "Delete the copy.",
                )
                recordings[name] = _failed(key_of(name)[:12], name, copy)
            else:
                recordings[id] = Recording(id, name, film)
    return list(recordings.values())


def _plain(take: Take, cameras: Cameras, settings: Settings) -> Recording | Entry:
    try:
        film = plain_film(take.video, take.look, cameras, settings.hands)
    except UmiError as error:
        if error.finding.code != "no_lens":
            raise
        return _failed(take.id, take.name, error.finding)
    calibrates = "hand_calibration" in take.name.lower().replace("-", "_").replace(" ", "_")
    use = Use.HAND_CALIBRATION if calibrates else Use.MAPPING if take.role == Role.MAPPING else Use.DEMONSTRATION
    return Recording(take.id, take.name, film, use, take)


def _with_mapping_found(recordings: list[Recording], workers: Workers) -> list[Recording]:
    """Where no name says so, it is the longest plain video that shows no hands."""
    if len(recordings) < 2 or any(each.use == Use.MAPPING for each in recordings):
        return recordings
    for each in sorted(recordings, key=lambda each: -each.film.clip.seconds):
        if each.take and each.watched and each.finds_hands and each.use == Use.DEMONSTRATION:
            watched = workers.outcome(each.watched)
            if isinstance(watched, HandsWatched) and len(watched.hands) < _HANDLESS * len(watched.times):
                return [replace(other, use=Use.MAPPING) if other is each else other for other in recordings]
    return recordings


def gather_recordings(
    folder: Path, settings: Settings, cameras: Cameras, workers: Workers
) -> tuple[list[Recording], list[Entry], list[Finding]]:
    """The recordings, the entries of those that cannot be used, and what else there is to say."""
    devices, source = list(find_recordings(folder)), settings.hands.source
    claimed = {file for device, path in devices for file in DEVICES[device].files(path)}
    footage = [file for file in find_footage(folder, needed=not devices) if file.path not in claimed]
    takes, unusable, findings = gather(footage, settings, workers)
    found = [*_from_devices(folder, devices, cameras, workers), *(_plain(take, cameras, settings) for take in takes)]
    failed = [
        *(each for each in found if isinstance(each, Entry)),
        *(_failed(u.id, u.name, u.finding) for u in unusable),
    ]
    recordings, model = [], cache(lambda: hand_model(settings.hands))
    for each in (each for each in found if isinstance(each, Recording)):
        capture = each.film.capture
        tracked = capture and (capture.joints is not None or capture.tools is not None)
        finds_hands = each.use != Use.MAPPING and (source == "video" or (source == "device" and not tracked))
        if capture and not capture.lens and finds_hands:
            failed.append(_failed(each.id, each.name, _NO_IMAGES))
            continue
        size = settings.images.stored_size if each.use == Use.DEMONSTRATION else None
        job = Job(
            watch_hands, each.film, model() if finds_hands else None, not capture, size, settings.images.blur_faces
        )
        recordings.append(replace(each, finds_hands=finds_hands, watched=None if capture and not capture.lens else job))
    workers.run("Finding hands", {each.watched: each.film.clip.frames for each in recordings if each.watched})
    return _with_mapping_found(recordings, workers), failed, findings
