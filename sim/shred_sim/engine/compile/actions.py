"""A member's actions as rows of the action table. Their paths and regions go into the table of script steps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from shred_sim.engine.action_tables import ANY_CHANGE, NO_SPEED, ActionRow, Deed, When
from shred_sim.engine.compile.action_checks import check_actions, engine_side, watched_line
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.effects import ResolvedMember
from shred_sim.engine.compile.targets import GoalTable
from shred_sim.engine.scenario_tables import DRIVERS, ScriptStep
from shred_sim.engine.tables import Rows
from shred_sim.scenario.actions.motions import DEFAULT_LANE_CHANGE_S, DEFAULT_RATE_MPS2, Meeting, PathPoint
from shred_sim.scenario.actions.references import OwnedAction, actions_by, check_areas
from shred_sim.scenario.actions.triggers import Shows
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.ranges import Ranges
from shred_sim.scene.model import Light

Spans = Mapping[str, range]  # the slots that go by each name


@dataclass
class ActionTable:
    """Rows are added member by member. Whom they watch is filled in at the end, once everybody has a slot."""

    map: CompiledMap
    scenario: Scenario
    script_steps: Rows
    goals: GoalTable

    def __post_init__(self) -> None:
        self._rows, self._owned = Rows(ActionRow.zeros(0)), list[OwnedAction]()

    def add(self, resolved: ResolvedMember, poses: np.ndarray) -> int:
        """Returns the first row. `poses` are those at which the member may start."""
        owned = actions_by(self.scenario, resolved.member)
        check_areas(owned)
        check_actions(self.map, owned, resolved, poses)
        rows = ActionRow.zeros(len(owned))
        for row, each, stage in zip(rows, owned, resolved.stages[1:], strict=True):
            self._put_trigger(row["when"], each, poses)
            self._put_deed(row, each, resolved)
            row["driver"] = DRIVERS[stage]
        self._owned += owned
        return self._rows.add(rows)

    def finish(self, spans: Spans) -> tuple[np.ndarray, list[int]]:
        """The table, and the slots that it watches."""
        rows, watched = self._rows.joined(), list[int]()
        for row, owned in zip(rows, self._owned, strict=True):
            action = owned.action
            if action.when and action.when.other is not None:
                slots = spans.get(action.when.other, range(0))
                row["when"]["first_watched"], row["when"]["watched_count"] = slots.start, len(slots)
            if action.meet:
                row["meeting"]["other"] = next(iter(spans.get(str(action.meet.other), ())), -1)
            watched += [slot for name in action.others() for slot in spans.get(name, ())]
        return rows, watched

    def _put_trigger(self, row: np.void, owned: OwnedAction, poses: np.ndarray) -> None:
        when = owned.action.when
        if when is None:
            return
        row["kind"], row["first_watched"], row["watched_count"] = When[when.kind.upper()], -1, 1
        if when.enters is not None:
            area = next(region.area for region in self.scenario.regions if region.name == when.enters)
            outline = _outline(self.map, area)
            row["first_corner"], row["corner_count"] = self.script_steps.add(outline), len(outline)
        elif when.light is not None:
            row["light"] = ANY_CHANGE if when.light == Shows.CHANGES else Light[when.light.name]
            row["line"], row["own_light"] = watched_line(self.map, owned, poses), when.at is None
        else:
            row["value"] = getattr(when, when.kind)

    def _put_deed(self, row: np.void, owned: OwnedAction, resolved: ResolvedMember) -> None:
        action = owned.action
        row["deed"] = Deed[action.kind.upper()]
        if action.speed:
            row["speed"], row["seconds"] = action.speed.to_mps, action.speed.seconds or 0.0
            row["rate"] = action.speed.rate_mps2 or DEFAULT_RATE_MPS2
        elif change := action.lane_change:
            row["side"], row["rate"] = engine_side(self.map, change.side), change.sideways_mps or 0.0
            row["seconds"] = change.seconds or (0.0 if change.sideways_mps else DEFAULT_LANE_CHANGE_S)
        elif action.path:
            points = _path(self.map, action.path)
            row["first_point"], row["point_count"] = self.script_steps.add(points), len(points)
            row["sets_speed"] = (points["speed"] != NO_SPEED).any()
        elif action.meet:
            row["speed"], row["rate"] = action.meet.speed_mps or 0.0, action.meet.rate_mps2 or DEFAULT_RATE_MPS2
            _put_meeting(row["meeting"], self.map, action.meet)
        elif action.goal:
            row["goal_mode"], row["first_target"], row["target_count"] = self.goals.add(action.goal, resolved)
        elif action.ranges:
            _put_ranges(row, action.ranges)


def _put_meeting(row: np.void, compiled_map: CompiledMap, meeting: Meeting) -> None:
    row["xy"], row["other_xy"] = compiled_map.frame.into(np.array([meeting.point, meeting.other_point or (0, 0)]))
    row["has_other_xy"], row["steady_m"] = meeting.other_point is not None, meeting.steady_m or 0.0
    if meeting.impact_percent is not None:
        row["has_impact"], row["impact"] = True, meeting.impact_percent / 100 - 0.5


def _put_ranges(row: np.void, ranges: Ranges) -> None:
    row["low"] = 1.0
    for name, values in ranges.items():
        row["low"][name], row["high"][name] = values.low, values.high


def _path(compiled_map: CompiledMap, path: tuple[PathPoint, ...]) -> np.ndarray:
    points = ScriptStep.zeros(len(path))
    points["xy"] = compiled_map.frame.into(np.array([point[:2] for point in path], float))
    points["speed"] = [point[2] if len(point) > 2 else NO_SPEED for point in path]
    points["at_m"][1:] = np.linalg.norm(np.diff(points["xy"], axis=0), axis=1).cumsum()
    return points


def _outline(compiled_map: CompiledMap, area: shapely.MultiPolygon) -> np.ndarray:
    """All its rings as one line. It runs along each link between them twice, so those cancel out."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(area))]
    corners = np.concatenate([part for ring in rings for part in (ring, rings[0][:1])] or [np.zeros((0, 2))])
    outline = ScriptStep.zeros(len(corners))
    outline["xy"] = compiled_map.frame.into(corners)
    return outline
