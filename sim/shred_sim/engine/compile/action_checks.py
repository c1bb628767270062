"""Actions that cannot work, as far as that shows before a rollout. What shows in one is in `action_reports`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from shred_sim.engine.action_tables import ON_LANE_COS, ON_LANE_M
from shred_sim.engine.compile.compiled_map import STOP_SIGNS, CompiledMap
from shred_sim.engine.compile.effects import FOLLOW_ROUTES, ResolvedMember
from shred_sim.engine.map_tables import LEFT, NODE_SPACING_M, RIGHT
from shred_sim.rollouts import Remark
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.motions import Side
from shred_sim.scenario.actions.references import OwnedAction, actions_by, actions_of, check_names
from shred_sim.scenario.model import Agent, Controller, Flow, Region, Scenario
from shred_sim.scenario.ranges import WHEELED
from shred_sim.scene.geometry import direction, dot

_LIGHT_WITHIN_M = 15.0
_MOST_NODES_SEARCHED = 2000


def engine_side(compiled_map: CompiledMap, side: Side) -> int:
    """A map with left-hand traffic is mirrored."""
    return LEFT if (side == Side.LEFT) == (compiled_map.frame.side > 0) else RIGHT


def watched_line(compiled_map: CompiledMap, owned: OwnedAction, poses: np.ndarray) -> int:
    """The node of the stop line nearest to `at`, or for one on foot, of the crosswalk nearest to its start. Else -1."""
    assert owned.action.when is not None
    nodes, at = compiled_map.nodes, owned.action.when.at
    lit, on_foot = nodes["control"] > STOP_SIGNS, owned.owner.type not in WHEELED
    if not lit.any():
        raise owned.error("it can never fire: the map has no lights")
    lines = np.flatnonzero(lit & (compiled_map.walking if on_foot and at is None else True))
    if not len(lines):
        raise owned.error("it can never fire: no crosswalk has a light; name another light with 'at'")
    if at is None and not (on_foot and len(poses)):
        return -1
    place = poses["xy"].mean(axis=0) if at is None else compiled_map.frame.into(np.array(at, float))
    metres = np.linalg.norm(nodes["xy"][lines] - place, axis=1)
    if at is not None and metres.min() > _LIGHT_WITHIN_M:
        raise owned.error(f"it can never fire: the nearest light's stop line is {metres.min():.0f} m from 'at'")
    return int(lines[metres.argmin()])


def check_actions(
    compiled_map: CompiledMap, actions: Sequence[OwnedAction], resolved: ResolvedMember, poses: np.ndarray
) -> None:
    """One member's lane changes. Its lane is known for as long as the script has kept it since the start."""
    changes = [owned for owned in actions if owned.action.lane_change]
    known = changes and len(poses) == 1 and resolved.controller == Controller.SCRIPT
    lanes = _lanes_at(compiled_map, poses[0]) if known else None
    for owned in actions:
        action = owned.action
        if action.path or action.controller:
            lanes = None
        if not action.lane_change:
            continue
        side = engine_side(compiled_map, action.lane_change.side)
        if owned.owner.type not in WHEELED:
            raise owned.error("only vehicles and cyclists change lane; give it a path")
        if lanes == []:
            raise owned.error("it cannot change lane: it does not start along a lane")
        lanes = _lanes_beside(compiled_map.nodes, lanes, side, owned is changes[-1]) if lanes else None
        if lanes == [] or compiled_map.nodes["beside"][:, side].max() < 0:
            raise owned.error(f"there is no lane to the {action.lane_change.side} that runs its way")


def _lanes_at(compiled_map: CompiledMap, pose: np.ndarray) -> list[int]:
    near = np.array(compiled_map.node_tree.query_ball_point(pose["xy"], np.hypot(ON_LANE_M, NODE_SPACING_M)), int)
    nodes = compiled_map.nodes[near]
    along = ~compiled_map.walking[near] & (dot(nodes["forward"], direction(pose["heading"])) > ON_LANE_COS)
    return [int(node) for node in near[along]]


def _lanes_beside(nodes: np.ndarray, starts: list[int], side: int, one_will_do: bool) -> list[int] | None:
    """The nodes beside all that lie ahead of some. None if there are too many to tell."""
    successors, beside = nodes["successors"], nodes["beside"][:, side]
    seen, waiting, found = set(starts), list(starts), list[int]()
    while waiting and not (found and one_will_do):
        if len(seen) > _MOST_NODES_SEARCHED:
            return None
        node = waiting.pop()
        found += [int(beside[node])] * int(beside[node] >= 0)
        waiting += (onward := [k for k in successors[node].tolist() if k >= 0 and k not in seen])
        seen.update(onward)
    return found


def check_others(scenario: Scenario, spans: Mapping[str, range], played: Sequence[ResolvedMember]) -> None:
    """That whoever is watched or met takes part. `spans` has the slots that go by each name."""
    members, playing = {member.name: member for member in scenario.members}, {each.member.name for each in played}
    tracks = {str(agent.track): agent for agent in scenario.track_edits}
    check_names(scenario, [name for name in (*spans, *tracks) if name not in members])
    for owned in (owned for owned in actions_of(scenario) if owned.owner.name in playing):
        for name in owned.action.others():
            other = members.get(name) or tracks.get(name)
            if isinstance(other, Agent) and name not in spans:
                why = "is removed" if other.removed else "is a track, and the scenario does not start from a log"
                raise owned.error(f"it can never fire: '{name}' {why}")
            if other is owned.owner and isinstance(other, Agent) and not _is_who(owned.action, name):
                raise owned.error(f"it can never fire: '{name}' is the agent itself")
        met = members.get(str(owned.action.meet.other)) if owned.action.meet else None
        if isinstance(met, Flow) or (isinstance(met, Region) and met.count[1] > 1):
            raise owned.error(f"it can meet one agent, and '{met.name}' has several")


def _is_who(action: Action, name: str) -> bool:
    return bool(action.when and action.when.who == name) and not (action.meet and action.meet.other == name)


def idle_actions(scenario: Scenario, played: Sequence[ResolvedMember]) -> list[Remark]:
    return [
        Remark(resolved.member.name, "actions", f"{owned.label} {why}")
        for resolved in played
        for owned, why in _idle(actions_by(scenario, resolved.member), resolved)
    ]


def _idle(actions: Sequence[OwnedAction], resolved: ResolvedMember) -> Iterator[tuple[OwnedAction, str]]:
    latest_s, member = 0.0, resolved.member
    stands = isinstance(member, Agent) and member.track is None and not member.speed_mps
    stands = stands and resolved.controller == Controller.SCRIPT and "start_speed_mps" not in member.ranges
    for owned, following in zip(actions, [*(each.action for each in actions[1:]), None], strict=False):
        action, later = owned.action, resolved.stages[owned.number :]
        if action.when and action.when.time_s is not None:
            if action.when.time_s < latest_s:
                yield owned, f"cannot fire before {latest_s:g} s: actions fire in the order in which they are listed"
            latest_s = max(latest_s, action.when.time_s)
        if following and following.when is None and _is_cut_short(action, following):
            yield owned, "is cut short at once by the next; give that one 'when: {after_s: 0}'"
        steered = Controller.SCRIPT in later and member.type in WHEELED
        if (action.ranges or (action.goal and not steered)) and not set(later) & set(FOLLOW_ROUTES):
            yield owned, f"has no effect: its controller, {later[0]}, heeds no {action.kind}; hand over to the policy"
        stands = stands and not _sets_speed(action) and not action.controller
        if stands and (action.path or action.lane_change) and not (following and _sets_speed(following)):
            yield owned, "cannot move it: it stands still; give it a speed"


def _sets_speed(action: Action) -> bool:
    return bool(action.speed or action.meet or any(point[2:] > (0,) for point in action.path or ()))


def _is_cut_short(action: Action, following: Action) -> bool:
    def steers(each: Action) -> bool:
        return bool(each.path or each.lane_change)

    hands_over = following.controller not in (None, Controller.SCRIPT) and action.hands_to == Controller.SCRIPT
    paced_twice = bool(action.speed or action.meet) and _sets_speed(following)
    return hands_over or paced_twice or (steers(action) and steers(following))
