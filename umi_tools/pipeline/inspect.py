"""`umi inspect`: what files hold and what will go wrong, from their headers and a few frames."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.clip import Role, clock_text
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.imu import Imu
from umi_tools.datasets.loader import dataset_in, describe_source, open_dataset
from umi_tools.datasets.outputs.summary import summary_in
from umi_tools.datasets.readers import open_reader, reader_of
from umi_tools.gripper.decoding import Wanted, decode_clip
from umi_tools.gripper.stages import count_closings
from umi_tools.ingest.capture_probe import probe_captures
from umi_tools.ingest.chapters import join_chapters
from umi_tools.ingest.encoder.log import find_logs
from umi_tools.ingest.footage import Footage, find_captures, find_footage, is_video
from umi_tools.ingest.leftovers import find_leftovers
from umi_tools.ingest.probe import probe_clip
from umi_tools.ingest.recorders import RECORDERS, list_devices
from umi_tools.ingest.recorders.gopro import read_dump
from umi_tools.ingest.recordings import Recording, copy_of
from umi_tools.ingest.roles import calmest, is_gripper_calibration, name_mapping_clips, with_role
from umi_tools.ingest.sensors.folder import Sensors, read_sensors
from umi_tools.ingest.telemetry.imu_files import imu_file_of, read_imu_file
from umi_tools.qa.forecast import describe_cameras, forecast_clip, forecast_session
from umi_tools.qa.stream_facts import describe_streams
from umi_tools.runtime.cache import key_of
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import cores

from .tool_choice import choose_tool

_DUMPS = ".raw", ".gpmf"
_IMU_FILES = ".gcsv", "imu_data.json", "imu.csv"
_FEW_CLIPS = 12  # With more, each gets a quicker look.


def _recorded(path: Path) -> list[Footage]:
    """What devices saved at or under a path."""
    own = [Footage(path, path.name, device=name) for name in list_devices() if RECORDERS[name].holds(path)]
    return find_captures(path, list_devices()) if path.is_dir() else own


def _is_dataset(path: Path, settings: Settings) -> bool:
    if summary := summary_in(path):  # An output folder may be its session's folder too.
        return not any((path / source).exists() for take in summary.episodes for source in take.sources)
    if any((path / name).is_file() for name in ("meta/info.json", "state.csv", "episode_0.hdf5")):
        return True
    if path.name.lower().endswith(_IMU_FILES):
        return False
    has_footage = find_footage(path, needed=False) if path.is_dir() else is_video(path)
    recorded = any(all(map(Path.exists, each.files)) for each in _recorded(path))
    return not has_footage and not recorded and reader_of(path, settings) is not None


def inspect_dataset(path: Path, settings: Settings) -> dict[str, Any] | None:
    """How `umi export` would understand it. None for anything but a dataset."""
    if not _is_dataset(path, settings):
        return None
    reader = open_reader(dataset_in(path), settings)
    missing = [fault for fault in reader.faults if fault.code == "missing_video"]
    dataset = open_dataset(path, settings, images=not missing)
    source = describe_source(dataset) | {"cameras": list(reader.layout.cameras)}
    return {"schema": 1, "sources": [source], "findings": list(map(asdict, (*missing, *dataset.findings)))}


def _captures(device: str, path: Path, settings: Settings) -> dict[str, Any]:
    try:
        probes = probe_captures(device, path, settings.gripper if device in list_devices("gripper") else None)
    except UmiError as error:
        return _unusable(error.finding)
    captures = [each.capture for each in probes if each.capture]
    return {
        "model": device,
        "depth": any(each.has_depth for each in captures),
        "tags": next((each.fingers.numbers for each in probes if each.fingers), ()),
        "seconds": round(sum(float(each.times[-1] - each.times[0]) for each in captures), 2),
        "usable": True,
        "findings": [asdict(finding) for each in captures for finding in each.findings],
    }


def inspect(path: Path, settings: Settings) -> dict[str, Any]:
    """A clip's role is a guess, where no name gives it."""
    use_one_thread()
    inside = sorted(path.iterdir()) if path.is_dir() else [path]
    recorded = _recorded(path)
    theirs = {file for each in recorded for file in each.files}
    endings = _DUMPS if any(map(is_video, inside)) else (*_DUMPS, *_IMU_FILES)
    dumps = [file for file in inside if file.name.lower().endswith(endings) and file.is_file() and file not in theirs]
    if path.is_dir():
        footage = [each for each in find_footage(path, needed=not (dumps or recorded)) if each.path not in theirs]
    else:
        footage = [] if dumps or recorded else [Footage(path, path.name, None, False)]
    found = _glance_at_all(footage, settings)
    settings, recognised = choose_tool(footage, [each for each in found if isinstance(each, Recording)], settings, None)
    found = _glance_at_all(footage, settings) if settings.tool == "hands" and recognised else found

    unique: dict[str, Recording] = {}
    for each in found:
        if isinstance(each, Recording):
            unique.setdefault(each.id, each)
    recordings = join_chapters(list(unique.values()))
    is_of_hands = settings.tool == "hands"
    recordings = recordings if is_of_hands else name_mapping_clips(recordings, settings.table_tag.number)
    recordings = _with_likely_roles(recordings, settings)

    by_id = {each.id: each for each in recordings}
    first_chapters = {chapter.digest[:12]: each.name for each in recordings for _, chapter in each.file.chapters}
    files: list[dict[str, Any]] = [{"file": file.name} | _dump(file) for file in dumps]
    files += [
        {"file": each.path.name} | _captures(each.device, each.path, settings) for each in recorded if each.device
    ]
    for file, each in zip(footage, found, strict=True):
        if isinstance(each, Finding):
            described = _unusable(each)
        elif each.id in first_chapters:
            described = {"continues": first_chapters[each.id], "usable": True, "findings": []}
        else:
            described = _described(by_id[each.id], file.name, settings)
        files.append({"file": file.name} | described)
    sensors = read_sensors(path) if path.is_dir() else Sensors()
    needs_no_imu = is_of_hands or bool(sensors.trackers)
    findings = list(recognised)
    if path.is_dir():
        findings += [each for each in forecast_session(recordings) if not (needs_no_imu and each.code == "no_map")]
        findings += find_leftovers(path, [*sensors.paths, *dumps, *find_logs(path).values()])
    streams, remarks = describe_streams(sensors)
    for entry in files if needs_no_imu else ():
        entry["findings"] = [each for each in entry["findings"] if each["code"] != "no_telemetry"]
    return {
        "schema": 1,
        "files": files,
        "cameras": describe_cameras(recordings),
        "streams": streams,
        "findings": list(map(asdict, (*findings, *remarks))),
    }


def _glance_at_all(footage: list[Footage], settings: Settings) -> list[Recording | Finding]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(partial(_glance, settings=settings, quickly=len(footage) > _FEW_CLIPS), footage))


def _glance(file: Footage, settings: Settings, quickly: bool) -> Recording | Finding:
    try:
        probe = probe_clip(
            file.path,
            settings.gripper if settings.tool == "gripper" else None,
            quickly and file.named_role != Role.MAPPING,
        )
    except UmiError as error:
        return error.finding
    with file.path.open("rb") as opened:  # Enough to know a copy by, without reading the card.
        mark = key_of(file.path.stat().st_size, opened.read(1 << 18))
    return Recording.of(file, probe, mark, settings.gripper)


def _with_likely_roles(recordings: list[Recording], settings: Settings) -> list[Recording]:
    """Where no name says which clip calibrates a gripper, the likeliest is decoded."""
    priors = Priors.load(settings.default_camera, None)
    calibrating = set()
    for name in {each.probe.gripper_name for each in recordings if each.probe.fingers}:
        own = [each for each in recordings if each.probe.gripper_name == name]
        likeliest = calmest([each for each in own if not each.role])
        if likeliest and not with_role(own, Role.GRIPPER_CALIBRATION):
            with suppress(UmiError):
                camera = priors.camera(likeliest.probe)
                decoded = decode_clip(likeliest, camera, settings.gripper, Wanted(fingers=True))
                if is_gripper_calibration(likeliest, count_closings(decoded)):
                    calibrating.add(likeliest.id)
    return [
        replace(each, role=Role.GRIPPER_CALIBRATION if each.id in calibrating else each.role or Role.DEMONSTRATION)
        for each in recordings
    ]


def _imu(imu: Imu | None) -> dict[str, Any]:
    return {"imu_hz": round(1 / imu.period_s, 2), "imu_samples": len(imu.times)} if imu else {}


def _unusable(finding: Finding) -> dict[str, Any]:
    return {"usable": False, "findings": [asdict(finding)]}


def _dump(path: Path) -> dict[str, Any]:
    try:
        model, imu = read_dump(path) if path.suffix.lower() in _DUMPS else ("", read_imu_file(path))
    except UmiError as error:
        return _unusable(error.finding)
    return {
        "model": model,
        "seconds": round(imu.times[-1] - imu.times[0], 2),
        **_imu(imu),
        "usable": True,
        "findings": [],
    }


def _described(recording: Recording, name: str, settings: Settings) -> dict[str, Any]:
    """`name` is another than the recording's for a copy."""
    clip = recording.clip
    findings = forecast_clip(recording, settings) if name == recording.name else [copy_of(recording.name)]
    return {
        "model": clip.model,
        "serial": clip.serial,
        "size": clip.size,
        "fps": round(clip.fps, 3),
        "seconds": round(clip.seconds, 2),
        **_imu(clip.imu),
        "imu_file": beside.name if clip.imu and (beside := imu_file_of(recording.file.path)) else None,
        "role": recording.role,
        "started": recording.start_s and clock_text(recording.start_s),
        "gripper": recording.gripper,
        "tags": recording.probe.tags,
        "usable": True,
        "findings": list(map(asdict, (*clip.findings, *findings))),
    }
