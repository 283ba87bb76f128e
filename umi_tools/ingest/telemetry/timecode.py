"""When a clip began, by its camera's own clock."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

DAY_S = 86400


def since_midnight(timecode: str, fps: float) -> float | None:
    """A timecode counts frames. Drop-frame, written with a semicolon, skips labels to keep up with the clock."""
    if not (match := re.fullmatch(r"(\d\d):(\d\d):(\d\d)([:;.])(\d+)", timecode)):
        return None
    minutes = 60 * int(match[1]) + int(match[2])
    labels_a_second = round(fps)
    frames = (60 * minutes + int(match[3])) * labels_a_second + int(match[5])
    if match[4] != ":":
        frames -= labels_a_second // 15 * (minutes - minutes // 10)
    return frames / fps


def start_time(metadata: Mapping[str, str], fps: float) -> float | None:
    """The timecode, on the day that puts it nearest the creation time, which has only whole seconds."""
    in_day = since_midnight(metadata.get("timecode", ""), fps)
    try:
        created = datetime.fromisoformat(metadata.get("creation_time", "")).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return in_day
    return created if in_day is None else in_day + DAY_S * round((created - in_day) / DAY_S)
