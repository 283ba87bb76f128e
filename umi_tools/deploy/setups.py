"""What has been measured of one arm as it is set up: its camera's mounting, its place, and its delays."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, FiniteFloat

from umi_tools.core import shipped
from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import write_text

SCHEMA = 1
_KIND = "umi robot setup"
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
Matrix = Annotated[list[_Row], Field(min_length=4, max_length=4)]
_Delay = Annotated[float, Field(ge=-1, le=2)]


@dataclass(frozen=True)
class Setup:
    kind: str = _KIND
    schema: int = SCHEMA
    camera_latency_s: _Delay = 0.0  # From a frame's exposure to its arrival.
    arm_latency_s: _Delay = 0.0  # From a command to the arm being there.
    gripper_latency_s: _Delay = 0.0
    T_flange_camera: Matrix | None = None
    T_flange_tool: Matrix | None = None
    T_base_tag: Matrix | None = None


def read_setup(path: Path) -> Setup:
    content = shipped.read_yaml(path)
    if not isinstance(content, dict) or content.get("kind") != _KIND:
        remedy = "Name one that `umi calibrate hand-eye` or `latency` wrote, or a new file for them to write."
        raise UmiError("bad_setting", "It is not a robot's setup.", remedy, path)
    if content.get("schema") != SCHEMA:
        raise UmiError("bad_setting", "It was written by a later umi.", "Upgrade umi.", path)
    return shipped.validated(Setup, content, path)


def setup_to_add_to(path: Path | None) -> Setup:
    return read_setup(path) if path and path.exists() else Setup()


def write_setup(path: Path, setup: Setup) -> None:
    write_text(path, json.dumps(asdict(setup), indent=1))
