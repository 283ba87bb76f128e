"""`umi inspect`: what files hold and what will go wrong, from their headers and a few frames."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from umi_tools.core.clip import Role, clock_text
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.imu import Imu
from umi_tools.ingest.gopro import read_dump
from umi_tools.ingest.session import Footage, find_footage

from . import forecast
from .cameras import Cameras, rail_key
from .looking import Look, Video, look
from .pairing import with_chapters_timed
from .settings import Settings
from .stages import count_closings
from .store import key_of
from .takes import Take, calmest, is_gripper_calibration, with_mapping_named
from .watching import Wanted, watch
from .worker import use_one_thread
from .workers import cores

_DUMPS = (".raw", ".gpmf")
_FEW_CLIPS = 12  # With more, each gets a quicker look.


def _imu(imu: Imu | None) -> dict[str, Any]:
    return {"imu_hz": round(1 / imu.period_s, 2), "imu_samples": len(imu.times)} if imu else {}


def _unusable(finding: Finding) -> dict[str, Any]:
    return {"usable": False, "findings": [asdict(finding)]}


def _dump(path: Path) -> dict[str, Any]:
    try:
        model, imu = read_dump(path)
    except UmiError as error:
        return _unusable(error.finding)
    return {
        "model": model,
        "seconds": round(imu.times[-1] - imu.times[0], 2),
        **_imu(imu),
        "usable": True,
        "findings": [],
    }


def _take(file: Footage, settings: Settings, quickly: bool) -> Take | Finding:
    try:
        seen: Look = look(file.path, settings.gripper, quickly and file.named_role != Role.MAPPING)
    except UmiError as error:
        return error.finding
    with file.path.open("rb") as opened:  # Enough to know a copy by, without reading the card.
        mark = key_of(file.path.stat().st_size, opened.read(1 << 18))
    number = settings.gripper.tag_pairs.index(seen.fingers.numbers) if seen.fingers else None
    return Take(file.name, Video(file.path, mark), seen, file.named_role, seen.clip.start_s, number)


def _roles(takes: list[Take], settings: Settings) -> dict[str, Role]:
    """Where no name says which clip calibrates a gripper, the likeliest is watched."""
    roles, cameras = (
        {take.id: take.role or Role.DEMONSTRATION for take in takes},
        Cameras.load(settings.default_camera, None),
    )
    for key in {rail_key(take.look) for take in takes if take.look.fingers}:
        own = [take for take in takes if rail_key(take.look) == key and take.role != Role.MAPPING]
        if not any(take.role == Role.GRIPPER_CALIBRATION for take in own) and (
            take := calmest([t for t in own if not t.role])
        ):
            with suppress(UmiError):
                watched = watch(
                    take.video, take.look, cameras.first_guess(take.look), settings.gripper, Wanted(fingers=True)
                )
                if is_gripper_calibration(take, count_closings(watched)):
                    roles[take.id] = Role.GRIPPER_CALIBRATION
    return roles


def _described(take: Take, role: Role, findings: list[Finding]) -> dict[str, Any]:
    clip = take.look.clip
    facts = {
        "model": clip.model,
        "serial": clip.serial,
        "size": clip.size,
        "fps": round(clip.fps, 3),
        "seconds": round(clip.seconds, 2),
    }
    noted = {
        "role": role,
        "started": take.start_s and clock_text(take.start_s),
        "gripper": take.gripper,
        "tags": take.look.tags,
    }
    return facts | _imu(clip.imu) | noted | {"usable": True, "findings": list(map(asdict, (*clip.findings, *findings)))}


def inspect(path: Path, settings: Settings) -> dict[str, Any]:
    """A clip's role is a guess, where no name gives it."""
    use_one_thread()
    dumps = [
        file
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
        if file.suffix.lower() in _DUMPS and file.is_file()
    ]
    footage = (
        find_footage(path, needed=not dumps) if path.is_dir() else [Footage(path, path.name, None, False)] * (not dumps)
    )
    with ThreadPoolExecutor(cores()) as pool:
        found = list(pool.map(lambda file: _take(file, settings, len(footage) > _FEW_CLIPS), footage))
    firsts = {take.id: take for take in reversed(found) if isinstance(take, Take)}
    takes = with_mapping_named(
        with_chapters_timed([take for take in found if isinstance(take, Take) and firsts[take.id] is take]),
        settings.table_tag.number,
    )
    roles, timed = _roles(takes, settings), {take.id: take for take in takes}
    files = [{"file": file.name} | _dump(file) for file in dumps]
    for file, take in zip(footage, found, strict=True):
        if isinstance(take, Finding):
            files.append({"file": file.name} | _unusable(take))
            continue
        copy = Finding("duplicate", f"It is a copy of {firsts[take.id].name}, which is used once.", "Delete the copy.")
        findings = forecast.of_clip(take, roles[take.id], settings) if firsts[take.id] is take else [copy]
        files.append({"file": file.name} | _described(timed[take.id], roles[take.id], findings))
    findings = forecast.of_session(takes, roles, settings) if path.is_dir() else []
    return {"schema": 1, "files": files, "cameras": forecast.cameras(takes), "findings": list(map(asdict, findings))}
