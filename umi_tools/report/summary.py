"""The content of summary.json."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import base_numbers
from umi_tools.core.spans import runs, seconds

SCHEMA = 1


@dataclass(frozen=True)
class Row:
    id: str
    sources: tuple[str, ...]
    result: Demonstration
    status: str
    score: float
    exported: bool
    notes: dict[str, Any]  # More keys of its entry.


def _arm(result: Demonstration) -> dict[str, Any] | None:
    if result.replay is None:
        return None
    feasible = np.concatenate(
        [np.all([np.asarray(tool.feasible) for tool in episode.tools], axis=0) for episode in result.episodes]
    )
    return {
        "bases": [list(base_numbers(T)) for T in result.replay.T_world_bases],
        "feasible_share": float(feasible.mean()),
        "slowing": result.replay.slowing and round(result.replay.slowing, 3),
        "replay_mm": round(1e3 * result.replay.worst_m, 4),
        "replay_deg": round(result.replay.worst_deg, 4),
    }


def _hands(result: Demonstration) -> dict[str, Any] | None:
    if result.hands is None:
        return None
    grasps = [
        {"hand": side, "grasp_s": start if hold.start else None, "release_s": end if hold.stop < len(tool) else None}
        for episode in result.episodes
        for side, tool in zip(result.hands.sides, episode.tools, strict=True)
        for hold in runs(np.asarray(tool.grasping))
        for start, end in [seconds(tool.times, hold)]
    ]
    return asdict(result.hands) | {"grasps": grasps}


def _episode(row: Row, first_index: int) -> dict[str, Any]:
    episodes = row.result.episodes
    sigmas = (
        np.concatenate([tool.position_sigma for episode in episodes for tool in episode.tools])
        if episodes
        else np.full(1, np.nan)
    )
    segments = [
        {"episode_index": index, "start_s": float(episode.times[0]), "end_s": float(episode.times[-1])}
        for index, episode in enumerate(episodes if row.exported else (), first_index)
    ]
    return {
        "id": row.id,
        "sources": list(row.sources),
        "status": str(row.status),
        "score": round(row.score, 3),
        **row.notes,
        "position_sigma_mm": None if np.isnan(sigmas).any() else round(1e3 * float(np.sqrt(np.mean(sigmas**2))), 2),
        "filmed_s": row.result.filmed_s,
        "world": row.result.world,
        "metric": row.result.metric,
        "sync_sigma_ms": row.result.sync_sigma_s and round(1e3 * row.result.sync_sigma_s, 1),
        "arm": _arm(row.result),
        "hands": _hands(row.result),
        "segments": segments,
        "findings": [asdict(finding.about(finding.source or row.sources[0])) for finding in row.result.findings],
    }


def summary(
    rows: list[Row], findings: list[Finding], datasets: list[str], robot: str, clocks: dict[str, Any]
) -> dict[str, Any]:
    firsts = np.cumsum([0, *(len(row.result.episodes) * row.exported for row in rows)]).tolist()
    episodes = [_episode(row, first) for row, first in zip(rows, firsts, strict=False)]
    return {
        "schema": SCHEMA,
        "datasets": datasets,
        "robot": robot,
        "clocks": clocks,
        "findings": list(map(asdict, findings)),
        "episodes": episodes,
    }
