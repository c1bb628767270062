"""The dialog that writes pictures and videos, with a preview; and the choice of a file for them and for rollouts."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import Image, ImageOps

from shred_sim.errors import InputError
from shred_sim.scene.model import AgentType
from shred_studio.editor.browsing import FileKind
from shred_studio.editor.comparison import Layout
from shred_studio.editor.export_draft import ExportDraft
from shred_studio.editor.session import Session
from shred_studio.export.outputs import PICTURES, STILLS, SUFFIXES, VIDEOS, check_output
from shred_studio.export.picture_options import (
    CHANGES,
    OPTIONS,
    OVERLAID,
    SIDE_BY_SIDE,
    TRAFFIC,
    WHOLE_MAP,
    PictureOptions,
    layer_names,
)
from shred_studio.render.theme import THEMES
from shred_studio.render.trails import TRAILS
from shred_studio.window.dialogs import Dialogs
from shred_studio.window.texture import Texture
from shred_studio.window.widgets import Item

_PREVIEWS = (1120, 630), (720, 405), (560, 280)  # the first that there is room for
_FORM_WIDTH, _LABEL_WIDTH, _BETWEEN, _LAYER_WIDTH = 330, 96, 16, 112
_AROUND_PREVIEW = _FORM_WIDTH + _BETWEEN + 32, 290  # what else the dialog needs, across and down
_STRIP_PANELS, _EDGE_PX = 4, 1
_SIZES = {"HD": (1280, 720), "Full HD": (1920, 1080), "4K": (3840, 2160), "Square": (1200, 1200), "Strip": (2400, 720)}
_FRAME_RATES = 10, 30, 60


class ExportDialog:
    def __init__(self, session: Session, dialogs: Dialogs, suggested: Path, started: Callable[[Path], None]) -> None:
        self._session, self._dialogs, self._ui = session, dialogs, dialogs.ui
        self._suggested, self._started = suggested, started
        self._has_fan = bool(session.dispatcher.current or session.results.replay)
        if not self._has_fan and suggested.suffix not in STILLS:
            raise InputError("there is no fan-out of this scenario to write yet")
        scene, step = session.editing.document.scene, session.playback.drawn_step
        self._draft: ExportDraft = session.exporter.draft(scene, session.picture(), step, suggested.suffix)
        self._draft.set("compare", OVERLAID if session.comparison.layout == Layout.OVERLAY else SIDE_BY_SIDE)
        if not session.comparison.picks_changes:
            self._draft.toggle_layer(CHANGES)
        self._rows: dict[str, Item] = {}
        self._body: Item | None = None
        if suggested.suffix in PICTURES:
            self._open()
        else:
            self._choose_file()

    def refresh(self) -> None:
        if self._body is None:
            return
        if not dpg.does_item_exist(self._body):
            self._body = None
            self._texture.release()  # it would go on being uploaded in every frame
        elif self._draft.keep_up((self._room[0] - 2 * _EDGE_PX, self._room[1] - 2 * _EDGE_PX)):
            self._show_preview()
            dpg.set_value(self._ui.named["export problem"], self._draft.problem)
            dpg.configure_item(self._ui.named["dialog Save…"], enabled=not self._draft.problem)

    def _open(self) -> None:
        px, screen = self._ui.px, (dpg.get_viewport_client_width(), dpg.get_viewport_client_height())
        fitting = (size for size in _PREVIEWS if all(px(size[k] + _AROUND_PREVIEW[k]) <= screen[k] for k in (0, 1)))
        across, down = next(fitting, _PREVIEWS[-1])
        self._room = px(across), px(down)
        self._dialogs.show("Export", self._build, across + _BETWEEN + _FORM_WIDTH)

    def _build(self) -> None:
        ui = self._ui
        with dpg.group(horizontal=True, horizontal_spacing=ui.px(_BETWEEN)) as self._body:
            with dpg.group():
                self._preview()
                self._slider()
                self._layers()
            with dpg.child_window(width=ui.px(_FORM_WIDTH), auto_resize_y=True, border=False) as form:
                dpg.bind_item_theme(form, ui.style.theme({"clear": "ChildBg"}))
                self._file_rows()
                self._content_rows()
                self._text_rows()
                ui.name("export problem", ui.text(tone="error"))
        self._dialogs.answers({"Save…": self._choose_file}, "Cancel")
        self._show_preview()
        self._follow_draft()

    def _preview(self) -> None:
        self._texture = texture = Texture()
        texture.reserve(*self._room)
        (width, height), corner = self._room, (self._room / texture.size).tolist()
        self._ui.name("preview", dpg.add_image(texture.item, width=width, height=height, uv_max=corner))

    def _show_preview(self) -> None:
        mat = Image.new("RGB", self._room, self._ui.style.colours["field"])
        if image := self._draft.preview:
            edged = ImageOps.expand(image, _EDGE_PX, self._ui.style.colours["disabled"])
            mat.paste(edged, ((mat.width - edged.width) // 2, (mat.height - edged.height) // 2))
        self._texture.write(mat)

    def _slider(self) -> None:
        draft = self._draft

        def slid(time_s: float) -> None:
            draft.previewed_s = time_s
            if not draft.is_video:
                self._set_moments([time_s])

        limits = {"max_value": draft.seconds, "enabled": draft.seconds > 0, "clamped": True, "no_input": True}
        slider = dpg.add_slider_float(
            default_value=draft.previewed_s, width=self._room[0], format="%.1f s", callback=slid, **limits
        )
        dpg.bind_item_theme(slider, self._ui.style.quiet_slider)
        self._ui.name("export time", slider, "The moment of a still, or the frame of a video that is previewed.")

    def _layers(self) -> None:
        needless = {"legend"} | ({CHANGES} if self._draft.shown.pinned is None else set())  # its parts have boxes
        names = [name for name in layer_names() if name not in needless]
        rows = math.ceil(len(names) / (self._room[0] // self._ui.px(_LAYER_WIDTH)))
        columns = math.ceil(len(names) / rows)
        with dpg.table(header_row=False, width=self._room[0], policy=dpg.mvTable_SizingStretchProp):
            for _ in range(columns):
                dpg.add_table_column()
            for first in range(0, len(names), columns):
                with dpg.table_row():
                    for layer in names[first : first + columns]:
                        box = dpg.add_checkbox(
                            label="Obstacle" if layer == AgentType.OTHER.label else layer.capitalize(),
                            default_value=self._draft.shows(layer),
                            callback=partial(lambda layer, _: self._draft.toggle_layer(layer), layer),
                        )
                        self._ui.name(f"export layer {layer}", self._ui.styled(box, "small"))

    def _file_rows(self) -> None:
        ui, draft = self._ui, self._draft
        with ui.row("Format", indent=_LABEL_WIDTH):
            for suffix in PICTURES:
                label, possible = suffix[1:].upper(), self._has_fan or suffix in STILLS
                choose = self._then_follow(partial(setattr, draft, "suffix", suffix))
                ui.styled(ui.button(label, choose, width=42, name=f"export {suffix}", enabled=possible), "small")
        view = draft.shown.view
        sizes = {f"{name}, {w} × {h}": (w, h) for name, (w, h) in _SIZES.items()}
        sizes[f"As on screen, {view.width} × {view.height}"] = view.width, view.height
        with self._row("size"):
            for side, change in (("width", draft.set_width), ("height", draft.set_height)):
                field = dpg.add_input_int(step=0, width=ui.px(68), callback=self._then_follow(change))
                ui.name(f"export {side}", field, f"The {side} in pixels.")
                if side == "width":
                    ui.icon_button("lock", self._then_follow(draft.toggle_lock), "Keep this shape", "export lock")
            presets = ui.combo("export sizes", sizes, None, self._then_follow(draft.set_size))
            dpg.configure_item(presets, no_preview=True, popup_align_left=True)
        with self._row("at"):
            self._entry("at", width=-ui.px(33))
            strip = np.linspace(0, draft.seconds, _STRIP_PANELS + 1)[1:].tolist()
            tip = f"A strip of {_STRIP_PANELS} moments"
            ui.icon_button("layout-grid", partial(self._set_moments, strip), tip, "export strip", enabled=self._has_fan)
        self._choice("columns", {"As they fit best": None} | {str(count): count for count in range(1, 9)})
        with self._row("clip"):
            self._entry("clip", hint="0, end")
        self._choice("fps", {str(rate): rate for rate in _FRAME_RATES})

    def _content_rows(self) -> None:
        draft, on_screen = self._draft, self._draft.on_screen
        self._choice("view", {"As on screen": on_screen["view"], "The traffic": TRAFFIC, "The whole map": WHOLE_MAP})
        if selected := on_screen["select"]:
            for name in ("select", "follow"):
                self._choice(name, {"Nobody": None, str(selected): selected})
        if draft.shown.rollouts and draft.seconds:
            count = len(draft.shown.rollouts.valid)
            self._choice("pick", {f"All {count}": None} | {f"Rollout {k + 1}": k for k in range(count)})
        if draft.shown.pinned is not None:
            self._choice("compare", {"Side by side": SIDE_BY_SIDE, "Overlaid": OVERLAID, "No, only this one": None})
        self._choice("trails", {how.capitalize(): how for how in TRAILS})
        self._choice("theme", {name.capitalize(): name for name in THEMES})

    def _text_rows(self) -> None:
        for name, hint in (("title", "None"), ("caption", "The policy and the seed")):
            with self._row(name):
                self._entry(name, hint=hint)
        self._choice("text_scale", {f"{scale:.0%}": scale for scale in (0.75, 1.0, 1.25, 1.5, 2.0)})
        with self._row("labels"):
            shown, change = bool(self._draft.given["labels"]), partial(self._draft.set, "labels")
            self._ui.name(
                "export labels", dpg.add_checkbox(label="Agents' names", default_value=shown, callback=change)
            )

    @contextmanager
    def _row(self, name: str) -> Iterator[None]:
        option = OPTIONS[name]
        with dpg.group() as self._rows[name], self._ui.row(option["label"], option["about"], indent=_LABEL_WIDTH):
            yield

    def _choice(self, name: str, choices: Mapping[str, object]) -> None:
        def choose(value: object) -> None:
            self._draft.set(name, value)
            if name == "select":
                self._draft.set("manoeuvre", value and self._draft.on_screen["manoeuvre"])

        with self._row(name):
            self._ui.combo(
                f"export {name}", choices, self._draft.given.get(name, getattr(PictureOptions, name)), choose
            )

    def _entry(self, name: str, width: int = -1, hint: str = "") -> None:
        text, change = self._draft.given.get(name) or "", partial(self._draft.set, name)
        self._ui.name(f"export {name}", dpg.add_input_text(default_value=text, width=width, hint=hint, callback=change))

    def _set_moments(self, times_s: list[float]) -> None:
        self._draft.set("at", text := ", ".join(f"{round(time_s, 1):g}" for time_s in times_s))
        dpg.set_value(self._ui.named["export at"], text)

    def _then_follow(self, change: Callable[..., None]) -> Callable[..., None]:
        def run(*value: object) -> None:
            change(*value)
            self._follow_draft()

        return run

    def _follow_draft(self) -> None:
        ui, draft = self._ui, self._draft
        for suffix in PICTURES:
            ui.mark(ui.named[f"export {suffix}"], suffix == draft.suffix)
        for side, pixels in zip(("width", "height"), draft.size, strict=True):
            dpg.set_value(ui.named[f"export {side}"], pixels)
        ui.set_icon(ui.named["export lock"], "lock" if draft.aspect else "lock-open")
        ui.mark(ui.named["export lock"], bool(draft.aspect))
        for name, row in self._rows.items():
            dpg.configure_item(row, show=name not in draft.unused)

    def _choose_file(self) -> None:
        s, suffix = self._session, self._draft.suffix
        alike = next((kind for kind in (STILLS, VIDEOS) if suffix in kind), SUFFIXES)

        def checked(path: Path) -> Path:
            path = path if path.suffix else path.with_name(path.name + suffix)
            check_output(path, s.inputs(), alike)
            return path

        def start(path: Path) -> None:
            self._started(path)
            s.exporter.start(self._draft, path)

        self._dialogs.choose_file(
            "Export",
            self._suggested.with_suffix(suffix),
            start,
            FileKind.ending("Exports", *((suffix,) if alike is SUFFIXES else alike)),
            saving=checked,
            back=self._open if suffix in PICTURES else None,
        )
