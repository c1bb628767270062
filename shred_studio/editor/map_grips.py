"""What the Select tool does with map edits and lights."""

import numpy as np

from shred_sim.scenario.model import Point, Scenario
from shred_sim.scenario.overlay import before_signals
from shred_sim.scene.geometry import rings_of
from shred_sim.scene.junction_lights import WalkLight, lights_of
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits, map_edits
from shred_studio.editor.map_edits import LightPlace
from shred_studio.editor.tool import GRAB_PX, Circle, Gesture, Label, Line, Mark, Tool

_CORNER_PX, _SIGN_PX = 4.0, 9.0
_LIGHT_REACH_M = 1.6  # a light's bar lies across its lane
_NUMBER_BACK_M, _NUMBER_APART_PX = 3.0, 22.0


def grab_map_edit(tool: Tool, point: Point) -> Gesture | None:
    """The selected one, by a corner or as a whole. A drag on any other pans, as it does on the ground."""
    index, scenario = tool.session.selection.map_edit, tool.scenario
    if index is None:
        return None
    edit = scenario.map_edits[index]
    corner = next((k for k, own in enumerate(edit.points) if tool.near(point, own)), None)
    if corner is None and map_edits.edit_at(scenario, point, 0.0) != index:
        return None

    def moved(path: list[Point]) -> Scenario:
        if corner is None:
            return map_edits.put(scenario, index, map_edits.shifted(edit, np.subtract(path[-1], point)))
        return map_edits.put(scenario, index, map_edits.with_point(edit, corner, path[-1]))

    return Gesture(f"Move {edit.kind}" if corner is None or edit.stop_sign else "Move corner", moved, needs_drag=True)


def select_light(tool: Tool, point: Point, reach_m: float = _LIGHT_REACH_M) -> bool:
    s = tool.session
    reach_m = max(GRAB_PX / s.camera.view.scale, reach_m)
    found = lights_of(before_signals(s.editing.document.scene, tool.scenario)).nearest(np.array(point), None, reach_m)
    if found:
        light = found[0].lights[found[1]]
        users = AgentType.PEDESTRIAN if isinstance(light, WalkLight) else None
        s.selection.select_light(LightPlace(edits.rounded(light.point), users))
    return found is not None


def select_map_edit(tool: Tool, point: Point, smaller_than_m2: float) -> bool:
    index = map_edits.edit_at(tool.scenario, point, GRAB_PX / tool.session.camera.view.scale)
    if index is None or map_edits.shape_of(tool.scenario.map_edits[index]).area >= smaller_than_m2:
        return False
    tool.session.selection.select_map_edit(index)
    return True


def map_marks(tool: Tool) -> list[Mark]:
    """The selected edit's outline and corners, or the numbers of the selected junction's lights."""
    s, marks = tool.session, list[Mark]()
    if (index := s.selection.map_edit) is not None:
        edit, scale = s.editing.scenario.map_edits[index], s.preferences.scale
        if edit.stop_sign:
            return [Circle(edit.stop_sign, _SIGN_PX * scale)]
        marks.append(Line([(x, y) for x, y in rings_of(map_edits.shape_of(edit))[0]]))
        marks += [Circle(point, _CORNER_PX * scale, filled=True) for point in edit.points]
    elif shown := s.selection.junction():
        junction, rows = shown.timing.junction, shown.table.rows
        for number, row in enumerate(rows):
            point = np.mean([junction.lights[k].point for k in row.lights], axis=0)
            if not row.for_walkers:
                earlier = sum(
                    junction.alike(other.lights[0]) == junction.alike(row.lights[0]) for other in rows[:number]
                )
                back_m = _NUMBER_BACK_M + (0.5 + earlier) * _NUMBER_APART_PX / s.camera.view.scale
                point -= back_m * junction.lanes[row.lights[0]].forward
            marks.append(Label((point[0], point[1]), str(number + 1), chosen=number == shown.row))
    return marks
