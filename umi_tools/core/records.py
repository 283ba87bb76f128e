"""Episodes on their way from any source to any format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .episode import Episode
from .findings import Finding, UmiError
from .images import Image
from .lens import Lens

Columns = dict[str, np.ndarray]
DEFAULT_TASK = "demonstration"
UNSCALED = Finding(  # For a finished dataset's episode, whose card is not `metric`.
    "no_scale",
    "Its positions are not metres, so no arm is fitted to it.",
    "To leave such takes out, export with --where metric=true.",
)


@dataclass(frozen=True)
class Card:
    """What is known of an episode besides its rows. A manifest stores one for each."""

    id: str
    demonstration: str  # Episodes that were cut from one take share it, and so share a split and a decision.
    sources: tuple[str, ...] = ()  # For each camera, the file that `source_frame` counts in.
    digests: tuple[str, ...] = ()  # SHA-256 of each source.
    tasks: tuple[str, ...] = (DEFAULT_TASK,)
    status: str | None = None  # None until it is judged.
    score: float | None = None
    score_parts: dict[str, float] = field(default_factory=dict)
    findings: tuple[str, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    split: str | None = None
    world: str | None = None
    bases: tuple[tuple[float, float, float, float], ...] = ()  # Each arm's x, y, z and yaw.
    lenses: tuple[Lens, ...] = ()  # Of the whole frames, while the images are still their middles.
    calibration: str | None = None  # A key of the manifest's calibrations.
    rows: int = 0
    digest: str = ""  # Of the rows.
    metric: bool = True  # Whether its positions are metres.


@dataclass(frozen=True)
class Record:
    episode: Episode
    images: Callable[[int, np.ndarray], Iterator[Image]]  # Of a camera, by `View.frames`, which never decrease.
    origins: np.ndarray | None = None  # (frames, cameras): numbers in the footage, where `View.frames` are not.
    goals: Episode | None = None  # What a teleoperator commanded, at the same times.
    native: Columns | None = None  # Where what the columns mean is not known, so that there are no tools.
    packets: Callable[[int], Iterator[bytes]] | None = None  # A camera's H.264, as umi wrote it.


@dataclass(frozen=True)
class Layout:
    """What all of a dataset's episodes share."""

    cameras: dict[str, tuple[int, int]]  # Height and width, by name.
    fps: float
    robots: int = 1  # None have poses, in a native dataset.
    robot: str = "none"
    joint_names: tuple[str, ...] = ()
    stroke: float | None = None
    names: dict[str, list[str] | None] = field(default_factory=dict)  # Of the parts of each column.


@dataclass(frozen=True)
class Source:
    name: str
    layout: Layout
    cards: list[Card]
    load: Callable[[int], Record]
    provenance: dict = field(default_factory=dict)  # Its manifest's `settings` and `calibrations`, each by key.
    eval_share: float = 0.0
    findings: tuple[Finding, ...] = ()
    treated: bool = False  # Its images have had what the settings ask for.

    def usable(self, index: int) -> Record | None:
        """For a survey, which a spoilt episode must not stop."""
        try:
            return self.load(index)
        except UmiError:
            return None
