"""What a search may change about the other road users: their styles, and their starts."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from shred_sim.events import CONTACTS
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Agent, Controller, Member, Scenario
from shred_sim.scenario.styles import Style, style_ranges
from shred_sim.scenario.variation import expressions_in
from shred_sim.scene.geometry import direction, dot, heading_of, wrap
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.model import ROAD_USERS, AgentType, RoadMap

MOST_AGENTS = 8  # the nearest to the ego
SHIFT_M = {AgentType.VEHICLE: 10.0, AgentType.CYCLIST: 5.0, AgentType.PEDESTRIAN: 2.0}  # forwards or backwards
SPEED_CHANGE = 0.2  # up or down, as a share
_OFF_LANE_SHIFT_M, _LANE_REACH_M, _ALONG_LANE_COS = 2.0, 2.0, 0.8
_SPARE_M = 1.0
_STYLED = (Controller.POLICY, Controller.IDM)
_MOVED = (*_STYLED, Controller.SCRIPT, Controller.CONSTANT_VELOCITY)
_STYLES = tuple(Style)  # from cautious to reckless
_MOST_SPEED_MPS = 60.0


@dataclass(frozen=True, eq=False)
class Other:
    """A placed or logged agent as it starts in the scenario's first rollout."""

    agent: Agent
    xy: np.ndarray
    heading: float
    speed_mps: float
    starts_clear: bool  # of others and of the road's edges
    room_m: tuple[float, float]  # by which it may be shifted backwards and forwards


def log_time_varies(scenario: Scenario) -> bool:
    """Then the log's agents, and their places, differ from rollout to rollout."""
    ranges = (scenario.parameters[name] for each in expressions_in(scenario.log_time_s) for name in each.names)
    return any(ends.low < ends.high for ends in ranges)


def nearest_others(scenario: Scenario, start: Rollouts, ego: int) -> list[Other]:
    """Road users who go somewhere. `start` has the scenario's first rollout, and `ego` is a row of it."""
    authored, found = {agent.name: agent for agent in scenario.agents}, []
    edits = {agent.track: agent for agent in scenario.track_edits}
    xy, leaves_log = start.position[0, :, 0, :2], log_time_varies(scenario)
    for row in np.argsort(np.linalg.norm(xy - xy[ego], axis=1), kind="stable").tolist():
        kind, name = AgentType(start.type[row]), start.source_id[row]
        agent = authored.get(start.group[row])
        if start.track[row] >= 0:
            edit = edits.get(name) or Agent(name=f"track {name}", track=name)
            agent = None if leaves_log else replace(edit, type=kind)
        moves = start.has_goal[0, row] or start.speed[0, row, 0] > 0 or (agent and agent.actions)
        if agent and agent.controller in _MOVED and moves and kind in ROAD_USERS and not start.ego[row] and row != ego:
            clear = not (start.bad_start[0, row] | start.events[0, row, 0]) & CONTACTS
            heading, speed_mps = float(start.heading[0, row, 0]), float(start.speed[0, row, 0])
            found.append(Other(agent, xy[row], heading, speed_mps, clear, _room(start, row)))
        if len(found) == MOST_AGENTS:
            break
    return found


def _room(start: Rollouts, row: int) -> tuple[float, float]:
    """Under half of the way to whoever is behind and ahead, since they may be shifted too."""
    headings, lengths, widths = start.heading[0, :, 0], start.length[0], start.width[0]
    offsets = start.position[0, :, 0, :2] - start.position[0, row, 0, :2]
    along, aside = dot(offsets, direction(headings[row])), dot(offsets, direction(headings[row] + np.pi / 2))
    cos, sin = np.abs(np.cos(headings - headings[row])), np.abs(np.sin(headings - headings[row]))
    in_line = start.valid[0, :, 0] & (np.abs(aside) < (widths[row] + widths * cos + lengths * sin + _SPARE_M) / 2)
    gaps_m = np.abs(along) - (lengths[row] + lengths * cos + widths * sin) / 2
    most_m = SHIFT_M[AgentType(start.type[row])]
    behind, ahead = (((gaps_m[in_line & side] - _SPARE_M) / 2).min(initial=most_m) for side in (along < 0, along > 0))
    return max(float(behind), 0.0), max(float(ahead), 0.0)


def styled_members(scenario: Scenario, others: list[Other], ego_group: str) -> list[Member]:
    crowds = [region for region in scenario.regions if region.count[1] and region.name != ego_group]
    members = [*(other.agent for other in others), *crowds, *scenario.flows]
    return [member for member in members if member.controller in _STYLED and member.type in ROAD_USERS]


def style_at(share: float) -> Style:
    return _STYLES[min(int(share * len(_STYLES)), len(_STYLES) - 1)]


def with_type_style(scenario: Scenario, kind: AgentType, style: Style) -> Scenario:
    """For traffic that is spawned over the whole map. The ranges that the scenario gives the type stay."""
    ranges = {**style_ranges(style, kind), **scenario.ranges.get(kind, {})}
    return replace(scenario, ranges={**scenario.ranges, kind: ranges}) if ranges else scenario


def moved(agent: Agent, other: Other, road: RoadMap, shift: float, pace: float) -> Agent:
    """`shift` and `pace` run from -1 to 1. On a lane it follows the lane, as far as that goes, and keeps its offset."""
    xy = other.xy if agent.position is None else np.array(agent.position)
    heading = other.heading if agent.heading_deg is None else np.radians(agent.heading_deg)
    lane = None if agent.type == AgentType.PEDESTRIAN else _lane_under(road, xy, heading, agent.elevation_m)
    room_m = other.room_m[shift > 0]
    if lane is None:
        xy = xy + shift * min(room_m, _OFF_LANE_SHIFT_M) * direction(heading)
    else:
        index = lane_index(road.lanes)
        along_m = shapely.line_locate_point(index.shapes[lane], shapely.Point(xy))
        ends_m = np.clip([along_m, along_m + shift * room_m], 0, index.lengths_m[lane])
        places, headings = index.at(np.array(lane), ends_m), heading_of(index.forward(np.array(lane), ends_m))
        xy, heading = xy + places[1, :2] - places[0, :2], heading + headings[1] - headings[0]
    speed_mps = (other.speed_mps if agent.speed_mps is None else agent.speed_mps) * (1 + SPEED_CHANGE * pace)
    return replace(
        agent,
        position=tuple(xy.round(2).tolist()),
        heading_deg=round(float(np.degrees(wrap(np.array(heading)))), 1),
        speed_mps=min(round(speed_mps, 2), _MOST_SPEED_MPS) if speed_mps > 0 else agent.speed_mps,
    )


def _lane_under(road: RoadMap, xy: np.ndarray, heading: float, elevation_m: float | None) -> int | None:
    index, point = lane_index(road.lanes), shapely.Point(xy)
    lanes = index.meeting(point.buffer(_LANE_REACH_M), elevation_m)
    if len(lanes):
        forward = index.forward(lanes, shapely.line_locate_point(index.shapes[lanes], point))
        lanes = lanes[dot(forward, direction(heading)) > _ALONG_LANE_COS]
    return int(lanes[shapely.distance(index.shapes[lanes], point).argmin()]) if len(lanes) else None
