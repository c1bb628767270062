"""What the tools add, and the lists of what the scenario holds."""

from collections.abc import Callable
from functools import partial

from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox
from shred_studio.window.list_rows import ListRows
from shred_studio.window.map_edit_form import MapEditList
from shred_studio.window.member_list import MemberList
from shred_studio.window.palette import PaletteForm
from shred_studio.window.parameters import ParameterList
from shred_studio.window.widgets import Section, Widgets


class LeftPanel:
    def __init__(
        self,
        session: Session,
        tools: Toolbox,
        ui: Widgets,
        scenes: Callable[[], str],
        turn: Callable[[int], None],
        offer_menu: Callable[[], object],
    ) -> None:
        self._ui, self._scenes, self._turn = ui, scenes, turn
        self._palette = PaletteForm(session, tools, ui)
        rows = ListRows(ui, offer_menu)
        self._sections: list[Section | ParameterList] = [
            Section(scenes, self._build_scenes),
            ParameterList(session, ui),
            MapEditList(session, ui, rows),
            MemberList(session, tools, ui, rows),
        ]

    def refresh(self) -> None:
        self._palette.refresh()
        for section in self._sections:
            section.refresh()

    def _build_scenes(self) -> None:
        ui = self._ui
        if self._scenes():
            with ui.heading_row("Scenes"):
                ui.icon_button("chevron-left", partial(self._turn, -1), "Previous scene (Page Up)", "Previous scene")
                ui.icon_button("chevron-right", partial(self._turn, 1), "Next scene (Page Down)", "Next scene")
            ui.note(self._scenes().capitalize())
