"""Every setting: the shipped recipe, then the user's, then each --set. pipelines/umi.yaml says what each means."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat

from umi_tools.core import shipped
from umi_tools.core.convention import parse
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.core.registry import added
from umi_tools.core.shipped import Positive, TagNumber
from umi_tools.core.text.documents import parse_yaml
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import CameraRole, View

_DEFAULT = "umi"
_EGOCENTRIC = "egocentric"
_Factor = Annotated[float, Field(ge=0, le=1)]
_Side = Annotated[int, Field(ge=32, le=2048, multiple_of=2)]
_NotNegative = Annotated[FiniteFloat, Field(ge=0)]
_Base = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # x, y, z and yaw.
_Box = Annotated[tuple[FiniteFloat, ...], Field(min_length=6, max_length=6)]
_DESIGNS = {"gripper": "calibration/grippers", "table_tag": "calibration/tags"}


@dataclass(frozen=True)
class TableTag:
    source: str
    number: TagNumber
    size: Positive


@dataclass(frozen=True)
class Slam:
    descriptor: str
    gyroscope_noise: Positive | None
    accelerometer_noise: Positive | None


@dataclass(frozen=True)
class Cutting:
    shortest_s: Positive
    longest_bridge_s: Positive
    worst_sigma: Positive
    split_at: Literal["none", "rests", "grasps", "highlights", "button"]
    rest_s: Positive
    unscaled: Literal["fail", "keep"] = "fail"


@dataclass(frozen=True)
class Quality:
    pause_s: Positive
    jerk: Positive
    retry_within: Positive
    length_ratio: Annotated[float, Field(gt=1)]
    end_within: Positive
    darkest: _Factor
    least_sharpness: _Factor
    zone: Annotated[float, Field(ge=0.01, le=10)]
    penalty: _Factor
    penalties: dict[str, _Factor]


@dataclass(frozen=True)
class Topics:
    """A list has one for each robot, the right one first, or for each camera."""

    images: list[str] = field(default_factory=list)
    poses: list[str] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    widths: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Hints:
    """What a source does not say of itself."""

    fps: Annotated[float, Field(gt=0.09, le=10000)] | None = None
    state: str | None = None
    robot: str | None = None
    joints: list[str] = field(default_factory=list)
    stroke: Positive | None = None
    bases: list[_Base] = field(default_factory=list)
    topics: Topics = field(default_factory=Topics)


@dataclass(frozen=True)
class Width:
    longest_bridge_s: _NotNegative


@dataclass(frozen=True)
class Images:
    side: Annotated[int, Field(ge=32, le=1024, multiple_of=2)]
    size: tuple[_Side, _Side] | None
    fov: Annotated[float, Field(ge=20, le=150)] | None
    mirrors: Literal["keep", "mask", "swap"]
    level: Annotated[int, Field(ge=50, le=100)]
    mask_hands: bool
    blur_faces: bool
    gripper_mask: str = "auto"
    whole_frame: bool | None = None
    remove_hands: bool = False
    draw_robot: bool = False

    @property
    def hides_hands(self) -> bool:
        return self.mask_hands or self.remove_hands or self.draw_robot

    @property
    def output_size(self) -> tuple[int, int]:
        return self.size or (self.side, self.side)

    @property
    def stored_size(self) -> tuple[int, int]:
        """What is kept of each frame. A narrow field of view needs more than it gives."""
        zoom = min(max(1.5 / math.tan(math.radians(self.fov) / 2), 1), 4) if self.fov else 1
        return round(self.output_size[0] * zoom / 2) * 2, round(self.output_size[1] * zoom / 2) * 2


@dataclass(frozen=True)
class Export:
    action: str | None
    eval_share: Annotated[float, Field(ge=0, lt=1)] | None
    stroke: Positive | None
    codec: Literal["jpegxl", "blosc"]
    mix: bool = False
    keep: list[Literal["failures", "diverged", "scratched", "duplicates", "infeasible"]] = field(default_factory=list)
    eval_by: str | None = None
    steps_as_episodes: bool = False
    roles: dict[str, CameraRole] = field(default_factory=dict)
    weights: dict[str, _NotNegative] = field(default_factory=dict)


@dataclass(frozen=True)
class HandSettings:
    source: Literal["device", "video", "camera"]
    use: Literal["auto", "right", "left", "both"]
    palm_length: Annotated[float, Field(ge=0.04, le=0.15)] | None
    camera: Literal["auto", "slam", "fixed"]
    camera_pitch: Annotated[float, Field(ge=-1.6, le=1.6)]
    field_of_view: Annotated[float, Field(ge=20, le=130)] | None
    model: str | None
    longest_bridge_s: _NotNegative
    idle_s: Annotated[float, Field(gt=1)]
    overlay: bool
    estimator: str = "mediapipe"
    wrist_tags: list[TagNumber] = field(default_factory=list)
    wrist_tag_size: Positive = 0.04


@dataclass(frozen=True)
class Together:
    together: bool
    right_gripper: int | None
    ignore: list[str]


@dataclass(frozen=True)
class ArmSettings:
    bases: list[_Base]
    table_height: FiniteFloat | None
    payload_kg: _NotNegative
    retime: bool
    fit_width: bool
    gripper: dict[str, Any]
    tips: list[str] = field(default_factory=list)
    root: str | None = None
    xacro: dict[str, str | bool | int | float] = field(default_factory=dict)
    hands: list[str] = field(default_factory=list)
    mobile: Literal["holonomic", "differential", "fixed"] | None = None
    drive: dict[str, Any] = field(default_factory=dict)
    surfaces: bool = True
    floor_height: FiniteFloat | None = -0.75
    obstacles: dict[str, _Box] = field(default_factory=dict)


@dataclass(frozen=True)
class CameraStreams:
    depth: bool
    sound_hz: Annotated[int, Field(ge=1000, le=96000)] | None


@dataclass(frozen=True)
class Run:
    patience_s: Annotated[FiniteFloat, Field(ge=5)]


@dataclass(frozen=True)
class Settings:
    tool: Literal["gripper", "hands"]
    default_camera: str
    gripper: Gripper
    table_tag: TableTag
    slam: Slam
    robot: str
    arm: ArmSettings
    cameras: Together
    width: Width
    hands: HandSettings
    episodes: Cutting
    images: Images
    streams: CameraStreams
    quality: Quality
    export: Export
    source: Hints
    run: Run
    given: frozenset[str] = field(default=frozenset(), compare=False)  # The keys that the user set, as in images.side.
    files: tuple[str, ...] = field(default=(), compare=False)  # The recipe and the designs, by their names or paths.
    changes: tuple[dict[str, Any], ...] = field(default=(), compare=False)  # What was laid over the shipped recipe.

    def for_hands(self) -> "Settings":
        """As they would be with --pipeline egocentric, and everything else that was given."""
        return _settings_from(self.files[0], [_recipe("pipelines", _EGOCENTRIC), *self.changes])

    def over(self, earlier: Sequence[dict[str, Any]]) -> "Settings":
        """These settings, with an earlier run's changes standing wherever these name nothing."""
        for_hands = _recipe("pipelines", _EGOCENTRIC)
        old, new = (
            reduce(_merged, (c for c in each if c != for_hands), dict[str, Any]()) for each in (earlier, self.changes)
        )
        if new.get("robot", old.get("robot")) != old.get("robot"):  # Its base and its tips were for the other robot.
            old.pop("arm", None)
        changes = _merged(old, new)
        if changes.get("tool", "hands" if for_hands in (*earlier, *self.changes) else None) != "hands":
            return _settings_from(self.files[0], [changes])
        return _settings_from(self.files[0], [for_hands, changes])

    @property
    def asked_image_size(self) -> tuple[int, int] | None:
        """A finished dataset keeps its own size, unless another is named."""
        return self.images.output_size if self.images.size or "images.side" in self.given else None

    @property
    def gripper_is_a_file(self) -> bool:
        """As in --set gripper=FILE."""
        return "gripper" in self.given and not any(key.startswith("gripper.") for key in self.given)

    @property
    def knows_the_tool(self) -> bool:
        """Whether the user has said where the fingertips are."""
        return self.gripper_is_a_file or bool({"gripper.design", "gripper.tool_in_camera"} & self.given)

    def view(self, role: CameraRole, lens: Lens | None, own: Gripper | None = None) -> View:
        """What `umi process` keeps of such a camera's frames. `own` has that camera's outlines."""
        gripper = (own or self.gripper) if self.tool == "gripper" and role == "wrist" else None
        return View(self.images.stored_size, role, lens, gripper, self.images.hides_hands or self.images.blur_faces)

    def shaping_the_data(self) -> dict[str, Any]:
        """What a manifest records."""
        used = asdict(self)
        del used["hands"]["model"], used["run"], used["source"], used["given"], used["files"], used["changes"]
        return used


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _assignment(text: str) -> Any:
    key, equals, value = text.partition("=")
    try:
        content = parse_yaml(value)
    except ValueError:
        equals = ""
    if not equals:
        raise UmiError(
            "bad_setting", "It is not KEY=VALUE.", "Write it as in --set table_tag.size=0.15.", f"--set {text}"
        )
    for part in reversed(key.strip().split(".")):
        content = {part: content}
    return content


def _check_names(content: Any, known: Any, within: str = "") -> None:
    for key in content if isinstance(content, dict) and isinstance(known, dict) else ():
        if key not in known:
            names = ", ".join(f"{within}{name}" for name in known)
            raise UmiError("bad_setting", "There is no such setting.", f"Use one of: {names}.", f"{within}{key}")
        if key not in ("outlines", "penalties") and known[key]:
            _check_names(content[key], known[key], f"{within}{key}.")


def _keys(content: Any, within: str = "") -> Iterator[str]:
    for key, value in content.items() if isinstance(content, dict) else ():
        if value is not None:
            yield f"{within}{key}"
            yield from _keys(value, f"{within}{key}.")


def _check_descriptor(name: str) -> None:
    if name != "root_sift" and name not in added("descriptors"):
        remedy = f"Use one of: {', '.join(['root_sift', *added('descriptors')])}."
        raise UmiError("bad_setting", f"There is no descriptor called {name}.", remedy, "slam.descriptor")


def _recipe(folder: str, name: str) -> dict[str, Any]:
    path = shipped.find(folder, name)
    return shipped.validated(dict[str, Any], shipped.read_yaml(path) or {}, path)


def load_settings(pipeline: str = _DEFAULT, assignments: Sequence[str] = ()) -> Settings:
    changes = [_assignment(text) for text in assignments]
    if pipeline != _DEFAULT:
        changes.insert(0, _recipe("pipelines", pipeline))
    settings = _settings_from(pipeline, changes)
    return settings.for_hands() if settings.tool == "hands" and pipeline != _EGOCENTRIC else settings


def _settings_from(pipeline: str, changes: list[dict[str, Any]]) -> Settings:
    known = _recipe("pipelines", _DEFAULT)
    content = reduce(_merged, changes, known)
    files = [pipeline]
    for key, folder in _DESIGNS.items():
        own = dict(content[key]) if isinstance(content[key], dict) else {"design": content[key]}
        files.append(str(own.pop("design", _DEFAULT)))
        design = _recipe(folder, files[-1])
        content = content | {key: _merged(design, own)}
        known = known | {key: _recipe(folder, _DEFAULT)}
    _check_names(content, known)
    settings = shipped.validated(Settings, content, "settings")
    images = settings.images
    if images.whole_frame and (images.size or images.fov):
        raise UmiError("bad_setting", "The whole frame has its own shape.", "Leave out size and fov.", "images")
    if settings.tool == "gripper" and (images.hides_hands or images.blur_faces or images.whole_frame):
        message = "Hands are masked, faces blurred and whole frames kept only in footage of bare hands."
        raise UmiError("bad_setting", message, "Use --pipeline egocentric, or leave the setting out.", "images")
    if images.whole_frame is None:
        is_of_hands = settings.tool == "hands" and settings.hands.source != "camera"
        images = replace(images, whole_frame=is_of_hands and not (images.size or images.fov))
    parse(settings.export.action or "")
    _check_descriptor(settings.slam.descriptor)
    given = frozenset(key for change in changes for key in _keys(change))
    return replace(settings, images=images, given=given, files=tuple(files), changes=tuple(changes))
