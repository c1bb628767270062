"""Which of a scenario's settings cannot act, and why. Whatever is not named here does take effect."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.observations.layout import observed_parameters
from shred_sim.engine.settings import SimSettings
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent, Controller, Flow, GoalKind, Member, Region, Scenario
from shred_sim.scenario.parameters import PARAMETERS, SPEED_CAP_MPS, Ranges, layered
from shred_sim.scenario.ranges import WHEELED
from shred_sim.scenario.styles import Style, style_ranges
from shred_sim.scene.model import AgentType

FOLLOW_ROUTES = (Controller.POLICY, Controller.IDM, Controller.EXTERNAL, Controller.MODEL)
_DRIVEN_BY = {
    Controller.POLICY: "the policy",
    Controller.IDM: "idm",
    Controller.EXTERNAL: "a planner",
    Controller.MODEL: "a traffic model",
    Controller.CONSTANT_VELOCITY: "constant-velocity",
}
_NEED_A_GOAL = ("speed_limit_mps", "speed_factor", "goal_distance_m", "centre_bias_m")
_NEED_MAP_GOALS = ("parking_chance", "driveway_chance", "pause_chance")
_BAYS, _DRIVEWAYS, _LINES = "parking bays", "driveways", "lights or stop signs"
_OCCASIONS = {
    "parking_chance": _BAYS,
    "driveway_chance": _DRIVEWAYS,
    "rule_breaking": _LINES,
    "rolling_stop_mps": _LINES,
    "turn_on_red_chance": _LINES,
}


@dataclass(frozen=True)
class ResolvedMember:
    """A member as it is really played."""

    member: Member
    controller: Controller
    fixed: Ranges  # what outranks its type's ranges, such as a logged size
    ranges: Ranges  # all of them, resolved
    later: tuple[Controller, ...] = ()  # after each of its actions

    @property
    def stages(self) -> tuple[Controller, ...]:
        return (self.controller, *self.later)

    def phases(self) -> list["ResolvedMember"]:
        """Itself with each controller and goal that it comes to have."""
        found, member = [self], self.member
        for action, controller in zip(getattr(member, "actions", ()), self.later, strict=True):
            member = replace(member, goal=action.goal) if action.goal else member
            if action.goal or controller != found[-1].controller:
                found.append(replace(self, member=member, controller=controller))
        return found


@dataclass(frozen=True)
class Circumstances:
    settings: SimSettings
    training: bool = False
    fastest_lane_mps: float = np.inf
    missing: tuple[str, ...] = ()  # the occasions that the map does not offer

    @classmethod
    def on(cls, compiled_map: CompiledMap, settings: SimSettings, training: bool) -> Self:
        nodes = compiled_map.nodes
        offered = {_BAYS: flagged(nodes, NodeFlag.BAY), _DRIVEWAYS: nodes["driveway_m"], _LINES: nodes["control"] >= 0}
        missing = tuple(occasion for occasion, where in offered.items() if not where.any())
        return cls(settings, training, float(nodes["limit_mps"][~compiled_map.walking].max()), missing)


def parks(resolved: ResolvedMember, settings: SimSettings) -> bool:
    """Whether it heeds a goal's heading."""
    return resolved.member.type == AgentType.VEHICLE and Controller.POLICY in resolved.stages and settings.manoeuvres


def follows_route(resolved: ResolvedMember) -> bool:
    """At some time. A script on a lane takes its turns from one."""
    on_lanes = Controller.SCRIPT in resolved.stages and resolved.member.type in WHEELED
    return on_lanes or any(controller in FOLLOW_ROUTES for controller in resolved.stages)


def asks_start_speed(scenario: Scenario, member: Member, controller: Controller) -> bool:
    """Whether an authored `start_speed_mps` decides. A logged speed gives way to the agent's own range alone."""
    if controller == Controller.LOG or member.controller == Controller.STILL:
        return False
    if isinstance(member, Agent) and (member.speed_mps is not None or member.track is not None):
        return member.speed_mps is None and "start_speed_mps" in member.ranges
    return "start_speed_mps" in {**scenario.ranges.get(member.type, {}), **member.ranges}


def idle_settings(scenario: Scenario, played: Sequence[ResolvedMember], given: Circumstances) -> list[Remark]:
    """A type's range is idle if it is so for everyone of that type."""
    playing = {resolved.member.name: resolved for resolved in played}
    remarks = []
    for member in scenario.members:
        resolved = playing.get(member.name)
        reasons = _idle_keys(scenario, resolved, given) if resolved else _unplayed_keys(member)
        remarks += [Remark(member.name, name, _text(name, why)) for name, why in reasons if why]
    for kind, ranges in scenario.ranges.items():
        for name in ranges:
            whys = [
                _why_not_inherited(name, scenario, resolved, given)
                for resolved in played
                if resolved.member.type == kind
            ]
            if all(whys):
                why = Counter(whys).most_common(1)[0][0] if whys else f"there is no {kind.label}"
                remarks.append(Remark(kind, name, _text(name, why)))
    return remarks


def _text(name: str, why: str) -> str:
    return f"{name} has no effect {why}" if why.startswith("above") else f"{name} has no effect: {why}"


def _unplayed_keys(member: Member) -> Iterator[tuple[str, str]]:
    """A removed agent keeps its settings for when it is restored, which needs no remark."""
    if isinstance(member, Region | Flow):
        why = "the region's count is 0" if isinstance(member, Region) else "nobody flows in"
        yield from ((name, why) for name in (*member.ranges, *["goal"] * member.goal.is_authored))


def _idle_keys(scenario: Scenario, resolved: ResolvedMember, given: Circumstances) -> Iterator[tuple[str, str]]:
    member, controller = resolved.member, resolved.controller
    if member.controller == Controller.IDM and member.type == AgentType.OTHER:
        yield "controller", "idm drives vehicles, pedestrians and cyclists, and an obstacle stands still"
    if member.goal.is_authored and not follows_route(resolved):
        yield "goal", f"its controller, {controller}, follows no route"
    if isinstance(member, Agent) and member.speed_mps and controller in (Controller.STILL, Controller.LOG):
        yield "speed_mps", f"its controller, {controller}, decides its speed"
    if member.goal.heading_deg is not None and controller in FOLLOW_ROUTES and not parks(resolved, given.settings):
        yield "heading_deg", "only a vehicle parks, driven by a policy that was trained with manoeuvres"
    if member.style != Style.NORMAL:
        whys = [_why_idle(name, scenario, resolved, given) for name in style_ranges(member.style, member.type)]
        yield "style", (whys or ["an obstacle has none"])[0] * all(whys)
    for name in member.ranges:
        yield name, _why_idle(name, scenario, resolved, given)


def _why_not_inherited(name: str, scenario: Scenario, resolved: ResolvedMember, given: Circumstances) -> str:
    member = resolved.member
    if name in layered(member.ranges) or name in layered(member.implied_ranges):
        return f"'{member.name}' has its own"
    if name in layered(resolved.fixed):
        return "placed and logged agents take it from their own ranges alone"
    return _why_idle(name, scenario, resolved, given)


def _why_idle(name: str, scenario: Scenario, resolved: ResolvedMember, given: Circumstances) -> str:
    """Empty if the range acts at some time."""
    whys = [_why_idle_in(name, scenario, phase, given) for phase in resolved.phases()]
    return whys[0] if name == "start_speed_mps" or all(whys) else ""


def _why_idle_in(name: str, scenario: Scenario, resolved: ResolvedMember, given: Circumstances) -> str:
    parameter, member, controller = PARAMETERS[name], resolved.member, resolved.controller
    if member.type not in parameter.types:
        return f"it is for {' and '.join(f'{kind.label}s' for kind in parameter.types)} only"
    if parameter.group == "size":
        return _why_size_is_idle(name, resolved.ranges)
    if name == "start_speed_mps":
        if controller in (Controller.STILL, Controller.LOG):
            return f"its controller, {controller}, decides its speed"
        return "" if asks_start_speed(scenario, member, controller) else "speed_mps, or the log, gives its start speed"
    if controller not in parameter.controllers:
        drivers = " or ".join(_DRIVEN_BY[Controller(each)] for each in parameter.controllers)
        return "" if _bounds_start_speed(name, scenario, resolved) else f"it acts only on agents driven by {drivers}"
    if parameter.needs and not getattr(given.settings, parameter.needs):
        return f"this policy was trained without {parameter.needs}"
    if name == "company_chance" and isinstance(member, Agent | Region | Flow):
        return "only the pedestrians of the map's traffic pair up"
    asked = resolved.ranges[name].high > 0  # to rule out what cannot happen anyway needs no remark
    if (
        asked
        and name in ("goal_distance_m", *_NEED_MAP_GOALS)
        and (member.goal.stop or member.goal.kind == GoalKind.NONE)
    ):
        return "it takes no map goals"
    if asked and _OCCASIONS.get(name) in given.missing:
        return f"the map has no {_OCCASIONS[name]}"
    routeless = member.goal.kind == GoalKind.NONE and controller != Controller.EXTERNAL
    if routeless and (name in _NEED_A_GOAL or controller == Controller.IDM):
        return "its goal is none"
    if controller == Controller.POLICY and not given.training and _is_unobserved(name, member.type, given.settings):
        return "this policy does not observe it, so it acts in training only"
    return _why_out_of_reach(resolved, given) if name == "speed_limit_mps" else ""


def _why_size_is_idle(name: str, ranges: Ranges) -> str:
    truck_share = ranges["truck_share"]
    if name == "truck_share" and all(ranges[f"truck_{side}"] == ranges[side] for side in ("length_m", "width_m")):
        return "the truck size is the same as its usual one"
    if name in ("truck_length_m", "truck_width_m") and truck_share.high == 0:
        return "truck_share is 0"
    return "truck_share is 1" if name in ("length_m", "width_m") and truck_share.low == 1 else ""


def _bounds_start_speed(name: str, scenario: Scenario, resolved: ResolvedMember) -> bool:
    """Whoever drives it, a spawned agent starts no faster than it wants to go, unless its start speed is authored."""
    spawned = not isinstance(resolved.member, Agent) and resolved.controller != Controller.STILL
    drawn = resolved.ranges["start_speed_mps"].high > 0 and not asks_start_speed(
        scenario, resolved.member, resolved.controller
    )
    return name in ("speed_limit_mps", "top_speed") and spawned and drawn


def _is_unobserved(name: str, kind: AgentType, settings: SimSettings) -> bool:
    """Rewards and wanted speeds move a trained policy only through what it observes."""
    only_if_seen = PARAMETERS[name].group == "rewards" or name in ("speed_limit_mps", "speed_factor")
    return only_if_seen and name not in observed_parameters(settings, kind)


def _why_out_of_reach(resolved: ResolvedMember, given: Circumstances) -> str:
    ceilings = {"top_speed caps its speed": SPEED_CAP_MPS[resolved.member.type] * resolved.ranges["top_speed"].high}
    if resolved.member.type == AgentType.VEHICLE:
        by_lane = given.fastest_lane_mps * resolved.ranges["speed_factor"].high
        ceilings["it wants no more than speed_factor times its lane's limit"] = by_lane
    cause = min(ceilings, key=ceilings.__getitem__)
    return (
        f"above {ceilings[cause]:.3g} m/s: {cause}" if resolved.ranges["speed_limit_mps"].high > ceilings[cause] else ""
    )
