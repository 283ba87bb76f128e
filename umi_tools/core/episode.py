"""The one type that travels from any source, through retargeting and quality control, to any format."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any

import numpy as np

from . import map_points
from .captions import Caption
from .findings import Finding, codes_of
from .streams import Streams
from .tracks import World
from .vision.images import Image
from .vision.lens import Lens
from .vision.views import View

DEFAULT_TASK = "demonstration"
UNSCALED = Finding(
    "no_scale",
    "Its positions are not metres, so no arm is fitted to it.",
    "To leave such takes out, export with --where metric=true.",
)
DESCRIBE = "Say what its state is, as in --set source.state=joints,degrees,percent --set source.robot=so101."
_shared_int = cache(int)  # One object for each value, or they would be a tenth of a large export's memory.
Base = tuple[float, float, float, float]  # Where an arm stands: x, y, z and yaw.


class Status(StrEnum):
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    FAILED = "failed"


class Standing(StrEnum):
    USABLE = "usable"
    UNREVIEWED = "not accepted"  # Flagged, and nobody has decided on it.
    REJECTED = "rejected in review"
    FAILED = "failed"


def standing(status: str | None, metadata: Mapping[str, str]) -> Standing:
    """Whether a demonstration is usable. Every count and every export asks here."""
    decision = metadata.get("decision")
    if status == Status.FAILED:
        return Standing.FAILED
    if decision == "reject":
        return Standing.REJECTED
    return Standing.USABLE if decision or status == Status.ACCEPTED else Standing.UNREVIEWED


@dataclass(frozen=True)
class NativeForm:
    """How a LeRobot source arranged its columns, so that it can be written the same way."""

    joined: tuple[str, ...] = ()  # Columns that umi put together from others, such as a state from its parts.
    camera_keys: dict[str, str] = field(default_factory=dict)  # By the cameras' names.
    modality: dict[str, Any] = field(default_factory=dict)  # GR00T's modality.json.


@dataclass(frozen=True)
class Layout:
    """What the episodes of one dataset share."""

    cameras: dict[str, tuple[int, int]]  # Height and width, by name.
    fps: float
    robots: int = 1  # 0 where what the state means is not known, so that there are no poses.
    robot: str = "none"
    joint_names: tuple[str, ...] = ()
    stroke: float | None = None
    names: dict[str, Any] = field(default_factory=dict)  # Of the parts of each column.
    native: NativeForm = field(default_factory=NativeForm)
    views: dict[str, View] = field(default_factory=dict)  # By camera, where anything is known.
    robot_model: dict[str, Any] = field(default_factory=dict)  # The content of the robot's file.

    def joint_names_of(self, robot: int) -> tuple[str, ...]:
        """A body's left arm has names of its own, after those of the joints that both arms share."""
        if not robot or not (left := self.robot_model.get("left")) or not self.joint_names:
            return self.joint_names
        return *self.joint_names[: self.robot_model["shared"]], *(joint["name"] for joint in left["joints"])

    def actuated_names_of(self, robot: int) -> tuple[str, ...]:
        """The joints that an action moves: the arm's, and then those of any dexterous hand."""
        hands = self.robot_model.get("hands")
        fingers = hands[robot]["joints"] if hands and self.joint_names else ()
        return *self.joint_names_of(robot), *(joint["name"] for joint in fingers)

    @property
    def is_mobile(self) -> bool:
        return bool(self.robot_model.get("drive"))

    def without_arm(self) -> "Layout":
        return replace(self, robot="none", joint_names=(), robot_model={})

    def view(self, camera: str) -> View:
        return self.views.get(camera) or View.as_recorded(self.cameras[camera])


@dataclass(frozen=True)
class HandsUsed:
    """How bare hands became the tools."""

    sides: tuple[str, ...]  # For each tool.
    camera: str  # Where the camera's motion came from.
    scale: tuple[str, ...]  # Where the hands' size came from.
    palm_length: float | None = None


@dataclass(frozen=True)
class Aligned:
    """How a sensor's stream was put on an episode's clock."""

    by: str
    sigma_ms: float


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """What a copy of an episode is found by. See datasets/curation/fingerprints.py."""

    of: str  # pictures or motion.
    start_s: float  # On its take's clock.
    signal: str
    outline: tuple[int, ...] = ()  # Its tools' places at a few times, in millimetres, where its world is shared.

    def __post_init__(self) -> None:
        object.__setattr__(self, "outline", tuple(map(_shared_int, self.outline)))


@dataclass(frozen=True, slots=True)
class Provenance:
    dataset: str = ""  # That it was read from. Empty for footage.
    sources: tuple[str, ...] = ()  # For each camera, the file that its frames are counted in.
    digests: tuple[str, ...] = ()  # SHA-256 of each source.
    lenses: tuple[Lens, ...] = ()  # Of the whole frames, while the images are still their middles.
    image_lenses: tuple[Lens, ...] = ()  # Of the stored images themselves.
    calibration: str | None = None  # A key of `calibrations`.
    calibrations: dict[str, Any] = field(default_factory=dict)
    map: str | None = None  # A key of `maps`, where its poses are in that map's world.
    maps: dict[str, str] = field(default_factory=dict)  # Each one's points; see map_points.py.
    settings: dict[str, Any] = field(default_factory=dict)  # Of the runs that made it, each by a key.
    offset_s: float = 0.0  # Added to its times, this gives those of the whole take.
    filmed_s: float = 0.0  # The whole take's length, where that is known.
    split_on_purpose: bool = False
    sync_sigma_s: float | None = None  # Between its cameras.
    hands: HandsUsed | None = None
    joints_recorded: bool = False  # By the robot itself, and not fitted to a path.
    end_poses: tuple[tuple[float, ...], ...] = ()  # The whole take's first and last, where it has been cut.
    aligned: dict[str, Aligned] = field(default_factory=dict)  # By the streams' names.
    from_mix: bool = False
    session: str = ""  # An id that the takes of one run share.
    fingerprint: Fingerprint | None = None
    lacks: tuple[str, ...] = ()  # In a mix: the streams that its embodiment has, and it has not.

    @property
    def map_points(self) -> np.ndarray:
        return map_points.from_text(self.maps.get(self.map or "", ""))


@dataclass(frozen=True)
class ArmFit:
    """How well a robot's arms do a demonstration."""

    bases: tuple[Base, ...]
    feasible_share: float
    slowing: float | None  # How many times longer it must take; None where slowing is no cure.
    replay_mm: float  # The worst distance between the joints' forward kinematics and the path, where that is reached.
    replay_deg: float
    mobile: bool = False  # Its bases are then where it starts.


# From a camera's number and its FRAME values, which never decrease.
ImageSource = Callable[[int, np.ndarray], Iterator[Image]]
# Likewise, and for a rate: the H.264 that umi has made of those images, or None if it was made of others.
PacketSource = Callable[[int, np.ndarray, float], Iterable[bytes] | None]


@dataclass(frozen=True, slots=True)
class Episode:
    """An unbroken stretch of a demonstration. Its rows are loaded on demand, so that a list of thousands is small.

    Episodes that were cut from one take share `demonstration`, and with it their findings, review, score and split. A
    take of which nothing could be used is one episode with no rows.
    """

    id: str
    demonstration: str
    layout: Layout
    provenance: Provenance
    load_streams: Callable[[], Streams] | None
    images: ImageSource | None = None
    packets: PacketSource | None = None  # Whatever changes its images must drop these.
    findings: tuple[Finding, ...] = ()
    tasks: tuple[str, ...] = (DEFAULT_TASK,)
    task_by: str = ""  # Empty where it was typed, or came with the source.
    phrasings: tuple[str, ...] = ()  # A model's other ways to say a person's task. They never take its place.
    captions: tuple[Caption, ...] = ()  # Those that reach into its rows.
    notes: dict[str, str] = field(default_factory=dict)
    review: dict[str, str] = field(default_factory=dict)  # Its `decision` and `success`, where a person gave them.
    status: Status | None = None  # None until it is judged.
    score: float | None = None
    score_parts: dict[str, float] = field(default_factory=dict)
    split: str | None = None
    world: World | None = None
    metric: bool = True  # Whether its positions are metres.
    bases: tuple[Base, ...] = ()
    arm: ArmFit | None = None  # Where it has just been retargeted.
    # So that a failed take can be looked at. Only a run over footage has these.
    footage: Callable[[], tuple[Streams, Iterator[Image]]] | None = None  # Every frame of its first camera.
    traced: np.ndarray | None = None  # Where its tool went, as far as that was found.

    @property
    def name(self) -> str:
        """What messages call it: its first source, such as a clip's file, or else its id."""
        return (*self.provenance.sources, self.id)[0]

    @property
    def has_rows(self) -> bool:
        return self.load_streams is not None

    @property
    def metadata(self) -> dict[str, str]:
        """A review outranks a note."""
        return self.notes | self.review

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.findings)

    @property
    def standing(self) -> Standing:
        return standing(self.status, self.metadata)

    def streams(self) -> Streams:
        assert self.load_streams, "a failed take has no rows"
        return self.load_streams()

    def pictures(self, camera: int, frames: np.ndarray) -> Iterator[Image]:
        assert self.images, "it has no cameras"
        return self.images(camera, frames)

    def with_findings(self, findings: Iterable[Finding], replacing: Container[str] = ()) -> "Episode":
        """In place of those with the codes in `replacing`."""
        kept = [finding for finding in self.findings if finding.code not in replacing]
        return replace(self, findings=(*kept, *findings))

    def failing(self, finding: Finding) -> "Episode":
        return replace(self.with_findings([finding]), id=self.demonstration, load_streams=None, status=Status.FAILED)


def no_task(count: int) -> Finding:
    message = f"{count} episode(s) have no task, so their instruction is `{DEFAULT_TASK}`."
    remedy = 'Say what is being done, as in --task "put the cup on the saucer", or with `umi annotate`.'
    return Finding("no_task", message, f"{remedy} To leave them out, export with --where task!={DEFAULT_TASK}.")


def in_memory(streams: Streams) -> Callable[[], Streams]:
    return lambda: streams


def by_demonstration(episodes: Iterable[Episode]) -> dict[str, list[Episode]]:
    takes: dict[str, list[Episode]] = {}
    for episode in episodes:
        takes.setdefault(episode.demonstration, []).append(episode)
    return takes


def read_take(episodes: Iterable[Episode]) -> Iterator[Streams]:
    """The rows of each of one demonstration's episodes in turn, on the take's clock. A take may be hours long."""
    end_s = -np.inf
    for episode in episodes:
        piece = episode.streams()
        times = piece.times + episode.provenance.offset_s
        if times[0] <= end_s:  # It was slowed, or where it started was not stored.
            times = times - times[0] + end_s + 1 / piece.fps
        end_s = times[-1]
        yield replace(piece, times=times)


def load_take(episodes: Iterable[Episode]) -> list[Streams]:
    return list(read_take(episodes))
