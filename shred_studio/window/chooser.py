"""The file chooser. Dear PyGui's own changes typed endings, and overwrites without asking."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.errors import InputError
from shred_studio.editor.browsing import ANY, Entry, FileKind, entries_of, filtered
from shred_studio.editor.wording import counted
from shred_studio.window.icons import with_icon
from shred_studio.window.widgets import Widgets, as_label

WIDTH_PX = 560
_LIST_PX, _SEARCH_PX, _KIND_PX, _BUTTON_PX, _PLACE_PX = 264, 130, 250, 110, 350
_MOST_ENTRIES = 2000


@dataclass(frozen=True)
class Wanted:
    kinds: tuple[FileKind, ...]  # the first is listed, until the user picks another or all files
    saving: Callable[[Path], Path] | None  # checks the typed path, and completes its ending
    folders: bool


class Chooser:
    def __init__(
        self, ui: Widgets, start: Path, wanted: Wanted, chosen: Callable[[Path], object], cancel: Callable[[], None]
    ) -> None:
        self._ui, self._wanted, self._chosen = ui, wanted, chosen
        self._folder, name = (start, "") if start.is_dir() else (start.parent, start.name)
        self._entries: list[Entry] = []
        self._kind, width = (*wanted.kinds, ANY)[0], ui.px(WIDTH_PX)
        self._build_place()
        self._list = ui.name("file list", dpg.add_child_window(width=width, height=ui.px(_LIST_PX)))
        hint = "A folder in it, or nothing for this one" if wanted.folders else "Name or path"
        self._typed = dpg.add_input_text(
            default_value=name,
            hint=hint,
            width=width,
            on_enter=True,
            auto_select_all=True,
            callback=lambda _: self._accept(),
        )
        ui.name("file name", self._typed)
        self._problem = dpg.add_text(color=ui.style.colours["error"], wrap=width, show=False)
        dpg.add_spacer(height=ui.px(2))
        with dpg.group(horizontal=True):
            kinds = {kind.label: kind for kind in (*wanted.kinds, ANY)}
            combo = ui.combo("file kind", kinds, self._kind, self._choose_kind, _KIND_PX)
            dpg.configure_item(combo, enabled=len(kinds) > 1)
            dpg.add_spacer(width=width - ui.px(_KIND_PX) - 2 * ui.px(_BUTTON_PX) - 3 * ui.px(6))
            label = "Save" if wanted.saving else "Open"
            ui.button(label, self._accept, name="dialog OK", width=_BUTTON_PX, primary=True)
            ui.button("Cancel", cancel, name="dialog Cancel", width=_BUTTON_PX)
        self._enter(self._folder)
        dpg.focus_item(self._typed)

    def _build_place(self) -> None:
        ui = self._ui
        with dpg.group(horizontal=True, xoffset=ui.px(WIDTH_PX - _SEARCH_PX)):
            with dpg.group(horizontal=True):
                ui.icon_button("arrow-up", lambda: self._enter(self._folder.parent), "Up one folder")
                ui.icon_button("home", lambda: self._enter(Path.home()), "Your home folder")
                self._place = ui.name("file place", ui.text(tone="faint", wrap=False))
            hint = with_icon("search", "Filter")
            search = dpg.add_input_text(hint=hint, width=ui.px(_SEARCH_PX), callback=lambda _: self._fill())
            self._search = ui.name("file filter", search)

    def _choose_kind(self, kind: FileKind) -> None:
        self._kind = kind
        self._fill()

    def _enter(self, folder: Path) -> None:
        try:
            self._entries = entries_of(folder)
        except OSError as error:
            return self._complain(f"{folder}: {error.strerror}")
        self._folder = folder.resolve()
        backwards = _printable(str(self._folder))[::-1]  # its end says the most
        dpg.set_value(self._place, self._ui.shortened(backwards, self._ui.px(_PLACE_PX))[::-1])
        dpg.configure_item(self._ui.named["Up one folder"], enabled=self._folder != self._folder.parent)
        dpg.set_value(self._search, "")
        dpg.set_y_scroll(self._list, 0)
        self._complain("")
        self._fill()

    def _fill(self) -> None:
        ui, shown = self._ui, filtered(self._entries, self._kind, dpg.get_value(self._search))[:_MOST_ENTRIES]
        dpg.delete_item(self._list, children_only=True)
        for entry in shown:
            label = with_icon("folder" if entry.is_folder else "file", as_label(_printable(entry.name)))
            enabled = entry.is_folder or not self._wanted.folders
            pick = partial(self._pick, entry)
            item = dpg.add_selectable(
                label=label, parent=self._list, disable_popup_close=True, callback=pick, enabled=enabled
            )
            ui.name(f"entry {entry.name}", item)
        if (hidden := len(self._entries) - len(shown)) or not shown:
            text = f"{counted(hidden, 'other')} not shown" if hidden else "This folder is empty."
            ui.name("files left out", dpg.add_text(text, color=ui.style.colours["faint"], parent=self._list))

    def _pick(self, entry: Entry, _: bool) -> None:
        if entry.is_folder:
            return self._enter(self._folder / entry.name)
        if dpg.get_value(self._typed) == entry.name:
            return self._accept()
        dpg.set_value(self._typed, entry.name)
        for item in dpg.get_item_children(self._list, 1):
            if "Selectable" in dpg.get_item_type(item):
                dpg.set_value(item, item == self._ui.named[f"entry {entry.name}"])

    def _accept(self) -> None:
        saving, typed = self._wanted.saving, dpg.get_value(self._typed).strip().strip('"')
        try:
            path = self._folder / Path(typed).expanduser()
            if path.is_dir() and not self._wanted.folders:
                dpg.set_value(self._typed, "")
                return self._enter(path)
            path = saving(path) if saving else path
            if not saving and not path.exists():
                raise InputError(f"{path}: no such file")
        except (InputError, OSError) as error:
            return self._complain(str(error))
        self._chosen(path)

    def _complain(self, text: str) -> None:
        dpg.configure_item(self._problem, default_value=text, show=bool(text))


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
