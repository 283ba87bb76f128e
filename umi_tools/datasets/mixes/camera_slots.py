"""Where a source's cameras go in a mix. A slot is a role and a number, as in wrist0."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import get_args

from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding
from umi_tools.core.vision.views import CameraRole

Slot = tuple[CameraRole, int]
_WORDS: dict[CameraRole, str] = {"wrist": "wrist|hand|gripper|eef", "head": r"head|(?<![a-z])ego"}


def _role_by_name(camera: str) -> CameraRole:
    return next((role for role, words in _WORDS.items() if re.search(words, camera.lower())), "scene")


def with_roles(layout: Layout, given: Mapping[str, CameraRole]) -> tuple[Layout, list[Finding]]:
    """Each camera has the role that the user gave it, or else its source, or else that its name suggests."""
    roles = {name: given.get(name) or layout.view(name).role for name in layout.cameras}
    assumed = {name: _role_by_name(name) for name, role in roles.items() if not role}
    views = {name: replace(layout.view(name), role=role or assumed[name]) for name, role in roles.items()}
    findings = []
    if assumed:
        message = f"By their names, cameras are taken as: {', '.join(f'{a} {b}' for a, b in assumed.items())}."
        remedy = f"If one is wrong, add --set export.roles={{{next(iter(assumed))}: ROLE}}, with wrist, head or scene."
        findings.append(Finding("role_assumed", message, remedy))
    return replace(layout, views=views), findings


def slots_of(layout: Layout, robot_slots: Sequence[int]) -> tuple[Slot, ...]:
    """A wrist camera has its robot's number. Of two arms, the right one is first."""
    slots: dict[str, Slot] = {}
    for name in sorted(layout.cameras, key=lambda name: "left" in name.lower() and layout.view(name).role == "wrist"):
        role = layout.view(name).role or "scene"
        numbers = count()
        if role == "wrist":
            numbers = count(robot_slots[-1] if "left" in name.lower() else robot_slots[0])
        slots[name] = next((role, number) for number in numbers if (role, number) not in slots.values())
    return tuple(slots[name] for name in layout.cameras)


def in_order(slots: Iterable[Slot]) -> list[Slot]:
    return sorted(set(slots), key=lambda slot: (get_args(CameraRole).index(slot[0]), slot[1]))
