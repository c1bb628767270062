"""Edits as pure functions of a scenario. History keeps the earlier values, so none needs an inverse."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon
from shapely.geometry.base import BaseGeometry

from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.areas import Corners
from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.model import Agent, Flow, Goal, GoalKind, Point, Region, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scene.geometry import polygons_of
from shred_sim.scene.model import AgentType

AnyMember = Region | Agent | Flow

FIRST_COUNT = {AgentType.VEHICLE: 3, AgentType.PEDESTRIAN: 6, AgentType.CYCLIST: 2, AgentType.OTHER: 4}
_SLIVER_M2 = 0.05
_LISTS = {Region: "regions", Agent: "agents", Flow: "flows"}  # the field of a scenario that holds each kind


def find(scenario: Scenario, name: str | None) -> AnyMember | None:
    return next((member for member in scenario.members if member.name == name), None)


def free_number(scenario: Scenario, stem: str, first: int = 1) -> int:
    return next(number for number in count(first) if not find(scenario, f"{stem} {number}"))


def free_name(scenario: Scenario, stem: str) -> str:
    return f"{stem} {free_number(scenario, stem)}"


def rounded(point: Sequence[float] | np.ndarray) -> Point:
    return round(float(point[0]), 2), round(float(point[1]), 2)


def moved_number(old: float | None, new: float) -> float:
    """An expression stays one, and has that value in the middle of the ranges."""
    return old.shifted(round(new - old, 2)) if isinstance(old, Expression) else round(float(new), 2)


def moved(old: Point | None, new: Sequence[float] | np.ndarray) -> Point:
    return rounded(new) if old is None else (moved_number(old[0], new[0]), moved_number(old[1], new[1]))


def corners_of(region: Region) -> Corners:
    return region.corners or Corners.of(region.area)


def shifted_region(region: Region, offset: Sequence[float] | np.ndarray) -> Region:
    parts = corners_of(region).parts
    corners = Corners(
        tuple(tuple(tuple(moved(p, np.add(p, rounded(offset))) for p in ring) for ring in part) for part in parts)
    )
    return replace(region, area=corners.area, corners=corners)


def put(scenario: Scenario, member: AnyMember) -> Scenario:
    """Replace the member of that name, or add it."""
    kind = _LISTS[type(member)]
    members = {old.name: old for old in getattr(scenario, kind)} | {member.name: member}
    changes: dict[str, Any] = {kind: tuple(members.values())}
    if member.name == scenario.ego and not member.can_be_ego:
        changes["ego"] = None
    return replace(scenario, **changes)


def _with_each(scenario: Scenario, change: Callable[[AnyMember], AnyMember | None]) -> Scenario:
    """Change all members at once, since they refer to each other. None drops one."""
    ego = find(scenario, scenario.ego)
    lists: dict[str, Any] = {"ego": getattr(ego and change(ego), "name", None)}
    for field in _LISTS.values():
        changed = (change(member) for member in getattr(scenario, field))
        lists[field] = tuple(member for member in changed if member is not None)
    return replace(scenario, **lists)


def _with_actions(member: AnyMember, change: Callable[[Action], Action | None]) -> AnyMember:
    if isinstance(member, Flow) or not member.actions:
        return member
    return replace(member, actions=tuple(filter(None, map(change, member.actions))))


def _forgetting(member: AnyMember, *names: str | None) -> AnyMember:
    """Without the actions that name any of those."""
    return _with_actions(member, lambda a: a if {*a.others(), *a.areas()}.isdisjoint(names) else None)


def rename(scenario: Scenario, old: str, new: str) -> Scenario:
    def changed(member: AnyMember) -> AnyMember:
        goal = replace(member.goal, region=new) if member.goal.region == old else member.goal
        member = _with_actions(member, lambda action: action.renamed(old, new))
        return replace(member, name=new if member.name == old else member.name, goal=goal)

    return _with_each(scenario, changed)


def delete(scenario: Scenario, name: str) -> Scenario:
    """Whoever had a deleted region as its goal takes map goals, and actions that name the member go with it.

    A logged agent loses its changes alone, and actions then name its track.
    """
    track = getattr(find(scenario, name), "track", None)

    def changed(member: AnyMember) -> AnyMember | None:
        if member.name == name:
            return None
        member = _with_actions(member, lambda a: a.renamed(name, track)) if track else _forgetting(member, name)
        return replace(member, goal=Goal()) if member.goal.region == name else member

    return _with_each(scenario, changed)


def remove_from_log(scenario: Scenario, agent: Agent) -> Scenario:
    return _with_each(put(scenario, replace(agent, removed=True)), lambda m: _forgetting(m, agent.name, agent.track))


def duplicate(scenario: Scenario, member: AnyMember, offset: Point) -> tuple[Scenario, str]:
    name = free_name(scenario, f"{member.name} copy")
    if isinstance(member, Region):
        return put(scenario, shifted_region(replace(member, name=name), offset)), name
    if isinstance(member, Flow):
        return put(scenario, with_origin(replace(member, name=name), np.add(member.origin, offset))), name
    assert member.position is not None
    return put(
        scenario, replace(member, name=name, position=moved(member.position, np.add(member.position, offset)))
    ), name


def stroke(points: Sequence[Point], radius_m: float) -> BaseGeometry:
    path = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
    return path.buffer(radius_m, quad_segs=4).simplify(0.04 * radius_m)


def tidy(area: BaseGeometry) -> MultiPolygon:
    """Valid, on a centimetre grid and without slivers, so that the YAML is short and reads back the same."""
    snapped = shapely.set_precision(shapely.make_valid(area, method="structure", keep_collapsed=False), 0.01)
    parts = [
        shapely.transform(part, lambda xy: np.round(xy, 2)) for part in polygons_of(snapped) if part.area > _SLIVER_M2
    ]
    return MultiPolygon([shapely.set_precision(part, 0) for part in parts])


def paint(scenario: Scenario, name: str, kind: AgentType, shape: BaseGeometry, **keys: Any) -> Scenario:
    """Add to the region of that name, or start it with those keys."""
    region = find(scenario, name)
    if isinstance(region, Region):
        return put(scenario, replace(region, area=tidy(region.area.union(tidy(shape)))))
    area = tidy(shape)
    return (
        scenario
        if area.is_empty
        else put(scenario, Region(name=name, type=kind, area=area, count=(FIRST_COUNT[kind],) * 2, **keys))
    )


def erase(scenario: Scenario, shape: BaseGeometry, only: str | None = None) -> Scenario:
    """A region that is wholly erased is deleted."""
    shape = tidy(shape)
    for name in [
        region.name for region in scenario.regions if only in (None, region.name) and region.area.intersects(shape)
    ]:
        region = find(scenario, name)
        assert isinstance(region, Region)
        area = tidy(region.area.difference(shape))
        scenario = delete(scenario, name) if area.is_empty else put(scenario, replace(region, area=area))
    return scenario


def with_origin(flow: Flow, point: Point | np.ndarray) -> Flow:
    return replace(flow, origin=moved(flow.origin, point))


def with_goal_point(member: AnyMember, point: Point, index: int | None = None) -> AnyMember:
    """Make the point the goal, or put it at an index of the goal's points, which may be one past their end."""
    points = member.goal.points
    point = moved(points[index] if index is not None and index < len(points) else None, point)
    points = (point,) if index is None else (*points[:index], point, *points[index + 1 :])
    kind = GoalKind.POINT if len(points) == 1 else GoalKind.WAYPOINTS
    return replace(member, goal=replace(member.goal, kind=kind, points=points, region=""))


def set_range(scenario: Scenario, owner: AnyMember | AgentType, name: str, values: Range | None) -> Scenario:
    """None returns the range to what it inherits."""
    ranges = dict(scenario.ranges.get(owner, {}) if isinstance(owner, AgentType) else owner.ranges)
    if values is None:
        ranges.pop(name, None)
    else:
        ranges[name] = values
    if isinstance(owner, AgentType):
        return replace(scenario, ranges={kind: r for kind, r in {**scenario.ranges, owner: ranges}.items() if r})
    return put(scenario, replace(owner, ranges=ranges))
