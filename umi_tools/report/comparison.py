"""The table that compares arms."""

from collections import Counter
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

_CURED_BY_SLOWING = {"joint_speed", "joint_acceleration", "torque"}
_HARMLESS = {"other_branch"}


def _obstacles(episode: dict[str, Any]) -> set[str]:
    """What would still stop it after slowing."""
    arm, codes = episode["arm"] or {}, {finding["code"] for finding in episode["findings"]}
    if arm.get("feasible_share") == 1:
        return set()
    hard = {finding["code"] for finding in episode["findings"] if finding["start_s"] is not None} - _CURED_BY_SLOWING
    return hard or (set() if arm.get("slowing") else codes - _HARMLESS)


def verdict(summary: dict[str, Any]) -> dict[str, Any]:
    episodes = summary["episodes"]
    slowings = [episode["arm"]["slowing"] or 1 for episode in episodes if not _obstacles(episode)]
    return {
        "episodes": len(episodes),
        "feasible": sum(bool(episode["arm"]) and episode["arm"]["feasible_share"] == 1 for episode in episodes),
        "feasible_if_slowed": len(slowings),
        "median_slowing": round(float(np.median(slowings)), 2) if slowings else None,
        "most_slowing": max(slowings, default=None),
        "stopped_by": dict(Counter(code for episode in episodes for code in sorted(_obstacles(episode))).most_common()),
        "bases": next((episode["arm"]["bases"] for episode in episodes if episode["arm"]), []),
    }


def comparison(verdicts: dict[str, dict[str, Any]]) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False)
    for title in ("Arm", "Feasible", "If slowed", "Median slowing", "What stops the rest"):
        table.add_column(title, overflow="fold")
    for name, each in verdicts.items():
        slowing = f"{each['median_slowing']:.2f}x, worst {each['most_slowing']:.2f}x" if each["most_slowing"] else ""
        stopped = ", ".join(f"{code} ({count})" for code, count in each["stopped_by"].items())
        table.add_row(
            Text(name),
            f"{each['feasible']} of {each['episodes']}",
            str(each["feasible_if_slowed"]),
            slowing,
            stopped,
        )
    return table


def base_lines(verdicts: dict[str, dict[str, Any]]) -> list[Text]:
    options = {
        name: [f"--base {','.join(f'{value:.3f}' for value in base)}" for base in each["bases"]]
        for name, each in verdicts.items()
    }
    return [Text(f"{name} stands at {' '.join(bases)}") for name, bases in options.items() if bases]
