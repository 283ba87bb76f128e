"""What a robot's program passes in, checked before anything moves by it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.versions import split_version

_FARTHEST_M = 20
_WIDEST_M = 0.3
_MOST_TURNS = 2.1


def _refusal(name: str, message: str, remedy: str) -> UmiError:
    return UmiError("bad_setting", message, remedy, name)


def existing(path: str | os.PathLike) -> Path:
    if not split_version(Path(path))[0].exists():
        raise _refusal(str(path), "It does not exist.", "Check the path.")
    return Path(path)


def listed(items: Iterable[Any], count: int, name: str) -> list[Any]:
    found = list(items)
    if len(found) != count:
        raise _refusal(name, f"It has {len(found)} item(s), and the dataset has {count}.", f"Give a list of {count}.")
    return found


def numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.array(np.asarray(values), float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _refusal(name, "It is not an array of numbers.", "Give lists or NumPy arrays.") from error


def _finite(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    found = numbers(values, name)
    if found.shape != shape:
        raise _refusal(name, f"Its shape is {found.shape}.", f"Give {shape}.")
    if not np.isfinite(found).all():
        raise _refusal(name, "It has a value that is not a number.", "Check the robot's driver.")
    return found


def moment(time_s: Any) -> float:
    return float(_finite(time_s, (), "time_s"))


def poses(values: Any, robots: int, name: str) -> np.ndarray:
    T = _finite(values, (robots, 4, 4), name)
    R = T[:, :3, :3]
    is_rigid = np.abs(R @ R.mT - np.eye(3)).max() < 1e-3 and np.abs(T[:, 3] - [0, 0, 0, 1]).max() < 1e-6
    if not is_rigid or np.linalg.det(R).min() < 0:
        raise _refusal(name, "One is not a rigid pose.", "Give 4x4 matrices, with the position in the last column.")
    if np.abs(T[:, :3, 3]).max() > _FARTHEST_M:
        raise _refusal(name, f"One is over {_FARTHEST_M} m from the origin.", "Give metres, not millimetres.")
    return T


def widths(values: Any, robots: int) -> np.ndarray:
    found = _finite(numbers(values, "widths").ravel(), (robots,), "widths")
    if np.abs(found).max() > _WIDEST_M:
        raise _refusal("widths", f"One is {np.abs(found).max():.3g}.", "Give metres, whatever the dataset holds.")
    return found


def joints(values: Any, robots: int) -> np.ndarray:
    found = np.atleast_2d(numbers(values, "joints"))
    found = _finite(found, (robots, found.shape[-1]), "joints")
    if np.abs(found).max() > 2 * np.pi * _MOST_TURNS:
        raise _refusal("joints", f"One is {np.abs(found).max():.3g}.", "Give radians, whatever the dataset holds.")
    return found


def words(instruction: Any) -> str:
    if not (isinstance(instruction, str) and instruction.strip()):
        raise _refusal("instruction", "It is not a text.", "Say what to do, as the dataset's tasks do.")
    return instruction
