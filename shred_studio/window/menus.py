"""The menu bar and the keyboard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.scene.formats import BUILTIN, builtin_names
from shred_studio.editor.camera import ZOOM_STEP
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.overlays import MAP_CHECK, RIGHT_OF_WAY
from shred_studio.render.picture import LAYERS
from shred_studio.samples import SAMPLES
from shred_studio.window import example_label, examples
from shred_studio.window.bars import branch_here
from shred_studio.window.filing import Filing
from shred_studio.window.palette import TYPE_NAMES
from shred_studio.window.widgets import Item, Section, Widgets

Action = Callable[[], object]
_KEY_NAMES = {"Space": "Spacebar", "Esc": "Escape", "Enter": "Return", "[": "Open_Brace", "]": "Close_Brace"}
_KEY_CODES = {"Page Up": 517, "Page Down": 518, "Plus": 602}  # Dear PyGui's own constants for these are stale
_OVERLAY_KEYS = {RIGHT_OF_WAY: "Shift+W", MAP_CHECK: "Shift+M"}
_BRUSH_STEP = 1.25  # the factor by which a key changes the radius
_EXPORTS = {
    "Picture (PNG, SVG, PDF)…": ".png",
    "Video (MP4, GIF)…": ".mp4",
    "Rollouts (NPZ)…": ".npz",
    "Table (CSV)…": ".csv",
    "One rollout (OpenSCENARIO)…": ".xosc",
}


class Menus:
    def __init__(
        self, session: Session, tools: Toolbox, filing: Filing, ui: Widgets, restyle: Callable[..., None]
    ) -> None:
        self._session, self._tools, self._filing, self._ui = session, tools, filing, ui
        self._keys: dict[tuple[int, bool, bool], Action] = {}
        with dpg.menu_bar():
            for title, build in (
                ("File", self._file),
                ("Edit", self._edit),
                ("View", partial(self._view, restyle)),
                ("Run", self._run),
                ("Help", self._help),
            ):
                with dpg.menu(label=title) as menu:
                    ui.name(f"menu {title}", menu)
                    build()
        self._bind_rest()

    def key(self, code: int) -> None:
        command = dpg.is_key_down(dpg.mvKey_ModCtrl) or dpg.is_key_down(dpg.mvKey_ModSuper)
        if action := self._keys.get((code, command, dpg.is_key_down(dpg.mvKey_ModShift))):
            action()

    def refresh(self) -> None:
        history = self._session.editing.document.history
        for name, label in (("Undo", history.undo_label), ("Redo", history.redo_label)):
            dpg.configure_item(
                self._ui.named[f"item {name}"], label=f"{name} {(label or '').lower()}", enabled=label is not None
            )
        for layer in _OVERLAY_KEYS:
            dpg.set_value(self._ui.named[f"layer {layer}"], layer in self._session.camera.overlays)
        for layer in LAYERS:
            dpg.set_value(self._ui.named[f"layer {layer}"], layer not in self._session.camera.hidden)
        self._recent.refresh()

    def _bind(self, shortcut: str, action: Action) -> None:
        *modifiers, name = shortcut.split("+")
        code = _KEY_CODES.get(name) or getattr(dpg, f"mvKey_{_KEY_NAMES.get(name, name)}")
        chord = code, "Ctrl" in modifiers, "Shift" in modifiers
        assert chord not in self._keys, f"{shortcut} is the shortcut of two things"
        self._keys[chord] = action

    def _item(self, label: str, action: Action, shortcut: str = "") -> Item:
        if shortcut:
            self._bind(shortcut, action)
        return self._ui.name(
            f"item {label}", dpg.add_menu_item(label=label, shortcut=shortcut, callback=lambda _: action())
        )

    def _file(self) -> None:
        filing, preferences = self._filing, self._session.preferences
        with dpg.menu(label="New on a built-in map") as self._ui.named["menu New"]:
            for name in builtin_names():
                self._item(name, partial(filing.open, BUILTIN + name))
        self._item("Open…", filing.choose_and_open, "Ctrl+O")
        self._item("Open folder…", partial(filing.choose_and_open, True))
        with dpg.menu(label="Open recent"):
            self._recent = Section(lambda: list(preferences.recent), self._build_recent)
        with dpg.menu(label="Open an example") as self._ui.named["menu Examples"]:
            for path in examples():
                self._item(example_label(path), partial(filing.open, str(path), True))
        with dpg.menu(label="Open a real sample"):
            for sample in SAMPLES.values():
                self._item(sample.name, partial(filing.open_sample, sample))
        self._item("Add tracks…", filing.add_tracks)
        self._item("Previous scene", partial(filing.turn, -1), "Page Up")
        self._item("Next scene", partial(filing.turn, 1), "Page Down")
        dpg.add_separator()
        self._item("Save", filing.save, "Ctrl+S")
        self._item("Save as…", filing.save_as, "Ctrl+Shift+S")
        dpg.add_separator()
        for label, suffix in _EXPORTS.items():
            self._item(
                f"Export {label[0].lower()}{label[1:]}",
                partial(filing.export, suffix),
                {".png": "Ctrl+E", ".mp4": "Ctrl+R"}.get(suffix, ""),
            )
        dpg.add_separator()
        self._item("Quit", filing.quit, "Ctrl+Q")

    def _build_recent(self) -> None:
        for source in self._session.preferences.recent:
            self._item(
                f"{Path(source).name}   {Path(source).parent if Path(source).is_absolute() else ''}",
                partial(self._filing.open, source),
            )

    def _edit(self) -> None:
        self._item("Undo", partial(self._travel, "undo"), "Ctrl+Z")
        self._item("Redo", partial(self._travel, "redo"), "Ctrl+Shift+Z")
        dpg.add_separator()
        self._item("Duplicate", self._session.selection.duplicate, "Ctrl+D")
        self._item("Delete", self._session.selection.delete, "Delete")
        self._item("Deselect", self._escape, "Esc")

    def _view(self, restyle: Callable[..., None]) -> None:
        s = self._session
        self._item("Fit the traffic", s.camera.fit, "F")
        self._item("Fit the whole map", partial(s.camera.fit, True), "Shift+F")
        self._item("Zoom in", partial(s.camera.zoom, ZOOM_STEP), "Plus")
        self._item("Zoom out", partial(s.camera.zoom, 1 / ZOOM_STEP), "Minus")
        self._item("Next colouring of trails", s.camera.next_trails, "Shift+T")
        self._item("Show or hide names", s.camera.toggle_labels, "N")
        self._item("Table of rollouts", s.tables.toggle, "R")
        dpg.add_separator()
        for layer in LAYERS:
            item = dpg.add_menu_item(
                label=layer.capitalize(),
                check=True,
                default_value=layer not in s.camera.hidden,
                callback=partial(s.camera.set_shown, layer),
            )
            self._ui.name(f"layer {layer}", item)
        dpg.add_separator()
        for layer, shortcut in _OVERLAY_KEYS.items():
            item = self._item(layer.capitalize(), partial(s.camera.toggle_overlay, layer), shortcut)
            dpg.configure_item(self._ui.name(f"layer {layer}", item), check=True)
        dpg.add_separator()
        other = "light" if s.preferences.theme == "dark" else "dark"
        self._item(f"{other.capitalize()} theme", partial(restyle, theme=other), "Ctrl+T")
        with dpg.menu(label="Interface scale"):
            item = self._item("Follow the display", partial(restyle, scale_chosen=False))
            dpg.configure_item(item, check=True, default_value=not s.preferences.scale_chosen)
            for scale in (0.85, 1.0, 1.25, 1.5, 2.0):
                item = self._item(f"{scale:.0%}", partial(restyle, scale=scale, scale_chosen=True))
                in_force = bool(s.preferences.scale_chosen) and scale == s.preferences.scale
                dpg.configure_item(item, check=True, default_value=in_force)
        self._item("Reset the panels", s.preferences.panels.reset)

    def _run(self) -> None:
        s = self._session
        self._item("Fan out", s.dispatcher.fan_out, "F5")
        self._item("Play or pause", s.playback.toggle, "Space")
        self._item("Back to the start", partial(s.playback.scrub, 0.0), "Home")
        self._item("Branch from here", lambda: branch_here(s, self._filing.dialogs), "Ctrl+B")
        self._item("Pin or unpin the fan-out", s.toggle_pin, "Ctrl+P")
        self._item("Flip before and after", s.flip, "D")
        self._item("Next way to compare", s.comparison.next_layout, "Shift+D")
        self._item("Choose a policy…", self._filing.choose_policy)

    def _help(self) -> None:
        lines = [f"{tool.label} ({tool.shortcut}): {tool.hint}" for tool in self._tools.all]
        lines.append(
            "The wheel zooms at the pointer; the right or middle button pans with any tool. 1 to 4 choose the type."
        )
        text = "\n".join(f"• {line}" for line in lines)
        self._item("Mouse and keys", lambda: self._filing.dialogs.tell("Mouse and keys", text), "F1")

    def _bind_rest(self) -> None:
        s, tools = self._session, self._tools
        for tool in tools.all:
            self._bind(tool.shortcut, partial(tools.choose, tool))
        for k, kind in enumerate(TYPE_NAMES.values(), 1):
            self._bind(str(k), partial(setattr, tools.palette, "type", kind))
        for keys, factor in ((("Shift+Plus", "Add"), ZOOM_STEP), (("Subtract",), 1 / ZOOM_STEP)):
            for shortcut in keys:
                self._bind(shortcut, partial(s.camera.zoom, factor))
        self._bind("Ctrl+Y", partial(self._travel, "redo"))
        self._bind("Enter", lambda: tools.chosen.confirm())
        self._bind("[", partial(tools.palette.scale_radius, 1 / _BRUSH_STEP))
        self._bind("]", partial(tools.palette.scale_radius, _BRUSH_STEP))
        self._bind("Left", partial(s.playback.step_by, -1))
        self._bind("Right", partial(s.playback.step_by, 1))

    def _travel(self, way: str) -> None:
        self._tools.cancel()
        getattr(self._session.editing.document.history, way)()

    def _escape(self) -> None:
        s = self._session
        if not self._tools.cancel():
            s.selection.select(None)
            s.replays.show_rollout(None)
        s.notices.error = ""
