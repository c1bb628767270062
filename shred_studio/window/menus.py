"""The menu bar and the keyboard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.scene.formats import builtin_names
from shred_studio.editor.camera import ZOOM_STEP
from shred_studio.editor.examples import as_title, examples
from shred_studio.editor.hints import Hints
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.render.overlays import MAP_CHECK, RIGHT_OF_WAY
from shred_studio.render.picture import LAYERS
from shred_studio.samples import SAMPLES
from shred_studio.window.bars import branch_here
from shred_studio.window.filing import Filing
from shred_studio.window.key_guide import Keys, show_keys
from shred_studio.window.palette import TYPE_NAMES
from shred_studio.window.widgets import Item, Section, Widgets

Action = Callable[[], object]
Condition = Callable[[], object]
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
        self, session: Session, tools: Toolbox, filing: Filing, ui: Widgets, restyle: Callable[..., None], hints: Hints
    ) -> None:
        self._session, self._tools, self._filing, self._ui = session, tools, filing, ui
        self._keys: dict[tuple[int, bool, bool], tuple[Action, bool]] = {}  # and whether it works on the start screen
        self._conditions: dict[Item, Condition] = {}
        self._guide: Keys = {}
        self._menus: list[Item] = []
        with dpg.menu_bar() as bar:
            dpg.bind_item_theme(bar, ui.style.theme({}, ItemSpacing=(12, 7)))
            for title, build in (
                ("File", self._file),
                ("Edit", self._edit),
                ("View", partial(self._view, restyle)),
                ("Run", self._run),
                ("Help", partial(self._help, hints)),
            ):
                with dpg.menu(label=title) as menu:
                    self._title = title
                    self._menus.append(ui.name(f"menu {title}", menu))
                    build()
        self._bind_rest()

    @property
    def open(self) -> bool:
        return any(map(dpg.get_value, self._menus))

    def key(self, code: int) -> bool:
        """Whether it is a shortcut. Mouse buttons come here too."""
        command = dpg.is_key_down(dpg.mvKey_ModCtrl) or dpg.is_key_down(dpg.mvKey_ModSuper)
        action, anywhere = self._keys.get((code, command, dpg.is_key_down(dpg.mvKey_ModShift)), (None, False))
        if self._filing.at_start and code == dpg.mvKey_Escape:
            self._filing.leave_start()
        elif action and (anywhere or not self._filing.at_start):
            action()
        return action is not None

    def refresh(self) -> None:
        for menu in self._menus:
            dpg.set_value(menu, False)  # Dear PyGui sets it while the menu is open, and never clears it
        history = self._session.editing.document.history
        for name, label in (("Undo", history.undo_label), ("Redo", history.redo_label)):
            dpg.set_item_label(self._ui.named[f"item {name}"], f"{name} {(label or '').lower()}")
        for item, holds in self._conditions.items():
            dpg.configure_item(item, enabled=bool(holds()))
        for layer in _OVERLAY_KEYS:
            dpg.set_value(self._ui.named[f"layer {layer}"], layer in self._session.camera.overlays)
        for layer in LAYERS:
            dpg.set_value(self._ui.named[f"layer {layer}"], layer not in self._session.camera.hidden)
        self._recent.refresh()

    def _bind(self, shortcut: str, action: Action, anywhere: bool = False) -> None:
        *modifiers, name = shortcut.split("+")
        code = _KEY_CODES.get(name) or getattr(dpg, f"mvKey_{_KEY_NAMES.get(name, name)}")
        chord = code, "Ctrl" in modifiers, "Shift" in modifiers
        assert chord not in self._keys, f"{shortcut} is the shortcut of two things"
        self._keys[chord] = action, anywhere

    def _item(
        self, label: str, action: Action, shortcut: str = "", when: Condition = lambda: True, anywhere: bool = False
    ) -> Item:
        """It is greyed out unless `when` holds, and on the start screen unless it works `anywhere`.

        Its key acts even if `when` fails, and the action may then say what is missing.
        """
        if shortcut:
            self._bind(shortcut, action, anywhere)
            self._guide.setdefault(self._title, []).append((shortcut, label))
        item = dpg.add_menu_item(label=label, shortcut=shortcut, callback=lambda _: action())
        if not anywhere:
            self._conditions[item] = lambda: not self._filing.at_start and when()
        return self._ui.name(f"item {label}", item)

    def _file(self) -> None:
        s, filing, opener = self._session, self._filing, partial(self._item, anywhere=True)
        self._item("Start screen", filing.show_start, "Ctrl+N")
        with dpg.menu(label="New on a built-in map") as self._ui.named["menu New"]:
            for name in builtin_names():
                opener(as_title(name), partial(filing.new, name))
        opener("Open…", filing.choose_and_open, "Ctrl+O")
        opener("Open folder…", partial(filing.choose_and_open, True))
        with dpg.menu(label="Open recent") as recent:
            self._recent = Section(lambda: list(s.preferences.recent), self._build_recent)
        self._conditions[recent] = lambda: s.preferences.recent
        with dpg.menu(label="Open an example") as self._ui.named["menu Examples"]:
            for example in examples():
                opener(example.label, partial(filing.open, str(example.path), True))
        with dpg.menu(label="Open a real sample"):
            for sample in SAMPLES.values():
                opener(sample.name, partial(filing.open_sample, sample))
        dpg.add_separator()
        self._item("Add tracks…", filing.add_tracks)
        self._item("Previous scene", partial(filing.turn, -1), "Page Up", partial(filing.can_turn, -1))
        self._item("Next scene", partial(filing.turn, 1), "Page Down", partial(filing.can_turn, 1))
        dpg.add_separator()
        self._item("Save", filing.save, "Ctrl+S")
        self._item("Save as…", filing.save_as, "Ctrl+Shift+S")
        dpg.add_separator()
        for label, suffix in _EXPORTS.items():
            self._item(
                f"Export {label[0].lower()}{label[1:]}",
                partial(filing.export, suffix),
                {".png": "Ctrl+E", ".mp4": "Ctrl+R"}.get(suffix, ""),
                partial(self._can_export, suffix),
            )
        dpg.add_separator()
        opener("Quit", filing.quit, "Ctrl+Q")

    def _can_export(self, suffix: str) -> bool:
        return bool(suffix == ".png" or self._session.dispatcher.current or self._session.results.replay)

    def _build_recent(self) -> None:
        for source in self._session.preferences.recent:
            label = f"{Path(source).name}   {Path(source).parent if Path(source).is_absolute() else ''}"
            self._item(label, partial(self._filing.open, source), anywhere=True)

    def _edit(self) -> None:
        editing, selection = self._session.editing, self._session.selection
        self._item("Undo", partial(self._travel, "undo"), "Ctrl+Z", lambda: editing.document.history.undo_label)
        self._item("Redo", partial(self._travel, "redo"), "Ctrl+Shift+Z", lambda: editing.document.history.redo_label)
        dpg.add_separator()

        def has_thing() -> bool:
            return selection.map_edit is not None or selection.member() is not None

        self._item("Duplicate", selection.duplicate, "Ctrl+D", has_thing)
        self._item("Delete", selection.delete, "Delete", lambda: has_thing() or selection.light)
        self._item("Deselect", self._escape, "Esc", lambda: has_thing() or selection.light or selection.isolated)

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
        with dpg.menu(label="Layers") as layers:
            for layer in LAYERS:
                item = dpg.add_menu_item(
                    label=layer.capitalize(), check=True, callback=partial(s.camera.set_shown, layer)
                )
                self._ui.name(f"layer {layer}", item)
        self._conditions[layers] = lambda: not self._filing.at_start
        for layer, shortcut in _OVERLAY_KEYS.items():
            item = self._item(layer.capitalize(), partial(s.camera.toggle_overlay, layer), shortcut)
            dpg.configure_item(self._ui.name(f"layer {layer}", item), check=True)
        dpg.add_separator()
        other = "light" if s.preferences.theme == "dark" else "dark"
        self._item(f"{other.capitalize()} theme", partial(restyle, theme=other), "Ctrl+T", anywhere=True)
        with dpg.menu(label="Interface scale"):
            item = self._item("Follow the display", partial(restyle, scale_chosen=False), anywhere=True)
            dpg.configure_item(item, check=True, default_value=not s.preferences.scale_chosen)
            for scale in (0.85, 1.0, 1.25, 1.5, 2.0):
                item = self._item(f"{scale:.0%}", partial(restyle, scale=scale, scale_chosen=True), anywhere=True)
                in_force = bool(s.preferences.scale_chosen) and scale == s.preferences.scale
                dpg.configure_item(item, check=True, default_value=in_force)
        self._item("Reset the panels", s.preferences.panels.reset)

    def _run(self) -> None:
        s = self._session
        self._item("Fan out", s.dispatcher.fan_out, "F5")
        self._item("Play or pause", s.playback.toggle, "Space", lambda: s.playback.span != (0, 0))
        self._item("Back to the start", partial(s.playback.scrub, 0.0), "Home", lambda: s.playback.moment)
        self._item(
            "Branch from here", lambda: branch_here(s, self._filing.dialogs), "Ctrl+B", lambda: s.playback.moment
        )
        self._item(
            "Pin or unpin the fan-out",
            s.toggle_pin,
            "Ctrl+P",
            lambda: s.results.pinned is not None or s.dispatcher.fanned,
        )
        self._item("Flip before and after", s.flip, "D", lambda: s.comparison.active)
        self._item("Next way to compare", s.comparison.next_layout, "Shift+D", lambda: s.comparison.active)
        self._item("Choose a policy…", self._filing.choose_policy)

    def _help(self, hints: Hints) -> None:
        self._item("Mouse and keys", lambda: show_keys(self._filing.dialogs, self._guide), "F1", anywhere=True)
        self._item("Show the first steps", hints.begin)

    def _bind_rest(self) -> None:
        s, tools = self._session, self._tools
        for tool in tools.all:
            self._bind(tool.shortcut, partial(tools.choose, tool))
        for k, kind in enumerate(TYPE_NAMES.values(), 1):
            self._bind(str(k), partial(setattr, tools.palette, "type", kind))
        for keys, factor in ((("Shift+Plus", "Add"), ZOOM_STEP), (("Subtract",), 1 / ZOOM_STEP)):
            for shortcut in keys:
                self._bind(shortcut, partial(s.camera.zoom, factor))
        self._guide["Tools"] = [(tool.shortcut, tool.label) for tool in tools.all]
        self._guide["Tools"] += [
            ("1 to 4", "The type to add"),
            ("[  ]", "Size the brush"),
            ("Enter", "Close the corners"),
        ]
        self._guide["Run"].append(("←  →", "Step back or on"))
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
