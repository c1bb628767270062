"""Edits of a scenario's `map_edits` and `signals`, as pure functions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely

from shred_sim.errors import InputError
from shred_sim.scenario.map_edits import EditKind, MapEdit
from shred_sim.scenario.model import Point, Scenario
from shred_sim.scenario.overlay.phase_table import PhaseTable, phase_table
from shred_sim.scenario.overlay.retiming import REACH_M, Timing, timings
from shred_sim.scenario.overlay.roads import CROSSWALK_WIDTH_M
from shred_sim.scenario.signals import SignalEdit
from shred_sim.scene.junction_lights import Turn, lights_of
from shred_sim.scene.model import AgentType, Light, Scene
from shred_studio.editor import edits


def added(scenario: Scenario, edit: MapEdit) -> Scenario:
    return replace(scenario, map_edits=(*scenario.map_edits, edit))


def put(scenario: Scenario, index: int, *instead: MapEdit) -> Scenario:
    return replace(scenario, map_edits=(*scenario.map_edits[:index], *instead, *scenario.map_edits[index + 1 :]))


def shifted(edit: MapEdit, offset: Point | np.ndarray) -> MapEdit:
    return edit.with_points([edits.moved(point, np.add(point, edits.rounded(offset))) for point in edit.points])


def with_point(edit: MapEdit, index: int, point: Point) -> MapEdit:
    """It stays as it is where it would cross itself or be too short."""
    with suppress(InputError):
        edit = edit.with_points([edits.moved(old, point) if k == index else old for k, old in enumerate(edit.points)])
    return edit


def shape_of(edit: MapEdit) -> shapely.Geometry:
    if edit.kind == EditKind.STOP_SIGN:
        return shapely.Point(edit.points[0])
    if edit.kind == EditKind.CROSSWALK:
        return shapely.LineString(edit.points).buffer(CROSSWALK_WIDTH_M / 2, cap_style="flat")
    return shapely.Polygon(edit.points)


def edit_at(scenario: Scenario, point: Point, reach_m: float) -> int | None:
    """The smallest."""
    shapes = [shape_of(edit) for edit in scenario.map_edits]
    under = [k for k, shape in enumerate(shapes) if shape.dwithin(shapely.Point(point), 0 if shape.area else reach_m)]
    return min(under, key=lambda k: shapes[k].area, default=None)


@dataclass(frozen=True)
class LightPlace:
    """Names a light in a way that outlasts edits."""

    point: Point
    users: AgentType | None = None
    turn: Turn | None = None


def with_junction(scenario: Scenario, timing: Timing, signals: Sequence[SignalEdit]) -> Scenario:
    """Those entries in place of the junction's."""
    old = [edit for edit, _ in timing.edits]
    first = scenario.signals.index(old[0]) if old else len(scenario.signals)
    later = (edit for edit in scenario.signals[first:] if edit not in old)
    return replace(scenario, signals=(*scenario.signals[:first], *signals, *later))


def with_start(scenario: Scenario, timing: Timing, place: LightPlace, start_s: float) -> Scenario:
    """The junction's programmes stay as they are written."""
    first, *others = [edit for edit, _ in timing.edits] or [SignalEdit(at=place.point, type=place.users, start_s=0)]
    others = [replace(edit, start_s=None) for edit in others if edit.programme]
    return with_junction(scenario, timing, [replace(first, start_s=start_s), *others])


@dataclass(frozen=True, eq=False)
class ShownJunction:
    timing: Timing
    table: PhaseTable
    row: int  # of the light that was clicked

    def conflicting(self, phase: int) -> set[int]:
        """The rows whose greens conflict in a phase."""
        rows, states = self.table.rows, self.table.phases[phase].states
        green = {light: k for k, row in enumerate(rows) if states[k] == Light.GREEN for light in row.lights}
        return {green[light] for pair in self.timing.conflicting if green.keys() >= set(pair) for light in pair}


@lru_cache(maxsize=1)
def shown_junction(
    plain: Scene, signals: tuple[SignalEdit, ...], place: LightPlace, by_turn: bool
) -> ShownJunction | None:
    """`plain` is the scene before any signals are edited."""
    if (found := lights_of(plain).nearest(np.array(place.point, float), place.users, REACH_M)) is None:
        return None
    junction, light = found
    light = next(iter(junction.alike(light, place.turn)), light) if place.turn else light
    timing = timings(plain, signals)[0].get(junction) or Timing(junction)
    table = phase_table(timing, timing.cycles, by_turn)
    return ShownJunction(timing, table, next(k for k, row in enumerate(table.rows) if light in row.lights))
