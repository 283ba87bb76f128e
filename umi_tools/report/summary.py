"""The content of summary.json."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding

SCHEMA = 1


@dataclass(frozen=True)
class Row:
    id: str
    source: str
    result: Demonstration
    status: str
    score: float
    exported: bool


def _base(T: np.ndarray | None) -> list[float] | None:
    return None if T is None else np.round([*T[:3, 3], np.arctan2(T[1, 0], T[0, 0])], 6).tolist()


def _episode(row: Row, first_index: int) -> dict[str, Any]:
    episodes = row.result.episodes
    sigmas = np.concatenate([episode.position_sigma for episode in episodes]) if episodes else None
    segments = [
        {"episode_index": index, "start_s": float(episode.times[0]), "end_s": float(episode.times[-1])}
        for index, episode in enumerate(episodes if row.exported else (), first_index)
    ]
    return {
        "id": row.id,
        "sources": [row.source],
        "status": str(row.status),
        "score": round(row.score, 3),
        "position_sigma_mm": None if sigmas is None else round(1e3 * float(np.sqrt(np.mean(sigmas**2))), 2),
        "filmed_s": row.result.filmed_s,
        "world": row.result.world,
        "robot_base": _base(row.result.T_world_base),
        "segments": segments,
        "findings": [asdict(finding.about(row.source)) for finding in row.result.findings],
    }


def summary(rows: list[Row], findings: list[Finding], datasets: list[str], robot: str) -> dict[str, Any]:
    firsts = np.cumsum([0, *(len(row.result.episodes) * row.exported for row in rows)]).tolist()
    episodes = [_episode(row, first) for row, first in zip(rows, firsts, strict=False)]
    return {
        "schema": SCHEMA,
        "datasets": datasets,
        "robot": robot,
        "findings": list(map(asdict, findings)),
        "episodes": episodes,
    }
