"""Puts each clip on the clocks of the session's streams: as the user says, by sound, or by the moments of contact."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import numpy as np

from umi_tools.calibration.session import Session
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.tracks import WidthTrack
from umi_tools.ingest.metadata import names_of
from umi_tools.ingest.probing import File, file_state
from umi_tools.ingest.recordings import Recording, by_camera
from umi_tools.ingest.sensors.folder import Sensors
from umi_tools.ingest.sensors.sensor import Readings, Sensor, Sound
from umi_tools.ingest.sound import clip_sound
from umi_tools.runtime.cache import Job

from . import sound
from .contacts import by_contacts
from .log_clocks import LogClocks
from .log_search import Place, with_neighbours

_CAMERA_CLOCK_SIGMA_S = 0.02
_SOUND_SIGMA_S = 0.001
_STARTED_TOGETHER_S = 5.0


def clock_of(sensor: Sensor, others: Sequence[Sensor]) -> str:
    """A sound has no stamps, so it shares a clock only if it says where it starts, or that clock starts with it."""
    clock = sensor.options.clock
    if not isinstance(sensor, Sound) or sensor.options.first_sample_s is not None:
        return clock
    starts = [each.span_s[0] for each in others if not isinstance(each, Sound) and each.options.clock == clock]
    return clock if starts and abs(min(starts)) < _STARTED_TOGETHER_S else own_clock(sensor)


def own_clock(sensor: Sensor) -> str:
    return f"{sensor.source} itself"


def _starts(clips: Sequence[Recording]) -> np.ndarray:
    return np.array([each.start_s for each in clips], float)


def with_the_rest(
    places: dict[int, Place], clips: Sequence[Recording], span_s: tuple[float, float]
) -> dict[str, Place]:
    """By the recordings' ids, and with the clips that the camera's clock places."""
    return {clips[n].id: place for n, place in with_neighbours(places, _starts(clips), [span_s]).items()}


def _as_given(sensor: Sensor, clips: Sequence[Recording]) -> dict[int, Place]:
    options = sensor.options
    places = {}
    for n, clip in enumerate(clips):
        if options.offset_s is not None and clip.start_s is not None:
            sigma_s = _CAMERA_CLOCK_SIGMA_S if clip.start_s % 1 else 0.4
            places[n] = Place(0, clip.start_s + options.offset_s, sigma_s=sigma_s)
        for name, start_s in options.starts.items():
            if name.casefold() in names_of(clip.name):
                places[n] = Place(0, start_s)
    return places


def _check_starts(sensor: Sensor, recordings: Sequence[Recording]) -> None:
    for name in sensor.options.starts:
        if (count := sum(name.casefold() in names_of(each.name) for each in recordings)) != 1:
            message = f"In the starts of {sensor.name}, `{name}` names {count or 'no'} clips."
            raise UmiError("bad_metadata", message, "Give the clip's name, with its folder.", "session.yaml")


def _mono(path: Path) -> np.ndarray:
    with av.open(str(path.absolute()), format=path.suffix[1:].lower()) as container:
        resampler = av.AudioResampler("s16", "mono", sound.HZ)
        parts = [part.to_ndarray()[0] for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.int16), *parts])


def hear(path: Path, state: object, files: list[File], starts: np.ndarray) -> dict[int, Place]:
    """Where each clip's sound is in a long recording. `state` is only for the cache's key."""
    long = _mono(path)
    places = {}
    ahead_s = np.nan
    for n, file in enumerate(files):
        near_s = starts[n] + ahead_s
        points = sound.find(clip_sound(file, sound.HZ), long, near_s if np.isfinite(near_s) else None)
        if len(points):
            slope, start_s = (
                np.polyfit(points[:, 0], points[:, 1], 1) if len(points) > 2 else (0.0, points[:, 1].mean())
            )
            sigma_s = np.hypot(_SOUND_SIGMA_S, np.std(points[:, 1] - slope * points[:, 0]))
            places[n] = Place(0, float(start_s), 1 + float(slope), sigma_s=float(sigma_s))
            ahead_s = start_s - starts[n]
    return places


def _by_sound(session: Session, sensor: Sound, clips: list[Recording]) -> dict[int, Place]:
    job = Job(hear, sensor.path.absolute(), file_state(sensor.path), [each.file for each in clips], _starts(clips))
    session.workers.run("Matching sound", [job])
    if isinstance(outcome := session.workers.outcome(job), Finding):
        session.note(sensor.source, outcome)
        return {}
    return {n: replace(place, start_s=place.start_s + sensor.span_s[0]) for n, place in outcome.items()}


def align_sensors(
    session: Session,
    found: Sensors,
    recordings: list[Recording],
    widths: Mapping[str, WidthTrack | Finding],
    clocks: LogClocks,
) -> None:
    """Adds to `clocks`."""
    sensors = found.streams
    every = found.every
    cameras = list(by_camera(recordings).values())

    def add(
        sensor: Sensor, by: str, find: Callable[[list[Recording]], dict[int, Place]], groups: list[list[Recording]]
    ) -> None:
        for clips in groups:
            places = with_the_rest(find(clips), clips, sensor.span_s)
            for clock in {clock_of(sensor, every), own_clock(sensor)}:
                clocks.add(clock, by, places)

    for sensor in every:
        _check_starts(sensor, recordings)
        add(sensor, "session.yaml", partial(_as_given, sensor), cameras)
    for sensor in sensors:
        if isinstance(sensor, Sound):
            add(sensor, "sound", partial(_by_sound, session, sensor), cameras)
    measured = {id: track for id, track in widths.items() if isinstance(track, WidthTrack)}
    grippers = [own for clips in cameras if (own := [each for each in clips if each.id in measured])]
    for sensor in sensors:
        known = clocks.of(clock_of(sensor, every))
        unplaced = [clips for clips in grippers if not any(each.id in known for each in clips)]
        if isinstance(sensor, Readings):
            add(sensor, "contact", partial(_by_contacts, sensor, measured), unplaced)


def _by_contacts(sensor: Readings, widths: Mapping[str, WidthTrack], clips: list[Recording]) -> dict[int, Place]:
    return by_contacts([widths[each.id] for each in clips], _starts(clips), sensor)
