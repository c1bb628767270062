"""Tools, and the list of what the scenario holds."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scenario.model import Agent, Flow, Region
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.styles import Style
from shred_sim.scene.model import AgentType
from shred_studio.editor.action_edits import is_zone
from shred_studio.editor.session import Session
from shred_studio.editor.tool import BRUSH_RADIUS_LIMITS_M
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.theme import THEMES
from shred_studio.window.map_edit_form import MapEditList
from shred_studio.window.parameters import ParameterList
from shred_studio.window.widgets import Item, Section, Widgets

TYPE_NAMES = {
    "Vehicle": AgentType.VEHICLE,
    "Pedestrian": AgentType.PEDESTRIAN,
    "Cyclist": AgentType.CYCLIST,
    "Obstacle": AgentType.OTHER,
}
TYPE_ICONS = {AgentType.VEHICLE: "car", AgentType.PEDESTRIAN: "walk", AgentType.CYCLIST: "bike", AgentType.OTHER: "box"}
_NO_PRESET = "Any size"
PRESETS: dict[str, Preset | None] = {_NO_PRESET: None} | {preset.capitalize(): preset for preset in Preset}
STYLES = {style.capitalize(): style for style in Style}
_MOST_LISTED = 300
_TYPE_PX, _TYPE_HEIGHT_PX, _CHOICE_PX = 42, 30, 90


class LeftPanel:
    def __init__(
        self, session: Session, tools: Toolbox, ui: Widgets, scenes: Callable[[], str], turn: Callable[[int], None]
    ) -> None:
        self._session, self._tools, self._ui, self._scenes, self._turn = session, tools, ui, scenes, turn
        self._looks: dict[AgentType, list[Item]] = {}
        with ui.heading_row("Add"):
            self._adding = ui.text(tone="faint", wrap=False)
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(3)):
            self._buttons = {
                kind: self._type_button(name, kind, k) for k, (name, kind) in enumerate(TYPE_NAMES.items(), 1)
            }
        with dpg.group(horizontal=True):
            tip = "A kind of road user: its type, size and pace."
            preset = ui.combo("Preset to add", PRESETS, None, tools.palette.choose_preset, _CHOICE_PX)
            ui.name("Preset to add", ui.stretch.add(preset, 0.5), tip)
            style = ui.combo("Style to add", STYLES, tools.palette.style, partial(setattr, tools.palette, "style"))
            ui.name("Style to add", style, "How it drives, rides or walks.")
        radius = dpg.add_drag_float(
            speed=0.05,
            min_value=BRUSH_RADIUS_LIMITS_M[0],
            max_value=BRUSH_RADIUS_LIMITS_M[1],
            clamped=True,
            format="Brush radius %.1f m",
            width=-1,
            callback=partial(setattr, tools.palette, "radius_m"),
        )
        self._radius = ui.name("Brush radius", radius, "Drag, or press [ and ].")
        self._sections: list[Section | ParameterList] = [
            Section(scenes, self._build_scenes),
            ParameterList(session, ui),
            MapEditList(session, ui),
            Section(self._list_key, self._build_list),
        ]

    def _type_button(self, name: str, kind: AgentType, key: int) -> Item:
        ui, choose = self._ui, partial(setattr, self._tools.palette, "type", kind)
        button = ui.icon_button(TYPE_ICONS[kind], choose, "", name, _TYPE_PX, height=ui.px(_TYPE_HEIGHT_PX))
        ui.explain(button, name, str(key), "What the Brush, Polygon, Agent and Flow tools add.")
        colour = THEMES[self._session.preferences.theme].of(kind)
        self._looks[kind] = [ui.style.tinted(colour, chosen) for chosen in (False, True)]
        return ui.styled(ui.stretch.add(button, 1 / len(TYPE_NAMES)), "icons")

    def refresh(self) -> None:
        for name, kind in TYPE_NAMES.items():
            dpg.bind_item_theme(self._buttons[kind], self._looks[kind][kind == self._tools.palette.type])
            if kind == self._tools.palette.type:
                dpg.set_value(self._adding, f"{name.lower()}s")
        dpg.set_value(self._radius, self._tools.palette.radius_m)
        dpg.set_value(self._ui.named["Preset to add"], (self._tools.palette.fitting_preset or _NO_PRESET).capitalize())
        for section in self._sections:
            section.refresh()

    def _build_scenes(self) -> None:
        ui = self._ui
        if self._scenes():
            ui.heading("Scenes")
            with dpg.group(horizontal=True):
                ui.button("←", partial(self._turn, -1), "Previous scene (Page Up)", 34, "Previous scene")
                ui.button("→", partial(self._turn, 1), "Next scene (Page Down)", 34, "Next scene")
                ui.text(self._scenes(), wrap=False)

    def _rows(self) -> list[tuple[str, AgentType, str, bool]]:
        """Name, type, note, and whether the note is a warning."""
        s, rows = self._session, []
        for member in s.editing.scenario.members[:_MOST_LISTED]:
            placement = s.results.placement(member.name)
            note = "removed from the log" if isinstance(member, Agent) and member.removed else ""
            if placement and (isinstance(member, Region) or placement.has_problem):
                note = str(placement)
            facts = ["ego"] * (member.name == s.editing.scenario.ego)
            if isinstance(member, Flow):
                facts.append(f"{member.per_hour:g} an hour")
            elif member.actions:
                facts.append(f"{len(member.actions)} action" + "s" * (len(member.actions) > 1))
            remarks = [f"• {remark.text}" for remark in s.results.remarks(member.name)]
            warns = bool(remarks or (placement and placement.has_problem))
            rows.append((member.name, member.type, "\n".join(filter(None, [", ".join(facts), note, *remarks])), warns))
        return rows

    def _rest(self) -> list[str]:
        r, named = self._session.results.rollouts, {member.name for member in self._session.editing.scenario.members}
        if r is None:
            return []
        logged = {group for group, track in zip(r.group, r.track, strict=True) if track >= 0}
        others = [
            f"{p.name.capitalize()}: {p}"
            for p in r.placements
            if p.name not in named | logged and p.name.endswith("on the map")
        ]
        return [f"{len(logged)} agents from the log"] * bool(logged) + others

    def _warnings(self) -> list[str]:
        """Those that belong to no row."""
        r, listed = (
            self._session.results.rollouts,
            {member.name for member in self._session.editing.scenario.members[:_MOST_LISTED]},
        )
        listed |= {label for label, _ in self._session.editing.document.scene.edit_remarks}
        return [str(remark) for remark in r.remarks if remark.owner not in listed][:_MOST_LISTED] if r else []

    def _list_key(self) -> object:
        return self._rows(), self._rest(), self._warnings(), self._session.selection.name

    def _build_list(self) -> None:
        s, ui = self._session, self._ui
        ui.heading("In this scenario")
        for k, line in enumerate(self._warnings()):
            ui.name(f"warning {k}", ui.text(f"• {line}", "warning"))
        for name, kind, note, warning in self._rows():
            with dpg.group(horizontal=True):
                dpg.add_text("■", color=THEMES[s.preferences.theme].of(kind))
                item = dpg.add_selectable(
                    label=name.replace("##", "# #"),
                    default_value=name == s.selection.name,
                    callback=self._selector(name),
                )
                ui.mark(ui.name(f"list {name}", item), name == s.selection.name)
            if note:
                dpg.set_item_indent(
                    ui.name(f"note {name}", ui.text(note, "warning" if warning else "faint")), ui.px(19)
                )
        for line in self._rest():
            ui.text(line, "faint")
        if not (s.editing.scenario.members or s.editing.scenario.map_edits or s.editing.scenario.signals):
            ui.text("Nothing is authored yet. Take the brush and paint over a lane or a pavement.", "faint")

    def _selector(self, name: str) -> Callable[[bool], None]:
        def select(chosen: bool) -> None:
            s, member = self._session, self._session.selection.member(name)
            s.selection.select(name if chosen else None)
            if member and chosen and not (isinstance(member, Region) and is_zone(member)):
                self._tools.palette.type = member.type

        return select
