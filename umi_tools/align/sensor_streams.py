"""Gives episodes their sensors' streams. Rows are filled only as they are loaded, to spare memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from umi_tools.core.episode import Aligned, Episode
from umi_tools.core.findings import Finding, all_about
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.streams import Stream, Streams
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.sensors.folder import Sensors
from umi_tools.ingest.sensors.sensor import Sensor

from .clocks import ClockMap
from .log_clocks import Alignment, LogClocks
from .sensor_clocks import clock_of, own_clock

MISSING = "{}_missing"
_GOOD_SIGMA_S = 0.05
_HOW = "Log a tracker on the same clock, let it feel or hear each grasp, or give its `starts` in session.yaml."


TakeClock = tuple[Recording, ClockMap]  # A clip of a take, and the map from the take's time to that clip's.


def _alignment(
    sensor: Sensor, every: Sequence[Sensor], clips: Sequence[TakeClock], clocks: LogClocks
) -> Alignment | None:
    """From the take's time to the sensor's. What the sensor itself showed outranks its clock's."""
    for name in (own_clock(sensor), clock_of(sensor, every)):
        found = []
        for recording, clock in clips:
            if own := clocks.of(name).get(recording.id):
                found.append(Alignment(clock.then(own.clock), own.by))
        if found:
            return min(found, key=lambda each: each.clock.sigma_s)
    return None


def _rows(sensor: Sensor, clock: ClockMap | None, times: np.ndarray, fps: float) -> dict[str, Stream]:
    t = clock(times) if clock else np.full(len(times), sensor.span_s[0])
    missing = ~sensor.has(t) if clock else np.ones(len(times), bool)
    stream = sensor.at(t, fps)
    stream.values[missing] = 0
    return {sensor.name: replace(stream, observed=True), MISSING.format(sensor.name): Stream(missing)}


def _load_with_senses(load: Callable[[], Streams], clocks: dict[Sensor, ClockMap | None], fps: float) -> Streams:
    streams = load()
    for sensor, clock in clocks.items():
        streams = streams.with_streams(_rows(sensor, clock, streams.times, fps))
    return streams


def _findings(sensor: Sensor, found: Alignment | None, pieces: list[np.ndarray]) -> list[Finding]:
    marked = f"zeros, with {MISSING.format(sensor.name)} true"
    if not found:
        return [Finding("stream_unaligned", f"This take cannot be found in it, so its rows are {marked}.", _HOW)]
    findings = []
    if found.clock.sigma_s > _GOOD_SIGMA_S:
        message = f"By {found.by}, it is aligned only to about {1e3 * found.clock.sigma_s:.0f} ms."
        findings.append(Finding("clock_skew", message, _HOW))
    for times in pieces:
        for run in runs(~sensor.has(found.clock(times))):
            message = f"It has nothing here, so these rows are {marked}."
            findings.append(Finding("stream_gap", message, "Keep its logger running throughout.", *seconds(times, run)))
    return findings


class Sensing:
    def __init__(self, found: Sensors, clocks: LogClocks) -> None:
        """A sensor in which no clip was found is left out."""
        sensors = found.streams
        self._every = every = found.every
        self._clocks = clocks
        self._sensors = [each for each in sensors if clocks.of(own_clock(each)) or clocks.of(clock_of(each, every))]
        unplaced = Finding("stream_unaligned", "Nothing ties its clock to the footage's, so it is left out.", _HOW)
        self.findings = [unplaced.about(each.source) for each in sensors if each not in self._sensors]

    def attached(self, episodes: list[Episode], clips: Sequence[TakeClock]) -> list[Episode]:
        """For the episodes of one take."""
        if not self._sensors or not episodes[0].has_rows:
            return episodes
        found = {sensor: _alignment(sensor, self._every, clips, self._clocks) for sensor in self._sensors}
        pieces = [each.streams().times for each in episodes]
        clocks = {sensor: each.clock if each else None for sensor, each in found.items()}
        findings = []
        aligned = {}
        for sensor, alignment in found.items():
            findings += all_about(sensor.source, _findings(sensor, alignment, pieces))
            if alignment:
                aligned[sensor.name] = Aligned(alignment.by, round(1e3 * alignment.clock.sigma_s, 2))
        return [
            replace(
                each.with_findings(findings),
                load_streams=partial(_load_with_senses, each.streams, clocks, each.layout.fps),
                provenance=replace(each.provenance, aligned=aligned),
            )
            for each in episodes
        ]
