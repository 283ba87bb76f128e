"""What the numbers in a state and an action mean."""

import re
from dataclasses import asdict, dataclass, field
from functools import cache

from .findings import UmiError

_WORDS = {
    "space": ("pose", "joints"),
    "mode": ("absolute", "delta", "relative"),
    "frame": ("world", "base", "tool", "camera"),
    "rotation": ("rotvec", "euler", "quaternion", "6d", "6d_rows"),
    "angles": ("radians", "degrees", "range"),
    "width": ("metres", "normalised", "binary", "percent"),
    "one_is": ("open", "closed"),
    "first": ("right_first", "left_first"),
}
_SPELLINGS = {
    "meters": "metres",
    "normalized": "normalised",
    "quat": "quaternion",
    "axis_angle": "rotvec",
    "joint": "joints",
}
_LONGEST_CHUNK = 200


@dataclass(frozen=True)
class Convention:
    space: str = "pose"
    mode: str = "absolute"
    frame: str = "world"
    rotation: str = "rotvec"
    angles: str = "radians"
    width: str = "metres"
    one_is: str = "open"
    first: str = "right_first"
    chunk: int = 1  # How many rows a relative action holds.
    start: int = 1  # How far ahead the first of them is.
    stride: int = 1
    history: int = 0  # How many earlier rows a state holds, each measured from this one. With 0, it is absolute.

    def __str__(self) -> str:
        """The name, which `parse` reads."""
        usual = asdict(Convention())
        words = asdict(self)
        always = ["space", "mode", "width"]
        if self.space == "pose":
            always += ["frame", "rotation"]
        named = [str(words[key]) for key in _WORDS if key in always or words[key] != usual[key]]
        if self.mode == "relative":
            named.append(f"chunk={self.chunk}")
        named += [f"{key}={words[key]}" for key in ("start", "stride", "history") if words[key] != usual[key]]
        return ",".join(named)

    @property
    def rows_ahead(self) -> range:
        return range(self.start, self.start + self.chunk * self.stride, self.stride)

    @property
    def rows_behind(self) -> range:
        """The earliest first."""
        return range(self.history * self.stride, 0, -self.stride)

    @property
    def of_state(self) -> "Convention":
        """That of an absolute state, which is never only open or closed."""
        frame = "world" if self.frame == "tool" else self.frame
        width = "normalised" if self.width == "binary" else self.width
        return Convention(self.space, "absolute", frame, self.rotation, self.angles, width, self.one_is, self.first)


@dataclass(frozen=True)
class Preset:
    format: str
    action: str
    fps: int
    needs_language: bool = False
    most_numbers: int | None = None  # In a state, or in an action.
    by_robot: dict[str, "Preset"] = field(default_factory=dict)  # Where its trainer takes a robot otherwise.


# Each step is in the frame that the one before leads to. So the rows that a trainer stacks compose exactly, where a
# difference of stored numbers would be wrong for rotations. Two tools have 14 numbers, and a state of 28.
_STEPS = "delta,tool,rotvec,history=1"
# docs/actions.md cites the source that each was checked against.
PRESETS = {
    "umi": Preset("zarr", "relative,tool,6d_rows,metres,chunk=16,start=0,stride=3", 60),
    "lerobot": Preset("lerobot", "relative,tool,6d,metres,chunk=32,history=2", 30),
    "smolvla": Preset("lerobot", _STEPS, 30, needs_language=True, most_numbers=32),
    "pi0": Preset("lerobot", f"{_STEPS},normalised,closed", 30, needs_language=True, most_numbers=32),
    "groot": Preset("lerobot21", _STEPS, 20, needs_language=True, most_numbers=32),
    "act": Preset("aloha", "joints,absolute,normalised,left_first", 50),
    "openvla": Preset("rlds", "delta,base,euler,binary", 10, needs_language=True),
    "openpi": Preset(
        "lerobot21",
        "joints,absolute,normalised,closed,left_first",
        20,
        needs_language=True,
        by_robot={
            "viperx300": Preset("lerobot21", "joints,absolute,normalised,left_first", 50),
            "none": Preset("lerobot21", f"{_STEPS},normalised,closed", 20, most_numbers=32),
        },
    ),
}


def preset_name(action: str | None) -> str | None:
    """The preset that was asked for, if it was one."""
    return name if (name := (action or "").strip().lower()) in PRESETS else None


def find_preset(action: str | None, robot: str = "") -> Preset | None:
    name = preset_name(action)
    return PRESETS[name].by_robot.get(robot, PRESETS[name]) if name else None


@cache
def parse(name: str) -> Convention:
    """A preset's name, or words in any order."""
    text = name.strip().lower()
    given = dict[str, str | int]()

    def refuse(message: str) -> UmiError:
        choices = "; ".join("|".join(words) for words in _WORDS.values())
        remedy = f"Use {', '.join(PRESETS)}, or words from: {choices}; chunk=N; start=N; stride=N; history=N."
        return UmiError("bad_setting", message, remedy, name)

    for word in filter(None, re.split(r"[\s,]+", PRESETS[text].action if text in PRESETS else text)):
        word = _SPELLINGS.get(word, word)
        number = re.fullmatch(r"(chunk|start|stride|history)=(\d{1,4})", word)
        key = number[1] if number else next((key for key, words in _WORDS.items() if word in words), None)
        if key is None or key in given:
            raise refuse(f"`{word}` contradicts an earlier word." if key else f"`{word}` is no part of a convention.")
        given[key] = int(number[2]) if number else word
    found = Convention(**{"chunk": 16 if given.get("mode") == "relative" else 1} | given)  # type: ignore[arg-type]
    problems = {
        "An absolute pose cannot be in the tool's own frame.": found.mode == "absolute" and found.frame == "tool",
        "Joints have no frame and no form of rotation.": found.space == "joints" and {"frame", "rotation"} & set(given),
        "Only a relative action has a chunk.": found.mode != "relative" and {"chunk", "start", "stride"} & set(given),
        "A history is of poses, in the tool's own frame.": found.history and found.frame != "tool",
        f"A history has at most {_LONGEST_CHUNK} rows.": found.history > _LONGEST_CHUNK,
        "A stride is one row or more.": found.stride < 1,
        "Only joints have a range.": found.angles == "range" and found.space != "joints",
        f"A chunk has 1 to {_LONGEST_CHUNK} rows.": not 0 < found.chunk <= _LONGEST_CHUNK,
        "A width in metres grows as the gripper opens.": found.width == "metres" and found.one_is == "closed",
        "Only joints, Euler angles and rotation vectors have degrees.": found.angles == "degrees"
        and found.rotation not in ("euler", "rotvec"),
    }
    if problem := next((problem for problem, present in problems.items() if present), None):
        raise refuse(problem)
    return found
