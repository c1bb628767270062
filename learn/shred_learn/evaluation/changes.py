"""Whose futures differ between two fan-outs. Needs neither torch nor Taichi."""

import numpy as np
from scipy.spatial.distance import cdist

from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import AgentType

_LEAST_CHANGE_M = {AgentType.PEDESTRIAN: 0.3}
_USUAL_LEAST_CHANGE_M = 0.7
_CHANCE_MARGIN = 2.0  # times the distance that two samples of the same futures are expected to have
_MOMENTS, _MOST_ROLLOUTS = 4, 128


def changed_agents(before: Rollouts, after: Rollouts) -> frozenset[str]:
    """Source ids: of those who are in only one, and of those whose places over time are distributed otherwise.

    The measure is the energy distance, so the same futures in another order are no change.
    """
    steps = np.linspace(0, min(before.steps, after.steps), _MOMENTS + 1).round().astype(int)[1:]
    earlier, later = (
        {name: row for row, name in enumerate(r.source_id) if r.appears[:_MOST_ROLLOUTS, row].any()}
        for r in (before, after)
    )
    changed = earlier.keys() ^ later.keys()
    for name in earlier.keys() & later.keys():
        least_m = _LEAST_CHANGE_M.get(AgentType(after.type[later[name]]), _USUAL_LEAST_CHANGE_M)
        if _excess_m(_places(before, earlier[name], steps), _places(after, later[name], steps)) > least_m:
            changed.add(name)
    return frozenset(changed)


def _places(r: Rollouts, row: int, steps: np.ndarray) -> np.ndarray:
    """A row for each rollout, scaled so that the distance between two is the root mean square over the steps."""
    rollouts = np.flatnonzero(r.appears[:_MOST_ROLLOUTS, row])[:, None]
    on_map = np.clip(steps, r.first_step[rollouts, row], r.last_step[rollouts, row])
    return np.asarray(r.position[rollouts, row, on_map, :2].reshape(len(rollouts), -1) / np.sqrt(len(steps)))


def _excess_m(first: np.ndarray, second: np.ndarray) -> float:
    """The energy distance, less what chance explains."""
    spreads = cdist(first, first).mean(), cdist(second, second).mean()
    by_chance = spreads[0] / len(first) + spreads[1] / len(second)
    return float(2 * cdist(first, second).mean() - sum(spreads) - _CHANCE_MARGIN * by_chance)
