"""An output folder's measured episodes, in OUT/measured: whole, and before any note, review or robot.

Each episode is an HDF5 file that is named by its content, and so is never changed. `episodes.json` lists them.
"""

import base64
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np

from umi_tools.core import shipped
from umi_tools.core.episode import Episode, Fingerprint, Layout, Provenance
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper, GripperMask
from umi_tools.core.streams import FRAME, Resampling, Stream, Streams
from umi_tools.core.text.documents import parse_json
from umi_tools.core.vision.images import Image, as_jpeg, as_rgb
from umi_tools.datasets.curation.fingerprints import take_fingerprint
from umi_tools.datasets.entries import Entries
from umi_tools.datasets.manifest import ListedEpisode, Listing, drop_repeats
from umi_tools.runtime.atomic import Staging, replacing
from umi_tools.runtime.cache import Cache, Job, key_of
from umi_tools.runtime.storage.stand_ins import fetch
from umi_tools.runtime.workers import Workers

FOLDER = "measured"
INDEX = Path(FOLDER, "episodes.json")
_COMPRESSED_FROM_BYTES = 1 << 22  # Such as depth maps.
_REMEDY = "Run `umi process` on its footage again, or upgrade umi."


@dataclass(frozen=True)
class Measured:
    """All that was found in a session's footage."""

    episodes: list[Episode]
    findings: tuple[Finding, ...] = ()  # About the session as a whole.
    clocks: dict[str, dict[str, float]] = field(default_factory=dict)  # Each further camera's, against the first's.
    trackers: dict[str, dict[str, Any]] = field(default_factory=dict)  # What was found of each, by its name.
    masks: dict[str, GripperMask] = field(default_factory=dict)
    calibration: str = ""  # The text of calibration.json.


@dataclass(frozen=True)
class _Entry:
    layout: int
    file: str | None  # For a failed take, this has its footage.
    has_rows: bool
    traced: list[list[float]] | None


@dataclass(frozen=True)
class _Index:
    schema: Literal[1]
    shared: Provenance
    layouts: list[Layout]
    episodes: list[Any]  # Each is a ListedEpisode, which a Listing reads back.
    entries: list[_Entry]
    findings: tuple[Finding, ...]
    clocks: dict[str, dict[str, float]]
    trackers: dict[str, dict[str, Any]]
    masks: dict[str, tuple[Gripper, str, str]]  # Each with its origin, and its view as JPEG in base 64.
    calibration: str


def _write_file(path: Path, streams: Streams, cameras: Iterable[tuple[np.ndarray, Iterator[Image]]]) -> None:
    with replacing(path) as new, h5py.File(new, "w") as file:
        file["times"] = streams.times
        for number, (name, stream) in enumerate(streams.named.items()):
            compression = "lzf" if stream.values.nbytes > _COMPRESSED_FROM_BYTES else None
            stored = file.create_dataset(f"streams/{number:04}", data=stream.values, compression=compression)
            stored.attrs["about"] = json.dumps([name, stream.unit, stream.resampling, stream.feature, stream.observed])
        for camera, (frames, images) in enumerate(cameras):
            file[f"camera{camera}/frames"] = frames
            stored = file.create_dataset(f"camera{camera}/images", (len(frames),), h5py.vlen_dtype(np.uint8))
            for row, image in enumerate(images):
                stored[row] = np.frombuffer(image, np.uint8)


def _save_episode(folder: Path, episode: Episode, cache: Cache) -> str | None:
    """Writes its rows and images, or a failed take's footage, unless that file is there. Gives the file's name."""
    if episode.has_rows:
        streams = episode.streams()
        frames = [np.unique(streams[FRAME][:, camera]) for camera in range(len(episode.layout.cameras))]
        cameras = [(own, episode.pictures(camera, own)) for camera, own in enumerate(frames)]
    elif episode.footage:
        try:
            streams, images = episode.footage()
        except UmiError:  # It could not be decoded, and its findings say why.
            return None
        cameras = [(streams[FRAME][:, 0], images)]
    else:
        return None
    path = folder / f"{key_of(streams, episode.images)}.h5"
    cache.write_once(path, path.name, partial(_write_file, path, streams, cameras))
    return path.name


@dataclass(frozen=True)
class _Named:
    """To the cache, an episode is its file's name."""

    file: str
    episode: Episode = field(compare=False)


def _fingerprint_of(named: _Named) -> Fingerprint | None:
    return take_fingerprint(named.episode)


def _with_fingerprint(episode: Episode, file: str | None, cache: Cache) -> Episode:
    found = cache.result(Job(_fingerprint_of, _Named(file, episode))) if file and episode.has_rows else None
    return replace(episode, provenance=replace(episode.provenance, fingerprint=found))


def _tidy(folder: Path, wanted: set[str | None]) -> None:
    for path in folder.iterdir():
        if path.name not in wanted:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def save_measured(output: Path, measured: Measured, staging: Staging, workers: Workers) -> Measured:
    """Stores a run's episodes, and gives them as they are read back. The old ones go only once the run is whole."""
    folder = output / FOLDER
    folder.mkdir(exist_ok=True)
    episodes = measured.episodes
    layouts = {id(each.layout): each.layout for each in episodes}
    entries = []
    printed = []
    for done, each in enumerate(episodes, 1):
        traced = None if each.traced is None else each.traced.round(4).tolist()
        file = _save_episode(folder, each, workers.cache)
        entries.append(_Entry(list(layouts).index(id(each.layout)), file, each.has_rows, traced))
        printed.append(_with_fingerprint(each, file, workers.cache))
        workers.progress("Storing episodes", done, len(episodes))
    first = next((each.provenance for each in episodes if each.provenance.settings), Provenance())
    shared = Provenance(calibrations=first.calibrations, maps=first.maps, settings=first.settings)
    listing = drop_repeats(list(map(ListedEpisode.of, printed)))
    masks = {
        name: (mask.gripper, mask.origin, base64.b64encode(as_jpeg(mask.view)).decode())
        for name, mask in measured.masks.items()
    }
    session = measured.findings, measured.clocks, measured.trackers, masks, measured.calibration
    text = json.dumps(asdict(_Index(1, shared, list(layouts.values()), listing, entries, *session)))
    if not (has_store(output) and (output / INDEX).read_bytes() == text.encode()):
        staging.write_text(output / INDEX, text)
    staging.then(partial(_tidy, folder, {INDEX.name, *(entry.file for entry in entries)}))
    return _load(output, text)


@contextmanager
def _reading(path: Path) -> Iterator[h5py.File]:
    fetch(path)
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError) as error:
        raise UmiError("bad_dataset", "This measured episode is missing or damaged.", _REMEDY, path) from error


def _read_streams(path: Path) -> Streams:
    named = {}
    with _reading(path) as file:
        for stored in file["streams"].values():
            name, unit, resampling, feature, observed = parse_json(stored.attrs["about"])
            named[name] = Stream(stored[()], unit, Resampling(resampling), feature, observed)
        return Streams(file["times"][()], named)


@dataclass(frozen=True)
class _StoredImages:
    folder: Path = field(compare=False)
    name: str

    def __call__(self, camera: int, frames: np.ndarray) -> Iterator[bytes]:
        with _reading(self.folder / self.name) as file:
            images = file[f"camera{camera}/images"]
            for row in np.searchsorted(file[f"camera{camera}/frames"][()], frames):
                yield images[row].tobytes()

    def footage(self) -> tuple[Streams, Iterator[bytes]]:
        streams = _read_streams(self.folder / self.name)
        return streams, self(0, streams[FRAME][:, 0])


def has_store(output: Path) -> bool:
    return (output / INDEX).is_file()


def load_measured(output: Path) -> Measured:
    return _load(output, (output / INDEX).read_bytes())


def _load(output: Path, text: str | bytes) -> Measured:
    try:
        index = shipped.validated(_Index, parse_json(text), None)
        listing = list(Listing(Entries(index.episodes)))
    except (ValueError, UmiError) as error:
        raise UmiError("bad_dataset", "It is damaged, or from a later umi.", _REMEDY, output / INDEX) from error
    folder = output.absolute() / FOLDER
    episodes = []
    for listed, entry in zip(listing, index.entries, strict=True):
        images = _StoredImages(folder, entry.file) if entry.file else None
        load = partial(_read_streams, folder / entry.file) if entry.file and entry.has_rows else None
        episode = listed.episode(index.layouts[entry.layout], index.shared, load)
        footage = images.footage if images and not entry.has_rows else None
        traced = None if entry.traced is None else np.reshape(entry.traced, (-1, 3))
        episodes.append(replace(episode, images=images, footage=footage, traced=traced))
    masks = {
        name: GripperMask(gripper, origin, as_rgb(base64.b64decode(view)))
        for name, (gripper, origin, view) in index.masks.items()
    }
    return Measured(episodes, index.findings, index.clocks, index.trackers, masks, index.calibration)
