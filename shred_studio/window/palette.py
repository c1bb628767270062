"""The choices that the tools share: what they add, and how wide the brush is."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scenario.presets import Preset
from shred_sim.scenario.styles import Style
from shred_sim.scene.model import AgentType
from shred_studio.editor.session import Session
from shred_studio.editor.tool import BRUSH_RADIUS_LIMITS_M
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.theme import THEMES
from shred_studio.window.member_list import TYPE_ICONS
from shred_studio.window.widgets import Item, Widgets

TYPE_NAMES = {
    "Vehicle": AgentType.VEHICLE,
    "Pedestrian": AgentType.PEDESTRIAN,
    "Cyclist": AgentType.CYCLIST,
    "Obstacle": AgentType.OTHER,
}
_NO_PRESET = "Any size"
PRESETS: dict[str, Preset | None] = {_NO_PRESET: None} | {preset.capitalize(): preset for preset in Preset}
STYLES = {style.capitalize(): style for style in Style}
_TYPE_PX, _TYPE_HEIGHT_PX, _CHOICE_PX = 45, 30, 96


class PaletteForm:
    def __init__(self, session: Session, tools: Toolbox, ui: Widgets) -> None:
        self._session, self._tools, self._ui = session, tools, ui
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
