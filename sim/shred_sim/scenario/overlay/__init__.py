"""The scene that a scenario plays on: its file's, at its log time, with its map edits and then its signals.

Each stage is kept by the values that it depends on, so equal edits give the very same scene, and its compiled map.
"""

from dataclasses import replace
from functools import lru_cache

from shred_sim.garbage import collected_later
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.map_edits import MapEdit
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay.log_time import at_step, step_of
from shred_sim.scenario.overlay.retiming import with_signals
from shred_sim.scenario.overlay.roads import with_map_edits
from shred_sim.scenario.signals import SignalEdit
from shred_sim.scenario.variation import expressions_in, middles, resolved
from shred_sim.scene.formats.kept import kept_scene
from shred_sim.scene.model import Scene

_KEPT = 4


def scene_of(scenario: Scenario) -> Scene:
    """Callers share it, so none may change it."""
    return edited_scene(kept_scene(scenario.map), scenario)


def edited_scene(scene: Scene, scenario: Scenario) -> Scene:
    """`scene` may be as it was read, or have any scenario's edits, which these replace."""
    scene = before_signals(scene, scenario)
    return _with_signals(scene, scenario.signals, scenario.signal_time_s or 0.0) if scenario.signals else scene


def played_scene(scene: Scene, scenario: Scenario, rollouts: Rollouts | None, rollout: int) -> Scene:
    """With the values that one rollout drew for the parameters in the edits."""
    edits = scenario.log_time_s, scenario.map_edits, scenario.signals, scenario.signal_time_s
    if rollouts and next(expressions_in(edits), None) is not None:
        scenario = as_played(scenario, rollouts, rollout)
    return edited_scene(scene, scenario)


def as_played(scenario: Scenario, rollouts: Rollouts, rollout: int) -> Scenario:
    """A parameter that the rollouts do not know stays in the middle of its range."""
    drawn = {name: float(values[rollout]) for name, values in rollouts.parameters.items()}
    return resolved(scenario, {name: drawn.get(name, middle) for name, middle in middles(scenario.parameters).items()})


def before_signals(scene: Scene, scenario: Scenario) -> Scene:
    scene = scene.unedited or scene
    if scenario.log_time_s is not None:
        scene = _at_step(scene, step_of(scene, scenario))
    return _with_map_edits(scene, scenario.map_edits) if scenario.map_edits else scene


@lru_cache(maxsize=_KEPT)
def _at_step(scene: Scene, step: int) -> Scene:
    return _made_from(scene, at_step(scene, step))


@lru_cache(maxsize=_KEPT)
@collected_later()
def _with_map_edits(scene: Scene, edits: tuple[MapEdit, ...]) -> Scene:
    return _made_from(scene, with_map_edits(scene, edits))


@lru_cache(maxsize=_KEPT)
@collected_later()
def _with_signals(scene: Scene, edits: tuple[SignalEdit, ...], start_s: float) -> Scene:
    return _made_from(scene, with_signals(scene, edits, start_s))


def _made_from(scene: Scene, edited: Scene) -> Scene:
    return scene if edited is scene else replace(edited, unedited=scene.unedited or scene)
