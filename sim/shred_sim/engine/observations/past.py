"""What the log says of a scenario's agents before its start. Nothing after the current step is read."""

from dataclasses import dataclass

import numpy as np

from shred_sim.engine.compile.compiled_scenario import AgentSpec, CompiledScenario
from shred_sim.line_of_sight import hidden_among
from shred_sim.scenario.model import Agent
from shred_sim.scene.geometry import direction, dot
from shred_sim.scene.model import AgentType, Log


@dataclass(frozen=True)
class Past:
    """(agents of the start, steps), the oldest first. Zeros where it is not valid."""

    position: np.ndarray  # (..., 3)
    velocity: np.ndarray  # (..., 2)
    heading: np.ndarray
    speed: np.ndarray
    valid: np.ndarray


def logged_past(scenario: CompiledScenario, steps: int, with_start: bool = False) -> Past:
    """The steps up to the start. An agent that the scenario has moved, turned or given a speed has none."""
    shape, log = (len(scenario.specs), steps), _log_of(scenario)
    past = Past(np.zeros((*shape, 3)), np.zeros((*shape, 2)), np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))
    slots = [slot for slot, spec in enumerate(scenario.specs) if _is_as_logged(spec)]
    if log is None or not slots:
        return past
    tracks, end = np.array([scenario.specs[slot].track for slot in slots]), log.current_step + with_start
    known = min(steps, end)
    logged, own = (tracks, slice(end - known, end)), (slots, slice(steps - known, steps))
    valid, velocity, heading = log.valid[logged], log.velocity[logged], log.heading[logged]
    backs = (dot(velocity, direction(heading)) < 0) & (log.type[tracks, None] != AgentType.PEDESTRIAN)
    past.position[own], past.heading[own] = log.position[logged] * valid[..., None], heading * valid
    past.speed[own], past.valid[own] = np.linalg.norm(velocity, axis=-1) * np.where(backs, -1, 1) * valid, valid
    past.velocity[own] = velocity * valid[..., None]
    return past


def was_in_sight(scenario: CompiledScenario, viewer: int, steps: int) -> np.ndarray:
    """On the axes of `logged_past`: whom the agent in that slot could see, by the log's boxes at each step."""
    log, spec = _log_of(scenario), scenario.specs[viewer]
    in_sight = np.full((len(scenario.specs), steps), not scenario.occlusion)
    if not scenario.occlusion or log is None or spec.track is None or not _is_as_logged(spec):
        return in_sight
    tracks = np.array([-1 if other.track is None else other.track for other in scenario.specs])
    for back in range(1, min(steps, log.current_step) + 1):
        then = slice(None), log.current_step - back
        if log.valid[then][spec.track]:
            length, width = log.size[then][:, :2].T
            hidden = hidden_among(log.position[then], log.heading[then], length, width, log.valid[then], spec.track)
            in_sight[:, -back] = ~np.isin(tracks, hidden)
    return in_sight


def _log_of(scenario: CompiledScenario) -> Log | None:
    return scenario.scene.log if scenario.scene and scenario.from_log else None


def _is_as_logged(spec: AgentSpec) -> bool:
    agent = spec.member
    if spec.track is None or not isinstance(agent, Agent) or "start_speed_mps" in agent.ranges:
        return False
    return all(value is None for value in (agent.position, agent.elevation_m, agent.heading_deg, agent.speed_mps))
