"""What went wrong at the start of some rollouts: who did not fit, and who overlaps or is off the road or the map.

States are rows of the agent table, one for each of a compiled scenario's `specs`.
"""

from collections import Counter

import numpy as np

from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.compile.spawn_poses import OFF_MAP_M
from shred_sim.engine.state import STANDING_MPS, Outcome
from shred_sim.events import EVENTS_DTYPE, Event
from shred_sim.rollouts import Placement, Remark
from shred_sim.scenario.model import Controller, GoalKind
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import Box, box_gaps
from shred_sim.scene.model import AgentType

_PAST_THE_END_M = 2.0  # beyond the map's bounds, where road edges no longer say what is road
# Those that start at rest and with no goal are parked.
_KEEP_STILL = (Controller.POLICY, Controller.IDM, Controller.STILL, Controller.CONSTANT_VELOCITY, Controller.MODEL)
_CAUSES = {
    Outcome.NO_PLACE: "there is no lane, footway or area to start from",
    Outcome.OVERLAP: "no room between the others",
    Outcome.OFF_ROAD: "the box does not fit on the road",
}


def placements(scenario: CompiledScenario, state: np.ndarray) -> tuple[Placement, ...]:
    """By region or agent, from one world's first state."""
    groups: dict[str, list[int]] = {}
    for slot, spec in enumerate(scenario.specs):
        groups.setdefault(spec.group, []).append(slot)
    slots = scenario.slots[: len(state)]
    asked_mps = slots["speed_asked"] * slots["low"]["start_speed_mps"]
    slowed = (state["life"]["present"] > 0) & (np.abs(state["kinematics"]["speed"]) < asked_mps - 0.01)
    lost = _having(state, Event.UNREACHABLE)
    found = []
    for name, own in groups.items():
        outcomes = Counter(map(Outcome, state["life"]["outcome"][own].tolist()))
        causes = "; ".join(_CAUSES[outcome] for outcome, _ in outcomes.most_common() if outcome in _CAUSES)
        requested, placed = len(own) - outcomes[Outcome.NOT_REQUESTED], outcomes[Outcome.PLACED]
        found.append(Placement(name, requested, placed, causes, int(lost[own].sum()), int(slowed[own].sum())))
    return tuple(found)


def bad_starts(scenario: CompiledScenario, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    """From the first state of each world: the events (worlds, agents) that count as begun there, and their causes.

    Recorded boxes do overlap and stand on kerbs, and so may authored obstacles. Those are no faults.
    """
    states = states[:, : len(scenario.specs)]
    overlapping, of_overlaps = _overlaps(scenario, states)
    astray, of_strays = _astray(scenario, states)
    return (overlapping * Event.COLLISION | astray * Event.OFF_ROAD).astype(EVENTS_DTYPE), of_overlaps + of_strays


def start_remarks(scenario: CompiledScenario, world: np.ndarray) -> list[Remark]:
    """From all rows of one world that has just started."""
    return bad_starts(scenario, world[None])[1]


def _having(states: np.ndarray, event: Event) -> np.ndarray:
    return np.asarray((states["life"]["events"] & event) > 0)


def _boxes(states: np.ndarray) -> Box:
    kinematics, size = states["kinematics"], states["body"]["size"].astype(float)
    return kinematics["xy"].astype(float), kinematics["heading"].astype(float), size[..., 0], size[..., 1]


def _still(scenario: CompiledScenario) -> np.ndarray:
    return np.array(
        [s.member.controller == Controller.STILL or s.type == AgentType.OTHER for s in scenario.specs], bool
    )


def _overlaps(scenario: CompiledScenario, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    specs, touching, still, z = (
        scenario.specs,
        _having(states, Event.COLLISION),
        _still(scenario),
        states["kinematics"]["z"],
    )
    by_hand = np.array([spec.hand_placed for spec in specs], bool)
    faulty, partner = np.zeros_like(touching), dict[int, int]()
    for slot in np.flatnonzero(by_hand & touching.any(axis=0)):
        gaps = box_gaps(_boxes(states[:, slot, None]), _boxes(states))
        struck = touching & (gaps < 0) & (np.abs(z[:, slot, None] - z) < LEVEL_M)
        struck &= ~(still & still[slot]) & (np.arange(len(still)) != slot)
        faulty |= struck
        faulty[:, slot] |= struck.any(axis=1)
        partner |= {int(slot): int(struck.any(axis=0).argmax())} if struck.any() else {}
    remarks = [
        Remark(specs[slot].group, "position", f"overlaps '{specs[other].group}' at the start")
        for slot, other in partner.items()
    ]
    return faulty, remarks


def _astray(scenario: CompiledScenario, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    specs, xy, present = scenario.specs, states["kinematics"]["xy"], states["life"]["present"] > 0
    from_map_m = scenario.map.node_tree.query(xy)[0] * present
    wheeled = np.array([s.hand_placed and s.type in (AgentType.VEHICLE, AgentType.CYCLIST) for s in specs], bool)
    low, high = scenario.map.road.bounds
    past_the_end = ((xy < low - _PAST_THE_END_M) | (xy > high + _PAST_THE_END_M)).any(axis=-1)
    off_map = from_map_m > OFF_MAP_M
    to_stay = np.array([s.member.goal.kind == GoalKind.NONE and s.controller in _KEEP_STILL for s in specs], bool)
    parked = _still(scenario) | (to_stay & (np.abs(states["kinematics"]["speed"]) < STANDING_MPS))
    off_road = (_having(states, Event.OFF_ROAD) | (past_the_end & present)) & wheeled & ~parked & ~off_map
    furthest: dict[str | None, float] = {}
    logged = np.array([spec.track is not None and not spec.hand_placed for spec in specs], bool)
    for slot in np.flatnonzero(off_map.any(axis=0)):
        owner = None if logged[slot] else specs[slot].group
        furthest[owner] = max(furthest.get(owner, 0.0), from_map_m[:, slot].max())
    remarks = []
    for owner, metres in furthest.items():
        text = f"starts off the map, {metres:,.0f} m from its lanes and footways"
        if owner is None:
            count = f"{(off_map.any(axis=0) & logged).sum()} of the log's {logged.sum()} agents"
            text = f"{count} start off the map, up to {metres:,.0f} m from it; do the tracks belong to this map?"
        remarks.append(Remark(owner, "position", text))
    remarks += [Remark(specs[k].group, "position", "starts off the road") for k in np.flatnonzero(off_road.any(axis=0))]
    return off_map | off_road, remarks
