"""Whether actions of unstated meaning have anything to do with the states."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding

_LAGS = np.arange(-12, 16)
_RELATED = 0.6
_LEAST_ROWS = 40
_REMEDY = "Check how the actions were recorded or converted."


class ActionFit:
    """Compares each part of the action with the same part of the state, some rows later."""

    def __init__(self) -> None:
        self._sums = np.zeros(())
        self._rows = 0
        self._copies = 0
        self._episodes = 0

    def add(self, state: np.ndarray, action: np.ndarray) -> None:
        if state.shape != action.shape or len(state) < len(_LAGS) + 10:
            return
        state, action = state.astype(float), action.astype(float)
        rows = np.arange(1 - _LAGS[0], len(state) - _LAGS[-1] - 1)
        now = action[rows]
        change = action[rows] - action[rows - 1]
        later = state[rows + _LAGS[:, None]]
        step = later - state[rows + _LAGS[:, None] - 1]
        # As a goal, as a goal's change, and as a step.
        a = np.stack([now, change, now])[:, None]
        b = np.stack([later, step, step])
        a, b = np.broadcast_arrays(a - a.mean(2, keepdims=True), b - b.mean(2, keepdims=True))
        self._sums = self._sums + np.stack([a * b, a * a, b * b]).sum(3)
        self._rows += len(rows)
        self._episodes += 1
        self._copies += np.array_equal(state, action)

    def _fit(self) -> tuple[bool, int, np.ndarray, np.ndarray] | None:
        """Whether they are goals, their lead in rows, and each moving part's correlation and gain."""
        if self._rows < _LEAST_ROWS:
            return None
        both, actions, states = self._sums
        moving = (actions[0, 0] > 1e-10) & (states[0, 0] > 1e-10)
        if not moving.any():
            return None
        r = np.where(moving, both / np.sqrt(np.maximum(actions * states, 1e-30)), np.nan)
        fits = np.nanmean(np.abs(r), axis=2)
        goals = bool(fits[0].max() > fits[2].max())
        lag = int(fits[1 if goals else 2].argmax())
        kind = 0 if goals else 2
        return goals, int(_LAGS[lag]), r[kind, lag], np.sqrt(actions[kind, lag] / np.maximum(states[kind, lag], 1e-30))

    def description(self) -> str:
        if not (fit := self._fit()) or np.nanmedian(np.abs(fit[2])) < _RELATED:
            return "unknown"
        return f"{'goals' if fit[0] else 'steps'}, by the look of them, that lead the state by {fit[1]} row(s)"

    def findings(self, state_names: list[str], action_names: list[str]) -> Iterator[Finding]:
        if self._episodes and self._copies == self._episodes:
            yield Finding(
                "action_is_state",
                "Each action is its own row's state, so it says to stay put.",
                "Shift the actions by a row, or train on chunks.",
            )
            return
        if not (fit := self._fit()):
            return
        goals, lead, r, gain = fit
        alike = state_names == action_names
        names = np.array(action_names if len(action_names) == len(r) else [f"part {index}" for index in range(len(r))])
        if np.nanmedian(np.abs(r)) < _RELATED:
            if alike:
                yield Finding(
                    "action_mismatch", "The actions are neither goals that the states follow nor their steps.", _REMEDY
                )
            return
        odd = (r > 0.9) & (np.abs(np.log(gain + 1e-30)) > 2)
        causes = {
            f"The actions come {-lead} row(s) after the states that they should cause.": lead < 0,
            f"The state goes against the action in {', '.join(names[r < -0.8])}.": goals and (r < -0.8).any(),
            f"The action and the state are in different units in {', '.join(names[odd])}.": goals and odd.any(),
        }
        yield from (Finding("action_mismatch", cause, _REMEDY) for cause, present in causes.items() if present)
