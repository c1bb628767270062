"""Questions and the file chooser. Dear PyGui's own chooser changes typed endings and overwrites without asking."""

from collections.abc import Callable, Mapping
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_sim.errors import InputError
from shred_studio.window.widgets import Item, Widgets

_MOST_ENTRIES = 2000


class Dialogs:
    """One at a time. Each opens two frames after it is asked for, when the one before has gone."""

    def __init__(self, ui: Widgets) -> None:
        self.ui = ui
        self._window: Item | None = None
        self._waiting: tuple[str, Callable[[], None]] | None = None
        self._delay = 0

    @property
    def open(self) -> bool:
        return self._window is not None or self._waiting is not None

    def close(self) -> None:
        if self._window is not None:
            dpg.delete_item(self._window)
        self._window = self._waiting = None

    def refresh(self) -> None:
        self._delay -= 1
        if self._waiting and self._delay < 0:
            (title, build), self._waiting = self._waiting, None
            place = (max(0, (dpg.get_viewport_client_width() - self.ui.px(580)) // 2), self.ui.px(90))
            with dpg.window(label=title, modal=True, autosize=True, no_close=True, pos=place) as self._window:
                dpg.add_spacer(width=self.ui.px(560))
                build()

    def show(self, title: str, build: Callable[[], None]) -> None:
        self.close()
        self._waiting, self._delay = (title, build), 2

    def ask(self, title: str, text: str, answers: Mapping[str, Callable[[], object]], cancel: str = "Cancel") -> None:
        def answer(action: Callable[[], object]) -> Callable[[], None]:
            def run() -> None:
                self.close()
                action()

            return run

        def build() -> None:
            self.ui.name("dialog text", dpg.add_text(text, wrap=self.ui.px(560)))
            dpg.add_spacer(height=self.ui.px(6))
            with dpg.group(horizontal=True):
                for label, action in {**answers, cancel: lambda: None}.items():
                    self.ui.button(label, answer(action), name=f"dialog {label}", width=110)

        self.show(title, build)

    def tell(self, title: str, text: str) -> None:
        self.ask(title, text, {}, "OK")

    def choose_file(
        self,
        title: str,
        start: Path,
        chosen: Callable[[Path], object],
        *,
        saving: Callable[[Path], Path] | None = None,
        folders: bool = False,
        extras: Callable[[], None] | None = None,
    ) -> None:
        """`saving` checks the typed path and completes its ending; the dialog then asks before it replaces a file."""
        self.show(title, lambda: _Chooser(self, start, chosen, saving, folders).build(extras))


class _Chooser:
    def __init__(
        self,
        dialogs: Dialogs,
        start: Path,
        chosen: Callable[[Path], object],
        saving: Callable[[Path], Path] | None,
        folders: bool,
    ) -> None:
        self._dialogs, self._ui, self._chosen, self._saving, self._folders = (
            dialogs,
            dialogs.ui,
            chosen,
            saving,
            folders,
        )
        self._folder, self._name = (start, "") if start.is_dir() else (start.parent, start.name)

    def build(self, extras: Callable[[], None] | None) -> None:
        ui, width = self._ui, self._ui.px(560)
        self._place = dpg.add_text(color=ui.style.colours["faint"], wrap=width)
        self._list = dpg.add_child_window(width=width, height=ui.px(230))
        self._typed = dpg.add_input_text(
            default_value=self._name,
            hint="Name or path",
            width=width,
            on_enter=True,
            auto_select_all=True,
            callback=lambda _: self._accept(),
        )
        ui.name("file name", self._typed)
        if extras:
            with dpg.group(width=0):
                extras()
        self._problem = dpg.add_text(color=ui.style.colours["error"], wrap=width)
        with dpg.group(horizontal=True):
            ui.button("Save" if self._saving else "Open", self._accept, name="dialog OK", width=110)
            ui.button("Cancel", self._dialogs.close, name="dialog Cancel", width=110)
        self._enter(self._folder)
        dpg.focus_item(self._typed)

    def _enter(self, folder: Path) -> None:
        try:
            entries = sorted(
                (p for p in folder.iterdir() if not p.name.startswith(".")),
                key=lambda p: (not p.is_dir(), p.name.lower()),
            )
        except OSError as error:
            return dpg.set_value(self._problem, f"{folder}: {error.strerror}")
        self._folder = folder.resolve()
        dpg.set_value(self._place, str(self._folder))
        dpg.delete_item(self._list, children_only=True)
        for path in (self._folder / "..", *entries[:_MOST_ENTRIES]):
            label = path.name.encode(errors="replace").decode() + "/" * path.is_dir()
            dpg.add_selectable(label=label, parent=self._list, disable_popup_close=True, callback=self._picker(path))

    def _picker(self, path: Path) -> Callable[[bool], None]:
        def pick(_: bool) -> None:
            for item in dpg.get_item_children(self._list, 1):
                dpg.set_value(item, False)
            if path.is_dir():
                self._enter(path)
            elif dpg.get_value(self._typed) == path.name:
                self._accept()
            else:
                dpg.set_value(self._typed, path.name)

        return pick

    def _accept(self) -> None:
        typed = dpg.get_value(self._typed).strip().strip('"')
        path = self._folder / Path(typed).expanduser()
        try:
            if path.is_dir() and not self._folders:
                dpg.set_value(self._typed, "")
                return self._enter(path)
            path = self._saving(path) if self._saving else path
            if self._saving and path.exists():
                return self._dialogs.ask(
                    "Replace the file?", f"{path} exists already.", {"Replace": lambda: self._chosen(path)}
                )
            if not self._saving and not path.exists():
                raise InputError(f"{path}: no such file")
        except (InputError, OSError) as error:
            return dpg.set_value(self._problem, str(error))
        self._dialogs.close()
        self._chosen(path)
