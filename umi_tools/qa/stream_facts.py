"""What a session's streams hold, told before the session is processed."""

from typing import Any

import numpy as np

from umi_tools.core.findings import Finding, UmiError, all_about
from umi_tools.ingest.sensors.folder import Sensors
from umi_tools.ingest.sensors.sensor import Pictures, Readings, Sensor
from umi_tools.ingest.sensors.trackers import tracker_log

_LOOKED_EVERY_S = 0.05
_MOST_LOOKS = 100_000
_MUCH_MISSING = 0.02


def _facts(sensor: Sensor, kind: str) -> dict[str, Any]:
    start_s, end_s = sensor.span_s
    facts = {"name": sensor.name, "file": sensor.source, "kind": kind, "hz": round(sensor.hz, 2)}
    facts |= {"seconds": round(end_s - start_s, 2), "clock": sensor.options.clock}
    return facts | ({"columns": sensor.names, "unit": sensor.unit} if isinstance(sensor, Readings) else {})


def _gaps(source: str, has: np.ndarray) -> list[Finding]:
    message = f"It has nothing for {1 - has.mean():.0%} of its length."
    finding = Finding("stream_gap", message, "If that was during takes, check its logger.", source=source)
    return [finding] if 1 - has.mean() > _MUCH_MISSING else []


def _moments(sensor: Sensor) -> np.ndarray:
    return np.linspace(*sensor.span_s, int(np.clip(np.ptp(sensor.span_s) / _LOOKED_EVERY_S, 2, _MOST_LOOKS)))


def describe_streams(sensors: Sensors) -> tuple[list[dict[str, Any]], list[Finding]]:
    streams = []
    findings = list(sensors.findings)
    for each in sensors.streams:
        streams.append(
            _facts(each, "table" if isinstance(each, Readings) else "images" if isinstance(each, Pictures) else "sound")
        )
        findings += _gaps(each.source, each.has(_moments(each)))
    for each in sensors.trackers.values():
        streams.append(_facts(each, "tracker"))
        try:
            log = tracker_log(each)
        except UmiError as error:
            findings.append(error.finding.about(each.source))
            continue
        findings += all_about(each.source, log.findings) + _gaps(each.source, log.has(_moments(each)))
    return streams, findings
