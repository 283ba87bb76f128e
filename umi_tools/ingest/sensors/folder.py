"""Finds and reads the streams of a session. One that cannot be read costs only itself."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import soundfile

from umi_tools.core.findings import Finding, UmiError
from umi_tools.ingest.folders import paths_in, shown

from . import trackers
from .options import StreamOptions, read_options
from .sensor import Pictures, Readings, Sensor, Sound
from .tables import Table, read_table
from .time_units import SECONDS, evident_unit, unit_by_others

_TABLES = ".csv", ".tsv", ".txt"
_SOUNDS = ".wav", ".flac"
_IMAGES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"


@dataclass
class Sensors:
    streams: list[Sensor] = field(default_factory=list)
    trackers: dict[int, Readings] = field(default_factory=dict)  # By their grippers' numbers.
    findings: list[Finding] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)  # Of every one, whether or not it could be read.

    @property
    def every(self) -> list[Sensor]:
        return [*self.streams, *self.trackers.values()]


def _name(path: Path) -> str:
    name = path.name if path.is_dir() else path.stem
    return re.sub(r"\W+", "_", name.lower(), flags=re.ASCII).strip("_") or "stream"


def _images_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.suffix.lower() in _IMAGES and path.name[0] != "."]


def _is_stream(path: Path) -> bool:
    return path.name[0] != "." and bool(_images_in(path) if path.is_dir() else path.suffix.lower() in _TABLES + _SOUNDS)


def _sound(path: Path, known: tuple[str, str, StreamOptions]) -> Sound:
    try:
        about = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise UmiError("bad_stream", "It is not a whole WAV or FLAC file.", "Save it again as one.") from error
    if not about.frames:
        raise UmiError("bad_stream", "It holds no sound.", "Check the recorder.")
    return Sound(*known, path, about.samplerate, about.frames)


def _pictures(folder: Path, known: tuple[str, str, StreamOptions]) -> Pictures:
    stamps = {path: re.search(r"\d+(\.\d+)?$", path.stem) for path in _images_in(folder)}
    by_time = {float(stamp[0]): path for path, stamp in stamps.items() if stamp}
    times = np.array(sorted(by_time))
    if len(times) < max(len(stamps), 2) or np.median(np.diff(times)) == 1:
        remedy = "Name each for the time that it was taken, as in 1712.345.png."
        raise UmiError("bad_stream", "Its images' names are not their times.", remedy)
    pictures = Pictures(*known, times, [by_time[time] for time in times])
    pictures.image(0)
    return pictures


def _readings(table: Table, known: tuple[str, str, StreamOptions]) -> Readings:
    name, source, options = known
    units = ", ".join(table.units) if len(set(table.units)) > 1 else table.units[0]
    options = replace(options, time_unit=options.time_unit or table.time_unit)  # type: ignore[arg-type]
    return Readings(name, source, options, table.times, table.values, table.names, options.unit or units)


def _in_seconds(found: Sensors) -> None:
    stamped = [each for each in found.streams if isinstance(each, Readings | Pictures)]
    units = {
        each: each.options.time_unit or evident_unit(each.times, bool(trackers.NAME.fullmatch(each.name)))
        for each in stamped
    }
    spans = [
        (each.options.clock, (each.times[-1] - each.times[0]) * SECONDS[unit]) for each, unit in units.items() if unit
    ]
    for each, unit in units.items():
        try:
            others = [seconds for clock, seconds in spans if clock == each.options.clock]
            unit = unit or unit_by_others(each.times, others, each.name)
        except UmiError as error:
            found.findings.append(error.finding.about(each.source))
            found.streams.remove(each)
            continue
        if unit != "s":
            np.multiply(each.times, SECONDS[unit], out=each.times)
        if unit != "s" and not each.options.time_unit:
            message = f"Its times are taken to be in {unit}."
            finding = Finding("time_unit_assumed", message, "If not, set its time_unit.")
            found.findings.append(finding.about(each.source))


def read_sensors(session: Path, table_at: Callable[[Path], Table] = read_table) -> Sensors:
    options = read_options(session)
    found = Sensors(paths=list(filter(_is_stream, paths_in(session, "streams"))))
    names = list(map(_name, found.paths))
    if unknown := sorted(options.keys() - set(names)):
        remedy = f"Use the name of a file in the folder streams: {', '.join(names) or 'it has none'}."
        raise UmiError("bad_metadata", f"There is no stream called {unknown[0]}.", remedy, "session.yaml")
    for path, name in zip(found.paths, names, strict=True):
        known = name, shown(path, session), options.get(name, StreamOptions())
        try:
            if names.count(name) > 1:
                raise UmiError("bad_stream", f"Another stream is called {name} too.", "Rename one.")
            if path.is_dir():
                found.streams.append(_pictures(path, known))
            elif path.suffix.lower() in _SOUNDS:
                found.streams.append(_sound(path, known))
            else:
                table = table_at(path)
                found.streams.append(_readings(table, known))
                found.findings += [finding.about(known[1]) for finding in table.findings]
        except UmiError as error:
            found.findings.append(error.finding.about(known[1]))
    _in_seconds(found)
    for each in list(found.streams):
        if isinstance(each, Readings) and (match := trackers.NAME.fullmatch(each.name)):
            found.trackers[int(match[1])] = each
            found.streams.remove(each)
    return found
