"""What went wrong at the start of some rollouts: who did not fit, and who overlaps or is off the road or the map."""

from collections import Counter

import numpy as np

from shred_sim.engine.layout import SLOT_RANGE, STANDING_MPS, Agent, Event, Outcome, Slot
from shred_sim.engine.prepare.stage import Stage
from shred_sim.rollouts import Placement, Remark
from shred_sim.scenario.model import Controller, GoalKind
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import Box, box_gaps
from shred_sim.scene.model import AgentType

OFF_MAP_M = 100.0  # from every lane and footway; logs hold agents in car parks nearly as far off
_PAST_THE_END_M = 2.0  # beyond the map's bounds, where road edges no longer say what is road
_KEEP_STILL = (Controller.POLICY, Controller.IDM, Controller.STILL, Controller.CONSTANT_VELOCITY)  # if they start so
_CAUSES = {
    Outcome.NO_PLACE: "there is no lane, footway or area to start from",
    Outcome.OVERLAP: "no room between the others",
    Outcome.OFF_ROAD: "the box does not fit on the road",
}


def placements(stage: Stage, state: np.ndarray) -> tuple[Placement, ...]:
    """By region or agent, from one world's first state."""
    groups: dict[str, list[int]] = {}
    for slot, role in enumerate(stage.cast):
        groups.setdefault(role.group, []).append(slot)
    asked_mps = stage.slots[:, Slot.SPEED_ASKED] * stage.slots[:, SLOT_RANGE["start_speed_mps"]]
    slowed = (state[:, Agent.ALIVE] > 0) & (np.abs(state[:, Agent.SPEED]) < asked_mps - 0.01)
    lost = (state[:, Agent.EVENTS].astype(int) & Event.UNREACHABLE) > 0
    found = []
    for name, slots in groups.items():
        outcomes = Counter(map(Outcome, state[slots, Agent.OUTCOME].astype(int)))
        causes = "; ".join(_CAUSES[outcome] for outcome, _ in outcomes.most_common() if outcome in _CAUSES)
        requested = len(slots) - outcomes[Outcome.NOT_REQUESTED]
        found.append(
            Placement(
                name, requested, outcomes[Outcome.PLACED], causes, int(lost[slots].sum()), int(slowed[slots].sum())
            )
        )
    return tuple(found)


def bad_starts(stage: Stage, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    """From the first state of each world: the events (worlds, slots) that count as begun there, and their causes.

    Recorded boxes do overlap and stand on kerbs, and so may authored obstacles. Those are no faults.
    """
    overlapping, of_overlaps = _overlaps(stage, states)
    astray, of_strays = _astray(stage, states)
    return (overlapping * Event.COLLISION | astray * Event.OFF_ROAD).astype(np.uint8), of_overlaps + of_strays


def _having(states: np.ndarray, event: Event) -> np.ndarray:
    return (states[..., Agent.EVENTS].astype(int) & event) > 0


def _boxes(states: np.ndarray) -> Box:
    return states[..., :2], states[..., Agent.HEADING], states[..., Agent.LENGTH], states[..., Agent.WIDTH]


def _still(stage: Stage) -> np.ndarray:
    return np.array([r.member.controller == Controller.STILL or r.type == AgentType.OTHER for r in stage.cast], bool)


def _overlaps(stage: Stage, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    touching, still = _having(states, Event.COLLISION), _still(stage)
    by_hand = np.array([role.hand_placed for role in stage.cast], bool)
    faulty, partner = np.zeros_like(touching), dict[int, int]()
    for slot in np.flatnonzero(by_hand & touching.any(axis=0)):
        own = states[:, slot, None]
        gaps = box_gaps(_boxes(own), _boxes(states))
        struck = touching & (gaps < 0) & (np.abs(own[..., Agent.Z] - states[..., Agent.Z]) < LEVEL_M)
        struck &= ~(still & still[slot]) & (np.arange(len(still)) != slot)
        faulty |= struck
        faulty[:, slot] |= struck.any(axis=1)
        partner |= {int(slot): int(struck.any(axis=0).argmax())} if struck.any() else {}
    remarks = [
        Remark(stage.cast[slot].group, "position", f"overlaps '{stage.cast[other].group}' at the start")
        for slot, other in partner.items()
    ]
    return faulty, remarks


def _astray(stage: Stage, states: np.ndarray) -> tuple[np.ndarray, list[Remark]]:
    chart, xy, present = stage.chart, states[..., :2], states[..., Agent.ALIVE] > 0
    from_map_m = chart.node_tree.query(xy)[0] * present
    wheeled = np.array([r.hand_placed and r.type in (AgentType.VEHICLE, AgentType.CYCLIST) for r in stage.cast], bool)
    low, high = chart.road.bounds
    past_the_end = ((xy < low - _PAST_THE_END_M) | (xy > high + _PAST_THE_END_M)).any(axis=-1)
    off_map = from_map_m > OFF_MAP_M
    to_stay = [role.member.goal.kind == GoalKind.NONE and role.controller in _KEEP_STILL for role in stage.cast]
    parked = _still(stage) | (np.array(to_stay, bool) & (np.abs(states[..., Agent.SPEED]) < STANDING_MPS))
    off_road = (_having(states, Event.OFF_ROAD) | (past_the_end & present)) & wheeled & ~parked & ~off_map
    furthest: dict[str | None, float] = {}
    logged = np.array([role.track is not None and not role.hand_placed for role in stage.cast], bool)
    for slot in np.flatnonzero(off_map.any(axis=0)):
        owner = None if logged[slot] else stage.cast[slot].group
        furthest[owner] = max(furthest.get(owner, 0.0), from_map_m[:, slot].max())
    remarks = []
    for owner, metres in furthest.items():
        text = f"starts off the map, {metres:,.0f} m from its lanes and footways"
        if owner is None:
            count = f"{(off_map.any(axis=0) & logged).sum()} of the log's {logged.sum()} agents"
            text = f"{count} start off the map, up to {metres:,.0f} m from it; do the tracks belong to this map?"
        remarks.append(Remark(owner, "position", text))
    remarks += [
        Remark(stage.cast[k].group, "position", "starts off the road") for k in np.flatnonzero(off_road.any(axis=0))
    ]
    return off_map | off_road, remarks
