"""What the pointer does on the map. A gesture drafts a scenario as it goes and commits once, when it ends."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import shapely

from shred_sim.scenario.model import Agent, Controller, Point, Region, Scenario
from shred_sim.scene.geometry import cross, direction, dot
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session

GRAB_PX, DRAG_PX, HANDLE_PX = 10.0, 4.0, 26.0


class Tool(StrEnum):
    SELECT = "Select"
    BRUSH = "Brush"
    ERASER = "Eraser"
    POLYGON = "Polygon"
    AGENT = "Agent"
    GOAL = "Goal"


@dataclass
class _Gesture:
    label: str
    edit: Callable[[list[Point]], Scenario]  # of the points that the pointer has passed
    points: list[Point]


class Tools:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool, self.type, self.radius_m = Tool.SELECT, AgentType.VEHICLE, 3.0
        self.corners: list[Point] = []  # of the polygon being drawn
        self._cutting = False
        self._gesture: _Gesture | None = None

    def choose(self, tool: Tool) -> None:
        self.cancel()
        self.tool = tool

    def cancel(self) -> None:
        self.corners, self._gesture, self.session.draft = [], None, None

    def press(self, point: Point, shift: bool = False) -> bool:
        """Whether the tool takes the drag that may follow; if not, it pans the view."""
        s, base = self.session, self.session.document.scenario
        if self.tool == Tool.POLYGON:
            self._add_corner(point, shift)
            return True
        if self.tool == Tool.SELECT:
            self._grab(point)
            return self._gesture is not None
        if self.tool == Tool.BRUSH:
            name = self._region_to_paint()
            self._begin(
                "Paint region",
                lambda path: edits.paint(base, name, self.type, edits.stroke(path, self.radius_m)),
                point,
            )
        elif self.tool == Tool.ERASER:
            only = self._selected_region()
            self._begin("Erase", lambda path: edits.erase(base, edits.stroke(path, self.radius_m), only), point)
        elif self.tool == Tool.AGENT:
            still = self.type == AgentType.OTHER
            s.selected, s.isolated = edits.free_name(base, "obstacle" if still else self.type.label), None
            agent = Agent(
                name=s.selected,
                type=self.type,
                position=edits.rounded(point),
                controller=Controller.STILL if still else Controller.POLICY,
            )
            self._begin("Place agent", lambda path: edits.put(base, self._turned(agent, point, path[-1])), point)
        elif member := s.member():
            index = len(member.goal.points) if shift else None
            self._begin("Set goal", lambda path: edits.put(base, edits.with_goal_point(member, path[-1], index)), point)
        else:
            s.error = "Select a region or an agent first; then click where it should go."
        self._draft()
        return True

    def drag(self, point: Point) -> None:
        gesture = self._gesture
        if gesture and self._pixels(point, gesture.points[-1]) >= (1.0 if self.session.draft else DRAG_PX):
            gesture.points.append(point)
            self._draft()

    def release(self) -> None:
        s = self.session
        if self._gesture and s.draft:
            s.commit(self._gesture.label, s.draft)
        self._gesture = s.draft = None

    def close_polygon(self) -> None:
        s, corners, self.corners = self.session, self.corners, []
        if len(corners) > 2 and self._cutting:
            s.commit("Cut polygon", edits.erase(s.scenario, shapely.Polygon(corners), self._selected_region()))
        elif len(corners) > 2:
            s.commit(
                "Draw polygon", edits.paint(s.scenario, self._region_to_paint(), self.type, shapely.Polygon(corners))
            )

    def turning_handle(self) -> np.ndarray | None:
        """The knob ahead of the selected agent that turns it."""
        agent = self.session.member()
        if not isinstance(agent, Agent) or agent.removed or self.tool != Tool.SELECT:
            return None
        position, heading_deg = self.session.pose(agent)
        reach = (2.5 if agent.type == AgentType.VEHICLE else 0.5) + HANDLE_PX / self.session.view.scale
        return np.asarray(position + reach * direction(np.radians(heading_deg)))

    def _begin(self, label: str, edit: Callable[[list[Point]], Scenario], point: Point) -> None:
        self._gesture = _Gesture(label, edit, [point])

    def _draft(self) -> None:
        if self._gesture:
            self.session.draft = self._gesture.edit(self._gesture.points)
            self.session.time_s, self.session.playing, self.session.framed = 0.0, False, True

    def _pixels(self, a: Point | np.ndarray, b: Point | np.ndarray) -> float:
        return float(np.linalg.norm(np.subtract(a, b))) * self.session.view.scale

    def _turned(self, agent: Agent, centre: Point | np.ndarray, towards: Point) -> Agent:
        dx, dy = np.subtract(towards, centre)
        return (
            replace(agent, heading_deg=round(float(np.degrees(np.arctan2(dy, dx))), 1))
            if self._pixels(centre, towards) > GRAB_PX
            else agent
        )

    def _selected_region(self) -> str | None:
        return self.session.selected if isinstance(self.session.member(), Region) else None

    def _region_to_paint(self) -> str:
        """The selected region if it has the brush's type, and otherwise a new one."""
        s, member = self.session, self.session.member()
        if not (isinstance(member, Region) and member.type == self.type):
            s.selected = edits.free_name(
                s.scenario, "obstacles" if self.type == AgentType.OTHER else f"{self.type.label}s"
            )
        s.isolated = None
        return str(s.selected)

    def _add_corner(self, point: Point, shift: bool) -> None:
        self._cutting = self._cutting if self.corners else shift
        if self.corners and min(self._pixels(point, self.corners[end]) for end in (0, -1)) < GRAB_PX:
            if len(self.corners) > 2:
                self.close_polygon()
        else:
            self.corners.append(point)

    def _grab(self, point: Point) -> None:
        s, base = self.session, self.session.document.scenario
        selected, handle = s.member(), self.turning_handle()
        if isinstance(selected, Agent) and handle is not None and self._pixels(point, handle) < GRAB_PX:
            centre = s.pose(selected)[0]
            return self._begin(
                "Turn agent", lambda path: edits.put(base, self._turned(selected, centre, path[-1])), point
            )
        goals = [
            (m, k) for m in base.members for k, goal in enumerate(m.goal.points) if self._pixels(point, goal) < GRAB_PX
        ]
        if goals:
            owner, index = next((pair for pair in goals if pair[0].name == s.selected), goals[-1])
            s.selected, s.isolated = owner.name, None
            return self._begin(
                "Move goal", lambda path: edits.put(base, edits.with_goal_point(owner, path[-1], index)), point
            )
        k = self._agent_at(point)
        agent = s.member(s.rollouts.group[k]) if s.rollouts and k is not None else None
        if isinstance(agent, Agent) and s.step == 0:
            self.click(point)
            offset = s.pose(agent)[0] - point
            self._begin(
                "Move agent",
                lambda path: edits.put(base, replace(agent, position=edits.rounded(offset + path[-1]))),
                point,
            )

    def click(self, point: Point) -> None:
        """Select what is under the pointer."""
        s, k = self.session, self._agent_at(point)
        if s.rollouts and k is not None:
            s.selected, s.isolated = s.rollouts.group[k], s.rollouts.source_id[k]
        else:
            under = [region for region in s.scenario.regions if region.area.intersects(shapely.Point(point))]
            s.selected, s.isolated = min(under, key=lambda region: region.area.area).name if under else None, None

    def _agent_at(self, point: Point) -> int | None:
        s, r = self.session, self.session.rollouts
        if r is None or not len(r.type):
            return None
        lead = s.picture().rollout or 0
        offset, forward = point - r.position[lead, :, s.step, :2], direction(r.heading[lead, :, s.step])
        outside = np.maximum(
            np.abs(dot(forward, offset)) - r.length[lead] / 2, np.abs(cross(forward, offset)) - r.width[lead] / 2
        )
        visible = r.valid[lead, :, s.step] & [AgentType(kind).label not in s.hidden for kind in r.type]
        outside = np.where(visible, outside, np.inf)
        return int(outside.argmin()) if outside.min() * s.view.scale < DRAG_PX else None
