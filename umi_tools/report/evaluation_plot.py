"""The picture of `umi evaluate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import numpy as np
from matplotlib.figure import Figure

from umi_tools.qa.evaluation import Errors, by_step, mean_errors

_TITLES = "Position error, mm", "Rotation error, degrees", "Width error, mm"
_MOST_BARS = 20
_POLICY, _STILL = "tab:blue", "0.65"


def plot_evaluation(path: Path, title: str, errors: Sequence[Errors], groups: Mapping[str, Sequence[Errors]]) -> None:
    """Each error against the time ahead, and then as bars for the groups that have the most predictions."""
    shown = sorted(groups, key=lambda name: -sum(len(each.policy) for each in groups[name]))[:_MOST_BARS]
    heights = 3, 1 + 0.35 * len(shown)
    figure = Figure((12, sum(heights)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    curves, bars = figure.subplots(2, 3, height_ratios=heights)
    places = np.arange(len(shown))
    for part, label, colour, shift in (
        ("policy", "Policy", _POLICY, -0.2),
        ("standing_still", "Standing still", _STILL, 0.2),
    ):
        steps = by_step([getattr(each, part) for each in errors])
        means = np.array(
            [list(mean_errors([getattr(e, part) for e in groups[name]]).values()) for name in shown], float
        )
        for measure in range(len(_TITLES)):
            curves[measure].plot(errors[0].ahead_s, steps[:, measure], ".-", color=colour, label=label)
            bars[measure].barh(places + shift, means[:, measure], 0.4, color=colour)
    for curve, bar, name in zip(curves, bars, _TITLES, strict=True):
        curve.set(title=name, xlabel="Seconds ahead", ylim=(0, None))
        bar.set(yticks=[], xlabel=name)
        bar.invert_yaxis()
    bars[0].set_yticks(places, [shorten(name, 45) for name in shown], parse_math=False)
    curves[0].legend()
    figure.savefig(path, format="png", dpi=100)
