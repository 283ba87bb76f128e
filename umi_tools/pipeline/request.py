"""What `umi process` is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.ingest.metadata import Notes


@dataclass(frozen=True)
class ProcessRequest:
    session: Path
    output: Path
    settings: Settings
    calibration: Path | None = None
    formats: tuple[str, ...] = ()  # Beside those that the folder holds.
    fps: float | None = None
    only_accepted: bool = False
    jobs: int = field(default=1, compare=False)
    notes: Notes = field(default_factory=dict)
    sheet: Path | None = None
    afresh: bool = False
