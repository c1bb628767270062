"""The strip above the map: how the futures are drawn, what they are compared with, and the zoom."""

from functools import partial

import dearpygui.dearpygui as dpg

from shred_sim.scene.model import ROAD_USERS
from shred_studio.editor.camera import ZOOM_STEP
from shred_studio.editor.comparison import Layout
from shred_studio.editor.session import Session
from shred_studio.render.overlays import OVERLAYS
from shred_studio.render.picture import LAYERS, TRAILS
from shred_studio.window.icons import ICONS, with_icon
from shred_studio.window.popup import Popup
from shred_studio.window.widgets import Item, Widgets

BAR_PX = 36
_MARGIN_PX, _TOP_PX, _ICON_GAP_PX = 8, 6, 2
_ROOM_FOR_WORDS_PX = 420
_TRAIL_NAMES = {"Density" if trails == "density" else f"By {trails}": trails for trails in TRAILS}
PIN_TIP = "Keep this fan-out, to compare with the next: after an edit, or with another policy (Ctrl+P)."


class MapBar:
    def __init__(self, session: Session, ui: Widgets, popup: Popup) -> None:
        self._session, self._ui, self._popup, self._width = session, ui, popup, 0
        self._shown: object = None
        with dpg.child_window(pos=(0, 0), height=ui.px(BAR_PX), border=False, no_scrollbar=True) as bar:
            with dpg.group(horizontal=True, pos=(ui.px(_MARGIN_PX), ui.px(_TOP_PX))) as self._left:
                self._build_looks()
                self._build_comparing()
            self._build_zoom()
        dpg.bind_item_theme(bar, ui.style.theme({"panel": "ChildBg"}))

    def resize(self, width: int) -> None:
        self._width = width

    def refresh(self) -> None:
        s, ui, named = self._session, self._ui, self._ui.named
        comparison, camera = s.comparison, s.camera
        pinned, checkpoints = s.results.pinned is not None, bool(s.checkpoints.shown)
        spare = self._width - dpg.get_item_rect_size(self._left)[0] - 2 * ui.px(_MARGIN_PX)
        zoom_width = 4 * ui.px(26) + 3 * ui.px(_ICON_GAP_PX)
        looks = camera.trails, camera.labels, comparison.layout, comparison.picks_changes
        if (
            state := (looks, pinned, checkpoints, s.dispatcher.fanned, comparison.active, spare, self._width)
        ) == self._shown:
            return
        self._shown = state
        dpg.set_value(named["Trails"], next(name for name, own in _TRAIL_NAMES.items() if own == camera.trails))
        ui.mark(named["Labels"], camera.labels)
        unpin = ICONS["pinned-off"] if self._width < ui.px(_ROOM_FOR_WORDS_PX) else with_icon("pinned-off", "Unpin")
        label = unpin if pinned else with_icon("pin", "Compare")
        dpg.configure_item(named["Compare"], label=label, enabled=pinned or s.dispatcher.fanned, show=not checkpoints)
        dpg.configure_item(named["Close checkpoints"], show=checkpoints)
        dpg.configure_item(self._layouts, show=comparison.active)
        for layout in Layout:
            ui.mark(named[layout], layout == comparison.layout)
        ui.mark(named["Changes"], comparison.picks_changes)
        place = self._width - zoom_width - ui.px(_MARGIN_PX), ui.px(_TOP_PX)
        dpg.configure_item(self._zoom, pos=place, show=spare > zoom_width)

    def _build_looks(self) -> None:
        ui, camera = self._ui, self._session.camera
        trails = ui.combo("Trails", _TRAIL_NAMES, camera.trails, partial(setattr, camera, "trails"), 104)
        ui.name("Trails", trails, "How the trails are coloured (Shift+T)")
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_ICON_GAP_PX)):
            ui.icon_button("stack-2", self._offer_layers, "Layers", "Layers")
            ui.icon_button("tag", camera.toggle_labels, "The agents' names (N)", "Labels")

    def _build_comparing(self) -> None:
        s, ui, comparison = self._session, self._ui, self._session.comparison
        ui.button("Compare", s.toggle_pin, PIN_TIP, icon="pin")
        close = partial(s.checkpoints.show, {})
        ui.button("Checkpoints", close, "Show the current policy alone.", name="Close checkpoints", icon="x")
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_ICON_GAP_PX)) as self._layouts:
            lay_out = partial(setattr, comparison, "layout")
            ui.icon_button("columns-2", partial(lay_out, Layout.BESIDE), "Side by side (Shift+D)", Layout.BESIDE)
            ui.icon_button("arrows-exchange", comparison.flip, "Flip between before and after (D)", Layout.FLIP)
            ui.icon_button("copy", partial(lay_out, Layout.OVERLAY), "After, over before (Shift+D)", Layout.OVERLAY)
            dpg.add_spacer(width=ui.px(_MARGIN_PX))
            ui.icon_button(
                "bolt",
                lambda: setattr(comparison, "picks_changes", not comparison.picks_changes),
                "Pick out the agents whose futures changed",
                "Changes",
            )

    def _build_zoom(self) -> None:
        ui, camera = self._ui, self._session.camera
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_ICON_GAP_PX), pos=(1, 1)) as self._zoom:
            ui.icon_button("zoom-out", partial(camera.zoom, 1 / ZOOM_STEP), "Zoom out (−)", "Zoom out")
            ui.icon_button("zoom-in", partial(camera.zoom, ZOOM_STEP), "Zoom in (+)", "Zoom in")
            ui.icon_button("focus-2", camera.fit, "Fit the traffic (F)", "Fit")
            ui.icon_button("maximize", partial(camera.fit, True), "Fit the whole map (Shift+F)", "Fit the map")

    def _offer_layers(self) -> None:
        ui, camera = self._ui, self._session.camera

        def switch(label: str, name: str) -> Item:
            item = dpg.add_checkbox(
                label=label, default_value=name not in camera.hidden, callback=partial(camera.set_shown, name)
            )
            return ui.name(f"show {name}", item)

        def build() -> None:
            with dpg.group(horizontal=True, horizontal_spacing=ui.px(3 * _MARGIN_PX)):
                with dpg.group():
                    for layer in LAYERS:
                        switch(layer.capitalize(), layer)
                with dpg.group():
                    for kind in ROAD_USERS:
                        switch(f"{kind.label.capitalize()}s", kind.label)
                    dpg.add_spacer(height=ui.px(_MARGIN_PX))
                    for name in OVERLAYS:
                        toggle = partial(lambda overlay, _: camera.toggle_overlay(overlay), name)
                        dpg.add_checkbox(
                            label=name.capitalize(), default_value=name in camera.overlays, callback=toggle
                        )

        button = ui.named["Layers"]
        self._popup.show(build, (dpg.get_item_rect_min(button)[0], dpg.get_item_rect_max(button)[1] + ui.px(_TOP_PX)))
