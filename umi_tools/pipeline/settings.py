"""A run's settings: the shipped recipe, then the user's, then each --set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, FiniteFloat

from umi_tools.align.episodes import Cutting
from umi_tools.core import shipped
from umi_tools.core.convention import parse
from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.formats.readers.base import Hints
from umi_tools.qa.verdict import Quality
from umi_tools.slam import descriptors
from umi_tools.slam.settings import Slam
from umi_tools.slam.table_tag import TableTag

_DEFAULT = "umi"
_USUAL_SIDE = 224
_Side = Annotated[int, Field(ge=32, le=2048, multiple_of=2)]
_DESIGNS = {"gripper": "calibration/grippers", "table_tag": "calibration/tags"}


@dataclass(frozen=True)
class Width:
    longest_bridge_s: Annotated[FiniteFloat, Field(ge=0)]


@dataclass(frozen=True)
class Images:
    side: Annotated[int, Field(ge=32, le=1024, multiple_of=2)]
    size: tuple[_Side, _Side] | None
    fov: Annotated[float, Field(ge=20, le=150)] | None
    mirrors: Literal["keep", "mask", "swap"]
    level: Annotated[int, Field(ge=50, le=100)]
    mask_hands: bool
    blur_faces: bool

    @property
    def output_size(self) -> tuple[int, int]:
        return self.size or (self.side, self.side)

    @property
    def asked_size(self) -> tuple[int, int] | None:
        """A finished dataset keeps its own size, unless another is named."""
        return self.output_size if self.size or self.side != _USUAL_SIDE else None

    @property
    def stored_size(self) -> tuple[int, int]:
        """What is kept of each frame. A narrow field of view needs more than it gives."""
        zoom = min(max(1.5 / math.tan(math.radians(self.fov) / 2), 1), 4) if self.fov else 1
        return round(self.output_size[0] * zoom / 2) * 2, round(self.output_size[1] * zoom / 2) * 2


@dataclass(frozen=True)
class Export:
    action: str | None
    eval_share: Annotated[float, Field(ge=0, lt=1)] | None
    stroke: shipped.Positive | None
    codec: Literal["jpegxl", "blosc"]


@dataclass(frozen=True)
class HandSettings:
    source: Literal["device", "video", "camera"]
    use: Literal["auto", "right", "left", "both"]
    palm_length: Annotated[float, Field(ge=0.04, le=0.15)] | None
    camera: Literal["auto", "slam", "fixed"]
    camera_pitch: Annotated[float, Field(ge=-1.6, le=1.6)]
    field_of_view: Annotated[float, Field(ge=20, le=130)] | None
    model: str | None
    longest_bridge_s: Annotated[FiniteFloat, Field(ge=0)]
    idle_s: Annotated[float, Field(gt=1)]
    overlay: bool


@dataclass(frozen=True)
class Together:
    together: bool
    right_gripper: int | None
    ignore: list[str]


@dataclass(frozen=True)
class ArmSettings:
    bases: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    table_height: FiniteFloat | None
    payload_kg: Annotated[FiniteFloat, Field(ge=0)]
    retime: bool
    fit_width: bool
    gripper: dict[str, Any]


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
    quality: Quality
    export: Export
    source: Hints
    run: Run


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _assignment(text: str) -> Any:
    key, equals, value = text.partition("=")
    try:
        content = yaml.safe_load(value)
    except yaml.YAMLError:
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


def _recipe(folder: str, name: str) -> dict[str, Any]:
    path = shipped.find(folder, name)
    return shipped.validated(dict[str, Any], shipped.read_yaml(path) or {}, path)


def load_settings(pipeline: str = _DEFAULT, assignments: Sequence[str] = ()) -> Settings:
    content = known = _recipe("pipelines", _DEFAULT)
    for change in (_recipe("pipelines", pipeline), *map(_assignment, assignments)):
        content = _merged(content, change)
    for key, folder in _DESIGNS.items():
        changes = dict(content[key]) if isinstance(content[key], dict) else {"design": content[key]}
        design = _recipe(folder, str(changes.pop("design", _DEFAULT)))
        content, known = content | {key: _merged(design, changes)}, known | {key: _recipe(folder, _DEFAULT)}
    _check_names(content, known)
    settings = shipped.validated(Settings, content, "settings")
    if settings.tool == "gripper" and (settings.images.mask_hands or settings.images.blur_faces):
        message = "Hands are masked and faces blurred only in footage of bare hands."
        raise UmiError("bad_setting", message, "Use --pipeline egocentric, or leave the setting out.", "images")
    parse(settings.export.action or "")
    descriptors.named(settings.slam.descriptor)
    return settings
