"""The start screen: recent files, examples and maps, as thumbnails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dearpygui.dearpygui as dpg
import numpy as np

from shred_sim.files import changed_at
from shred_sim.scene.formats import builtin_names
from shred_studio.editor import thumbnails
from shred_studio.editor.examples import as_title, examples
from shred_studio.editor.session import Session
from shred_studio.samples import SAMPLES
from shred_studio.window.filing import Filing
from shred_studio.window.icons import ICONS
from shred_studio.window.style import SCROLLBAR_PX
from shred_studio.window.widgets import Item, Section, Widgets

_SIDE_PX, _MARGIN_PX, _BETWEEN_PX, _FRAME_PX = 272, 24, 12, 2
_LEAST_CARD_PX, _MOST_COLUMNS = 148, 6
_TEXTURE_PX = 280, 168  # of the widest card
_TAGLINE = "Author traffic scenarios, and watch self-play road users play them out."


@dataclass(frozen=True)
class Card:
    title: str
    note: str
    thumbnail: Path
    open: Callable[[], object]
    tip: str = ""


class StartScreen:
    def __init__(self, session: Session, filing: Filing, ui: Widgets) -> None:
        self._session, self._filing, self._ui = session, filing, ui
        self._waiting: list[tuple[Item, Path]] = []  # cards that have yet to get their picture
        padding = {"WindowPadding": (_MARGIN_PX, _MARGIN_PX - 6)}
        self._column_theme = ui.style.theme({}, ItemSpacing=(6, 2), FramePadding=(0, 0), WindowPadding=(10, 8))
        self._card_theme = ui.style.theme(
            {"line": "Button", "bright": "ButtonHovered ButtonActive"}, FramePadding=(_FRAME_PX, _FRAME_PX)
        )
        with dpg.group(horizontal=True, horizontal_spacing=0):
            with dpg.child_window(width=ui.px(_SIDE_PX), border=False, always_use_window_padding=True) as side:
                self._side = Section(lambda: session.editing.scenario.title, self._build_side)
            with dpg.child_window(border=False, always_use_window_padding=True) as cards:
                self._cards = Section(self._key, self._build_cards)
        dpg.bind_item_theme(side, ui.style.theme({"panel": "ChildBg"}, **padding))
        dpg.bind_item_theme(ui.name("start cards", cards), ui.style.theme({"clear": "ChildBg"}, **padding))

    @property
    def unsettled(self) -> bool:
        return self._filing.at_start and bool(self._waiting)

    def refresh(self) -> None:
        """A few pictures a frame, so that the screen answers at once."""
        if not self._filing.at_start:
            return
        self._side.refresh()
        self._cards.refresh()
        for button, path in self._waiting[:_MOST_COLUMNS]:
            if texture := self._texture(path):
                dpg.configure_item(button, texture_tag=texture, tint_color=self._ui.style.colours["white"])
        del self._waiting[:_MOST_COLUMNS]

    def _key(self) -> object:
        recent = [(source, changed_at(thumbnails.of_recent(source))) for source in self._session.preferences.recent]
        return dpg.get_viewport_client_width(), recent

    def _build_side(self) -> None:
        ui, filing = self._ui, self._filing
        ui.styled(ui.text("Shred Studio"), "title")
        ui.text(_TAGLINE, "faint")
        dpg.add_spacer(height=ui.px(10))
        tall: dict[str, Any] = {"width": -1, "height": ui.px(32)}
        ui.button("Open a file…", filing.choose_and_open, "Ctrl+O", icon="file", primary=True, **tall)
        ui.button("Open a folder…", partial(filing.choose_and_open, True), icon="folder-open", **tall)
        ui.note("Scenarios, logs such as Waymo's and Argoverse's, and maps such as OpenDRIVE and OpenStreetMap.")
        dpg.add_spacer(height=ui.px(10))
        ui.heading("Download a real scene")
        for sample in SAMPLES.values():
            action, name = partial(filing.open_sample, sample), f"sample {sample.name}"
            button = ui.button(sample.name, action, sample.about, -1, name, icon="download")
            dpg.bind_item_theme(button, ui.style.fold)
        dpg.add_spacer(height=ui.px(10))
        ui.heading("Already open")
        title = ui.shortened(self._session.editing.scenario.title, ui.px(_SIDE_PX - 3 * _MARGIN_PX - 10))
        button = ui.button(title, filing.leave_start, "Go to it (Esc)", -1, "Leave the start", icon="arrow-right")
        dpg.bind_item_theme(button, ui.style.fold)

    def _build_cards(self) -> None:
        ui, filing, preferences = self._ui, self._filing, self._session.preferences
        room = dpg.get_viewport_client_width() - ui.px(_SIDE_PX + 2 * _MARGIN_PX + SCROLLBAR_PX - _BETWEEN_PX)
        columns = min(max(room // ui.px(_LEAST_CARD_PX + _BETWEEN_PX), 1), _MOST_COLUMNS)
        width = min(room // columns - ui.px(_BETWEEN_PX), ui.px(_TEXTURE_PX[0]))
        shipped = partial(thumbnails.shipped, theme=preferences.theme)
        own, catalogue = list[Card](), list[Card]()
        for example in examples():
            note, action = (
                f"{example.catalogue}-style" * bool(example.catalogue),
                partial(filing.open, str(example.path), True),
            )
            card = Card(example.title, note, shipped("example", example.path.stem), action, example.about)
            (catalogue if example.catalogue else own).append(card)
        maps = [Card(as_title(name), "", shipped("map", name), partial(filing.new, name)) for name in builtin_names()]
        self._waiting = []
        for title, remark, cards in (
            ("Recent", "", [self._recent(source) for source in preferences.recent[:columns]]),
            ("Examples", "each opens as a copy", own),
            ("New", "an empty scenario on a built-in map", maps),
            ("Safety tests", "after Euro NCAP and UN R157, with parameters to sweep", catalogue),
        ):
            if cards:
                self._build_shelf(title, remark, cards, columns, width)

    def _recent(self, source: str) -> Card:
        path, action = Path(source), partial(self._filing.open, source)
        return Card(path.name, path.parent.name, thumbnails.of_recent(source), action, source)

    def _build_shelf(self, title: str, remark: str, cards: list[Card], columns: int, width: int) -> None:
        ui = self._ui
        with ui.heading_row(title):
            ui.text(remark, "faint", wrap=False)
        for first in range(0, len(cards), columns):
            with dpg.group(horizontal=True, horizontal_spacing=ui.px(_BETWEEN_PX)):
                for card in cards[first : first + columns]:
                    self._build_card(f"{title} {card.title}", card, width)
            dpg.add_spacer(height=ui.px(2))
        dpg.add_spacer(height=ui.px(4))

    def _build_card(self, name: str, card: Card, width: int) -> None:
        ui, inner = self._ui, width - 2 * self._ui.px(_FRAME_PX)
        size = {"width": inner, "height": round(inner * _TEXTURE_PX[1] / _TEXTURE_PX[0])}
        with dpg.group() as column:
            dpg.bind_item_theme(column, self._column_theme)
            if card.thumbnail.exists():
                tint = ui.style.colours["panel"]
                button = dpg.add_image_button(_blank(), callback=lambda _: card.open(), tint_color=tint, **size)
                dpg.bind_item_theme(button, self._card_theme)
                self._waiting.append((button, card.thumbnail))
            else:
                height = size["height"] + width - inner
                button = dpg.add_button(label=ICONS["map"], callback=lambda _: card.open(), width=width, height=height)
                ui.styled(button, "title")
            ui.name(name, button, card.tip)
            dpg.add_spacer(height=ui.px(1))
            ui.text(ui.shortened(card.title, width), wrap=False)
            if card.note:
                ui.styled(ui.text(ui.shortened(card.note, width, "small"), "faint", wrap=False), "small")

    def _texture(self, path: Path) -> str | None:
        """Textures are kept, since deleting one can crash Dear PyGui."""
        size = self._ui.px(_TEXTURE_PX[0]), self._ui.px(_TEXTURE_PX[1])
        tag = f"thumbnail {path.name} {changed_at(path)} {size}"
        if not dpg.does_item_exist(tag):
            if (image := thumbnails.read(path, size)) is None:
                return None
            pixels = np.asarray(image, np.float32).ravel() / 255
            dpg.add_static_texture(*size, pixels, tag=tag, parent=dpg.get_item_parent(_blank()))
        return tag


def _blank() -> str:
    if not dpg.does_item_exist(tag := "blank thumbnail"):
        dpg.add_static_texture(1, 1, [1.0] * 4, tag=tag, parent=dpg.add_texture_registry())
    return tag
