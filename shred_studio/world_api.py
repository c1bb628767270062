"""The Python functions that change the map, the signals and the moment at which a scenario starts."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from shred_sim.errors import InputError, ScenarioWarning
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.branching import branch_log, branch_rollout, dropped_between
from shred_sim.scenario.document import Value
from shred_sim.scenario.map_edits import MAP_EDITS
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.signals import SIGNALS
from shred_sim.scenario.sources import as_scenario
from shred_sim.scene.model import DT_S, Scene
from shred_studio.api import given_keys, played_on


def edit_map(scenario: Scenario | str | Path, **keys: Any) -> Scenario:
    """With one more entry of `map_edits`, which has the keys that it has in YAML."""
    scenario = as_scenario(scenario)
    edit = MAP_EDITS.read(given_keys([keys], scenario))
    return _checked(scenario, replace(scenario, map_edits=scenario.map_edits + edit))


def set_signal(scenario: Scenario | str | Path, **keys: Any) -> Scenario:
    """With an entry of `signals`, which has the keys that it has in YAML. One for the same place is replaced."""
    scenario = as_scenario(scenario)
    (new,) = SIGNALS.read(given_keys([keys], scenario))
    others = (old for old in scenario.signals if (old.at, old.type, old.turn) != (new.at, new.type, new.turn))
    return _checked(scenario, replace(scenario, signals=(*others, new)))


def branch(
    scenario: Scenario | str | Path,
    rollouts: Rollouts | None = None,
    time_s: float | None = None,
    rollout: int = 0,
    *,
    log_time_s: float | None = None,
) -> Scenario:
    """A scenario that starts where one of its rollouts was at `time_s`, or else at `log_time_s` of its log."""
    scenario = as_scenario(scenario)
    scene = scene_of(scenario)
    if log_time_s is not None and rollouts is None and time_s is None:
        return _from_log(scenario, scene, Value(log_time_s, "log_time_s", line=0).number())
    if log_time_s is not None or rollouts is None or time_s is None:
        raise InputError("give either rollouts and time_s, or log_time_s")
    step = round(Value(time_s, "time_s", line=0).number() / DT_S)
    return branch_rollout(
        scenario, scene, played_on(rollouts, scene), Value(rollout, "rollout", line=0).integer(), step
    )


def _from_log(before: Scenario, scene: Scene, log_time_s: float) -> Scenario:
    after = branch_log(before, scene, log_time_s)
    if dropped := dropped_between(before, after):
        warnings.warn(dropped, ScenarioWarning, stacklevel=3)
    return after


def _checked(before: Scenario, after: Scenario) -> Scenario:
    """Warn, at the caller's line, of what has just gone amiss."""
    known = scene_of(before).edit_remarks
    for label, text in (remark for remark in scene_of(after).edit_remarks if remark not in known):
        warnings.warn(f"{label}: {text}", ScenarioWarning, stacklevel=3)
    return after
