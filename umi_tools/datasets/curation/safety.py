"""What a policy must not imitate: failures, paths that ran away, and joint targets that the robot cannot follow."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_erosion

from umi_tools.core import divergence
from umi_tools.core.captions import SCRATCHED
from umi_tools.core.episode import Episode, Standing, by_demonstration
from umi_tools.core.findings import Finding
from umi_tools.core.maths.spans import runs
from umi_tools.core.streams import FEASIBLE, JOINTS, Streams

from .copies import COPY_OF, DUPLICATE
from .edits import cut_rows

FASTEST_JOINT_RAD_S = 4 * np.pi  # Beyond any shipped arm's wrist. A step that is faster is a jump.
_MARGIN_ROWS = 2  # The solver is still on its way back in the rows beside a breach.
# By the names that `export.keep` takes.
REASONS = {
    "failures": "labelled as failures",
    "diverged": "with a path that runs away",
    "duplicates": "that are copies of others",
    SCRATCHED: "that the operator scratched",
}
_CURES = "Try --retime, --fit-width or another --base. To have those rows anyway, add --keep infeasible."


def _is_scratched(episode: Episode, finding: Finding) -> bool:
    """A review can accept a take that was scratched whole. To accept a long one says nothing of one action in it."""
    if finding.start_s is None or finding.end_s is None or not episode.has_rows:
        return "decision" not in episode.review
    return finding.start_s <= episode.streams().times.mean() + episode.provenance.offset_s <= finding.end_s


def why_unsafe(episode: Episode, keep: Container[str] = ()) -> str | None:
    """One of `REASONS`, or None."""
    if episode.metadata.get("success") == "false" and "failures" not in keep:
        return REASONS["failures"]
    if divergence.CODE in episode.codes and "decision" not in episode.review and "diverged" not in keep:
        return REASONS["diverged"]
    if COPY_OF in episode.notes and "decision" not in episode.review and "duplicates" not in keep:
        return REASONS["duplicates"]
    if SCRATCHED not in keep and any(
        _is_scratched(episode, each) for each in episode.findings if each.code == SCRATCHED
    ):
        return REASONS[SCRATCHED]
    return None


def held_back_by(take: Sequence[Episode], keep: Container[str]) -> str | None:
    """The code of the finding that keeps all of a take out, if no review has spoken."""
    codes = {REASONS["diverged"]: divergence.CODE, REASONS["duplicates"]: DUPLICATE, REASONS[SCRATCHED]: SCRATCHED}
    unreviewed = (replace(each, review={}, notes=each.notes | {"success": "true"}) for each in take)
    reasons = [why_unsafe(each, keep) for each in unreviewed]
    return codes[reasons[0]] if reasons[0] and all(reasons) else None


def explain_left_out(left_out: Counter[str]) -> Iterator[Finding]:
    for name, reason in REASONS.items():
        if count := left_out[reason]:
            yield Finding("left_out", f"{count} episode(s) {reason} are left out.", f"To have them, add --keep {name}.")


def can_follow(streams: Streams) -> np.ndarray:
    """For each row of fitted joints: whether the robot can do it, and reach it from the row before."""
    speeds = np.abs(np.diff(streams[JOINTS], axis=0)).max((1, 2)) / np.diff(streams.times)
    return streams.feasible & np.r_[True, speeds < FASTEST_JOINT_RAD_S]


def cut_infeasible(episodes: list[Episode], shortest_s: float) -> tuple[list[Episode], list[Finding]]:
    """Cuts out the stretches that the robot cannot follow. A take of which nothing is left fails."""
    found = []
    rows = lost = 0
    for take in by_demonstration(episodes).values():
        parts = []
        for episode in take:
            is_wanted = episode.has_rows and episode.metric and episode.standing != Standing.REJECTED
            if not (is_wanted and FEASIBLE in (streams := episode.streams())):
                parts.append(episode)
                continue
            fewest = min(max(shortest_s * streams.fps, 2), len(streams))
            spans = runs(binary_erosion(can_follow(streams), iterations=_MARGIN_ROWS, border_value=1))
            spans = [span for span in spans if span.stop - span.start >= fewest]
            parts += cut_rows(episode, streams.source_frames[:, 0], spans)
            rows += len(streams)
            lost += len(streams) - sum(span.stop - span.start for span in spans)
        found += parts or [take[0].failing(Finding("infeasible", "The robot can follow none of it.", _CURES))]
    message = f"The robot cannot follow {lost} of {rows} rows, so as joint targets they are left out."
    return found, [Finding("left_out", message, _CURES)] if lost else []
