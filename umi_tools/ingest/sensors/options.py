"""What session.yaml says of each stream."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from umi_tools.core import shipped
from umi_tools.core.text.sheets import plain_name
from umi_tools.ingest.metadata import session_file, yaml_mapping

SHARED_CLOCK = "streams"
TimeUnit = Literal["s", "ms", "us", "ns"]


@dataclass(frozen=True)
class StreamOptions:
    unit: str = ""
    time_unit: TimeUnit | None = None
    window: bool = False
    clock: str = SHARED_CLOCK  # Streams that name the same one share it.
    offset_s: FiniteFloat | None = None  # How far its clock is ahead of the camera's.
    starts: dict[str, FiniteFloat] = field(default_factory=dict)  # Its time at the first frame of clips, by name.
    first_sample_s: FiniteFloat | None = None  # Of a sound, on its clock.
    side: Annotated[int, Field(ge=8, le=2048)] = 256  # The longest side that its images are shrunk to.
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | None = None  # Of a tracker's world.


def read_options(session: Path) -> dict[str, StreamOptions]:
    """By each stream's name."""
    path = session_file(session)
    given = yaml_mapping(path).get("streams") if path else None
    if not isinstance(given, dict):
        return {}
    named = {plain_name(name): options or {} for name, options in given.items()}
    return shipped.validated(dict[str, StreamOptions], named, path)
