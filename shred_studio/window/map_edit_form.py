"""The Edit tab for a map edit, and the rows of the map's edits in the list at the left."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.map_edits import SPEED_LIMITS_MPS, EditKind, MapEdit, place_label
from shred_sim.scenario.overlay import before_signals
from shred_sim.scenario.overlay.retiming import timings
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.lane_index import lane_index
from shred_studio.editor import map_edits
from shred_studio.editor.map_edits import LightPlace
from shred_studio.editor.session import Session
from shred_studio.editor.wording import kmh_text
from shred_studio.window.list_rows import ListRows
from shred_studio.window.playing import build_title
from shred_studio.window.widgets import XY_FORMS, Section, Widgets

_MOST_CORNER_ROWS = 8
_ICONS = {
    EditKind.CLOSURE: "barrier-block",
    EditKind.SPEED_ZONE: "gauge",
    EditKind.CROSSWALK: "tallymark-4",
    EditKind.STOP_SIGN: "octagon-minus",
}
_ABOUT = {
    EditKind.CLOSURE: "It closes the lanes whose centre lines it covers. Footways stay open.",
    EditKind.SPEED_ZONE: "Vehicles take it for their lane's limit, which speed_factor scales.",
    EditKind.CROSSWALK: "Pedestrians have priority on it. At a junction with lights it gets one too.",
    EditKind.STOP_SIGN: "It is for the nearest lane and those beside it that run the same way.",
}


def build_map_edit(session: Session, ui: Widgets, index: int) -> None:
    document = session.editing.document
    edit = document.scenario.map_edits[index]

    def store(label: str, changed: Callable[[MapEdit], MapEdit]) -> None:
        scenario = document.scenario
        session.editing.commit(label, map_edits.put(scenario, index, changed(scenario.map_edits[index])), label)

    def set_limit(mps: float) -> None:
        limit = mps if isinstance(mps, Expression) else round(float(np.clip(mps, *SPEED_LIMITS_MPS)), 2)
        store("Change limit", lambda old: replace(old, speed_limit_mps=limit))

    def set_point(number: int, *xy: Any) -> None:
        store("Move corner", lambda old: old.with_points([*old.points[:number], xy, *old.points[number + 1 :]]))

    build_title(session, ui, edit.kind.capitalize())
    for k, text in enumerate(_remarks(session, [edit.label])):
        ui.name(f"edit warning {k}", ui.text(f"• {text}", "warning"))
    if edit.speed_limit_mps is not None:
        ui.numbers("Speed limit", (edit.speed_limit_mps,), set_limit, "", "%.1f m/s", 0.05)
    names = {EditKind.STOP_SIGN: ["Place"], EditKind.CROSSWALK: ["From", "To"]}.get(edit.kind)
    for number, point in enumerate(edit.points if len(edit.points) <= _MOST_CORNER_ROWS else ()):
        name = names[number] if names else f"Corner {number + 1}"
        ui.numbers(name, point, partial(set_point, number), "In metres.", XY_FORMS)
    lanes, around = lane_index(document.scene.map.lanes), map_edits.shape_of(edit).buffer(2 * LEVEL_M)
    heights = lanes.heights_at(lanes.meeting(around, None), around)
    if edit.elevation_m is not None or (len(heights) and np.ptp(heights) > LEVEL_M):
        tip = f"Roads lie between {heights.min(initial=np.inf):.0f} and {heights.max(initial=-np.inf):.0f} m here."
        change = lambda z: store("Change level", lambda old: replace(old, elevation_m=z))  # noqa: E731
        ui.numbers("Elevation", (edit.elevation_m,), change, tip if len(heights) else "", "%.1f m", blank="Every level")
    ui.note(_ABOUT[edit.kind] + " With Select, drag it or its corners.")


def _remarks(session: Session, labels: list[str]) -> list[str]:
    return [text for label, text in session.editing.document.scene.edit_remarks if label in labels]


class MapEditList(Section):
    """A row for each map edit, and one for each junction that is retimed."""

    def __init__(self, session: Session, ui: Widgets, rows: ListRows) -> None:
        self._session, self._ui, self._rows = session, ui, rows
        super().__init__(self._state, self._build_rows)

    def _state(self) -> object:
        s = self._session
        return s.editing.document.scene, s.selection.map_edit, s.selection.light, self._rows.width

    def _build_rows(self) -> None:
        selection, document = self._session.selection, self._session.editing.document
        scenario, shown = document.scenario, selection.junction()
        if scenario.map_edits or scenario.signals:
            self._ui.heading("On the map")
        for index, edit in enumerate(scenario.map_edits):
            what = edit.kind if edit.speed_limit_mps is None else kmh_text(edit.speed_limit_mps)
            choose = partial(selection.select_map_edit, index)
            self._row(
                f"edit {index}",
                what,
                _ICONS[edit.kind],
                edit.points[0],
                [edit.label],
                index == selection.map_edit,
                choose,
            )
        retimed = timings(before_signals(document.scene, scenario), scenario.signals)[0] if scenario.signals else {}
        for number, (junction, timing) in enumerate(retimed.items()):
            first, labels = timing.edits[0][0], [edit.label for edit, _ in timing.edits]
            choose = partial(selection.select_light, LightPlace(first.at, first.users))
            self._row(
                f"junction {number}",
                "lights",
                "traffic-lights",
                first.at,
                labels,
                bool(shown and shown.timing.junction is junction),
                choose,
            )
        placed = [edit for timing in retimed.values() for edit, _ in timing.edits]
        for number, stray in enumerate(edit for edit in scenario.signals if edit not in placed):
            self._ui.text(f"• {stray.label}: {'; '.join(_remarks(self._session, [stray.label]))}", "warning")
            without = replace(scenario, signals=tuple(edit for edit in scenario.signals if edit != stray))
            self._ui.button(
                "Delete it", partial(self._session.editing.commit, "Delete signal", without), name=f"stray {number}"
            )

    def _row(
        self,
        name: str,
        what: str,
        icon: str,
        at: tuple[float, float],
        labels: list[str],
        chosen: bool,
        choose: Callable[[], None],
    ) -> None:
        def clicked(wanted: bool) -> None:
            camera = self._session.camera
            choose() if wanted else self._session.selection.select(None)
            pixel = camera.view.to_pixels(np.array(at, float))
            if wanted and not ((pixel > 0) & (pixel < (camera.view.width, camera.view.height))).all():
                camera.view = replace(camera.view, x=float(at[0]), y=float(at[1]))

        self._rows.add(name, place_label(what.capitalize(), (round(at[0]), round(at[1]))), icon, chosen, clicked)
        self._rows.note(name, "\n".join(f"• {text}" for text in _remarks(self._session, labels)), "warning")
