"""Puts vehicles and cyclists on the centre line of the lane under the pointer."""

from dataclasses import replace

import numpy as np
import shapely

from shred_sim.scenario.model import Agent, Point
from shred_sim.scenario.ranges import WHEELED
from shred_sim.scene.geometry import heading_of
from shred_sim.scene.lane_index import lane_index
from shred_sim.scene.model import AgentType, LaneKind, RoadMap
from shred_studio.editor import edits

REACH_M = 2.0  # from a centre line: about half a lane


def snapped(agent: Agent, road: RoadMap) -> Agent:
    """It turns to face along the lane. Away from every lane that it may use, it stays as it is."""
    found = lane_pose(road, agent.position, agent.type, agent.elevation_m) if agent.position else None
    if found is None:
        return agent
    follows_by_itself = agent.heading_deg is None and agent.track is None
    heading_deg = None if follows_by_itself else edits.moved_number(agent.heading_deg, found[1])
    return replace(agent, position=edits.moved(agent.position, found[0]), heading_deg=heading_deg)


def lane_pose(road: RoadMap, point: Point, kind: AgentType, elevation_m: float | None) -> tuple[Point, float] | None:
    """The nearest place on a centre line, and its heading in degrees."""
    if kind not in WHEELED:
        return None
    index, pointer = lane_index(road.lanes), shapely.Point(point)
    near = index.meeting(pointer.buffer(REACH_M), elevation_m)
    lanes = np.array([k for k in near if kind == AgentType.CYCLIST or road.lanes[k].kind != LaneKind.BIKE], int)
    if not len(lanes):
        return None
    lane = lanes[shapely.distance(index.shapes[lanes], pointer).argmin(keepdims=True)]
    along_m = shapely.line_locate_point(index.shapes[lane], pointer)
    heading_deg = np.degrees(heading_of(index.forward(lane, along_m)[0]))
    return edits.rounded(index.at(lane, along_m)[0]), round(float(heading_deg), 1)
