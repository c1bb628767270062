"""Questions, and whatever else holds the window until it is answered."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import dearpygui.dearpygui as dpg

from shred_studio.editor.browsing import FileKind
from shred_studio.window.chooser import WIDTH_PX, Chooser, Wanted
from shred_studio.window.widgets import Item, Widgets

_QUESTION_PX, _BUTTON_PX, _PADDING_PX, _TOP_PX = 460, 110, (16, 12), 56


class Dialogs:
    """One at a time. Each opens two frames after it is asked for, when the one before has gone."""

    def __init__(self, ui: Widgets) -> None:
        self.ui = ui
        self._window: Item | None = None
        self._waiting: tuple[str, Callable[[], None]] | None = None
        self._back: Callable[[], object] | None = None
        self._delay = self._width = 0
        self._theme = ui.style.theme({}, WindowPadding=_PADDING_PX, WindowBorderSize=(1,))

    @property
    def open(self) -> bool:
        return self._window is not None or self._waiting is not None

    def close(self) -> None:
        if self._window is not None:
            dpg.delete_item(self._window)
        self._window = self._waiting = self._back = None

    def cancel(self) -> None:
        """Goes back to the dialog that led to this one, if any."""
        self._answer(self._back or (lambda: None))

    def refresh(self) -> None:
        self._delay -= 1
        if self._waiting and self._delay < 0:
            ui, (title, build), self._waiting = self.ui, self._waiting, None
            left = max(0, (dpg.get_viewport_client_width() - self._width) // 2 - ui.px(_PADDING_PX[0]))
            how = {"modal": True, "autosize": True, "no_title_bar": True, "min_size": (self._width, 1)}
            with dpg.window(pos=(left, ui.px(_TOP_PX)), **how) as self._window:
                dpg.bind_item_theme(self._window, self._theme)
                ui.name("dialog title", ui.styled(ui.text(title, wrap=False), "bold"))
                build()

    def show(self, title: str, build: Callable[[], None], width: int = WIDTH_PX) -> None:
        self.close()
        self._waiting, self._delay, self._width = (title, build), 2, self.ui.px(width)

    def ask(self, title: str, text: str, answers: Mapping[str, Callable[[], object]], cancel: str = "Cancel") -> None:
        def build() -> None:
            self.ui.name("dialog text", dpg.add_text(text, wrap=self._width))
            self.answers(answers, cancel)

        self.show(title, build, _QUESTION_PX)

    def tell(self, title: str, text: str) -> None:
        self.ask(title, text, {}, "OK")

    def answers(self, answers: Mapping[str, Callable[[], object]], cancel: str) -> None:
        """A dialog's last row. Each button closes it, and the first stands out."""
        ui, every = self.ui, {**answers, cancel: self._back or (lambda: None)}
        widths = [max(ui.px(_BUTTON_PX), ui.text_width(label) + ui.px(24)) for label in every]
        dpg.add_spacer(height=ui.px(6))
        with dpg.group(horizontal=True, indent=max(self._width - sum(widths) - ui.px(6) * (len(every) - 1), 0)):
            for k, (label, action) in enumerate(every.items()):
                button = ui.button(label, partial(self._answer, action), name=f"dialog {label}", primary=k == 0)
                dpg.set_item_width(button, widths[k])

    def choose_file(
        self,
        title: str,
        start: Path,
        chosen: Callable[[Path], object],
        *kinds: FileKind,
        saving: Callable[[Path], Path] | None = None,
        folders: bool = False,
        back: Callable[[], object] | None = None,
    ) -> None:
        """`saving` checks the typed path and completes its ending; the dialog then asks before it replaces a file.

        `back` opens the dialog that Cancel returns to.
        """

        def accept(path: Path) -> None:
            if saving and path.exists():
                self.ask("Replace the file?", f"{path} exists already.", {"Replace": partial(chosen, path)})
                self._back = partial(self.choose_file, title, path, chosen, *kinds, saving=saving, back=back)
            else:
                self._answer(partial(chosen, path))

        def build() -> None:
            Chooser(self.ui, start, Wanted(kinds, saving, folders), accept, self.cancel)

        self.show(title, build)
        self._back = back

    def _answer(self, action: Callable[[], object]) -> None:
        self.close()
        action()
