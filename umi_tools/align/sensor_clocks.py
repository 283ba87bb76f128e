"""Puts each clip on the clocks of the session's streams: as the user says, by sound, or by the moments of contact."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.metadata import names_of
from umi_tools.ingest.probe import File, file_state
from umi_tools.ingest.recordings import Recording, by_camera, start_times
from umi_tools.ingest.sensors.folder import Sensors
from umi_tools.ingest.sensors.sensor import Readings, Sensor, Sound
from umi_tools.ingest.sound import clip_sound
from umi_tools.runtime.workers import Workers

from . import sound
from .clocks import SOUND_SIGMA_S, WHOLE_SECONDS_SIGMA_S
from .contacts import Grips, place_by_contacts
from .log_clocks import LogClocks
from .log_search import Place, place_neighbours

_CAMERA_CLOCK_SIGMA_S = 0.02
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


def _as_given(sensor: Sensor, clips: Sequence[Recording]) -> dict[int, Place]:
    options = sensor.options
    places = {}
    for n, clip in enumerate(clips):
        if options.offset_s is not None and clip.start_s is not None:
            sigma_s = _CAMERA_CLOCK_SIGMA_S if clip.start_s % 1 else WHOLE_SECONDS_SIGMA_S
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
            times, lags = points.T
            slope, start_s = np.polyfit(times, lags, 1) if len(points) > 2 else (0.0, lags.mean())
            sigma_s = np.hypot(SOUND_SIGMA_S, np.std(lags - slope * times))
            places[n] = Place(0, float(start_s), 1 + float(slope), sigma_s=float(sigma_s))
            ahead_s = start_s - starts[n]
    return places


def align_sensors(
    sensors: Sensors,
    recordings: list[Recording],
    grips: Mapping[str, Callable[[], Grips]],
    clocks: LogClocks,
    workers: Workers,
) -> tuple[LogClocks, list[Finding]]:
    """Gives the clocks with each sensor's added. `grips` are by the recordings' ids."""
    cameras = list(by_camera(recordings).values())
    findings = []

    def with_found(sensor: Sensor, by: str, places: dict[int, Place], clips: list[Recording]) -> LogClocks:
        """The clocks with these places, and with those of the clips that the camera's clock then places."""
        every = {clips[n].id: each for n, each in place_neighbours(places, start_times(clips), [sensor.span_s]).items()}
        return clocks.with_places(clock_of(sensor, sensors.every), by, every).with_places(own_clock(sensor), by, every)

    for sensor in sensors.every:
        _check_starts(sensor, recordings)
        for clips in cameras:
            clocks = with_found(sensor, "session.yaml", _as_given(sensor, clips), clips)
    for sensor in (each for each in sensors.streams if isinstance(each, Sound)):
        file = sensor.path.absolute(), file_state(sensor.path)
        calls = {n: (*file, [each.file for each in clips], start_times(clips)) for n, clips in enumerate(cameras)}
        for camera, heard in workers.map("Matching sound", hear, calls).items():
            if isinstance(heard, Finding):
                findings.append(heard.about(sensor.source))
                continue
            places = {n: replace(place, start_s=place.start_s + sensor.span_s[0]) for n, place in heard.items()}
            clocks = with_found(sensor, "sound", places, cameras[camera])
    tools = [own for clips in cameras if (own := [each for each in clips if each.id in grips])]
    for sensor in (each for each in sensors.streams if isinstance(each, Readings)):
        known = clocks.of(clock_of(sensor, sensors.every))
        for clips in (own for own in tools if not any(each.id in known for each in own)):
            places = place_by_contacts([grips[each.id]() for each in clips], start_times(clips), sensor)
            clocks = with_found(sensor, "contact", places, clips)
    return clocks, findings
