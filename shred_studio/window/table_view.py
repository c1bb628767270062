"""The table of rollouts. Only the lines in sight are widgets, so its cost does not grow with its rows."""

from collections.abc import Callable
from functools import partial

import dearpygui.dearpygui as dpg

from shred_studio.editor.sheet import NUMBER, VERDICT, Column, Sheet, Sorting
from shred_studio.window.style import SCROLLBAR_PX, TEXT_PX
from shred_studio.window.widgets import Item, Widgets

_LINE_PX, _HEADER_PX = 21, 38
_LINES_A_CLICK = 3  # of the wheel
_ARROWS = {False: "↑", True: "↓"}


class TableView:
    def __init__(self, ui: Widgets, sorting: Sorting, choose: Callable[[int], None]) -> None:
        """`choose` gets the row that was clicked."""
        self._ui, self._sorting, self._choose = ui, sorting, choose
        self._size = 0, 0
        self._built: object = None
        self._filled: object = None
        self._revealed: object = None
        self._lines: list[list[Item]] = []
        self._widths: list[int] = []
        self.rows: list[int] = []  # of the sheet, by line
        with dpg.group(horizontal=True, horizontal_spacing=1):
            self._frame = dpg.add_child_window(border=False, no_scrollbar=True, no_scroll_with_mouse=True)
            with dpg.child_window(border=False, width=ui.px(SCROLLBAR_PX) + 1) as self._bar:  # for its scrollbar alone
                self._extent = dpg.add_spacer()
        ui.name("table", self._frame)
        self._over_numbers = ui.style.theme({"faint": "Text"}, SelectableTextAlign=(1, 0))
        with dpg.theme() as self._theme, dpg.theme_component(dpg.mvAll):
            dpg.add_theme_style(dpg.mvStyleVar_CellPadding, ui.px(6), (ui.px(_LINE_PX) - ui.px(TEXT_PX)) / 2)
            dpg.add_theme_style(dpg.mvStyleVar_FramePadding, 0, 0)  # texts would make room for it
            dpg.add_theme_style(dpg.mvStyleVar_ItemSpacing, ui.px(6), ui.px(_LINE_PX) - ui.px(TEXT_PX))

    def resize(self, width: int, height: int) -> None:
        self._size = width, height
        dpg.configure_item(self._frame, width=width - self._ui.px(SCROLLBAR_PX) - 2, height=height)
        dpg.configure_item(self._bar, height=height)

    def wheel(self, clicks: float) -> None:
        """With Shift, the table scrolls sideways by itself."""
        if self._is_hovered() and not dpg.is_key_down(dpg.mvKey_ModShift):
            self._scroll_to(self._first - round(clicks * _LINES_A_CLICK))

    def refresh(self, sheet: Sheet | None, chosen: int | None) -> None:
        if sheet is None:
            return self._clear()
        widths = [self._width(sheet, column) for column in sheet.columns] if self._is_new(sheet) else self._widths
        if (key := (sheet.columns, widths, self._line_count)) != self._built:
            self._built, self._widths, self._filled = key, widths, None
            self._build(sheet)
        order = self._sorting.order(sheet)
        hidden = max(sheet.row_count - self._line_count, 0)
        dpg.configure_item(self._extent, height=max(self._size[1] + hidden * self._ui.px(_LINE_PX), 1))
        if chosen != self._revealed:
            self._revealed = chosen
            place = -1 if chosen is None else int((order == chosen).argmax())
            if place >= 0 and not 0 <= place - self._first < self._line_count:
                self._scroll_to(place - self._line_count // 2)
        first = min(self._first, hidden)
        if (shown := (sheet, self._sorting.key, first, chosen)) != self._filled:
            self._filled, self.rows = shown, order[first : first + self._line_count].tolist()
            self._fill(sheet, chosen)

    @property
    def _line_count(self) -> int:
        return max((self._size[1] - self._ui.px(_HEADER_PX + SCROLLBAR_PX)) // self._ui.px(_LINE_PX), 1)

    @property
    def _first(self) -> int:
        return round(float(dpg.get_y_scroll(self._bar)) / self._ui.px(_LINE_PX))

    def _scroll_to(self, line: int) -> None:
        dpg.set_y_scroll(self._bar, max(line, 0) * self._ui.px(_LINE_PX))

    def _is_hovered(self) -> bool:
        """The table is a window of its own within the frame, so the frame cannot say."""
        return any(dpg.is_item_hovered(line[0]) for line in self._lines)

    def _is_new(self, sheet: Sheet) -> bool:
        return not isinstance(self._filled, tuple) or self._filled[0] is not sheet

    def _clear(self) -> None:
        self._built = self._filled = None
        self.rows, self._lines = [], []
        dpg.delete_item(self._frame, children_only=True)
        dpg.configure_item(self._extent, height=1)

    def _width(self, sheet: Sheet, column: Column) -> int:
        texts = [*_heading(column, _ARROWS[True]).split("\n"), sheet.widest(column.name)]
        return max(map(self._ui.text_width, texts)) + 2

    def _build(self, sheet: Sheet) -> None:
        ui = self._ui
        dpg.delete_item(self._frame, children_only=True)
        scrolling = {"scrollX": True, "freeze_columns": 1, "height": -1, "policy": dpg.mvTable_SizingFixedFit}
        with dpg.table(parent=self._frame, header_row=False, pad_outerX=True, **scrolling) as self._table:
            for width in self._widths:
                dpg.add_table_column(width_fixed=True, init_width_or_weight=width)
            with dpg.table_row():
                for column in sheet.columns:
                    with dpg.table_cell():
                        heading = dpg.add_selectable(callback=partial(self._sort, column.name))
                        ui.name(f"column {column.name}", heading, f"{column.title}. Click to sort.")
                        dpg.bind_item_theme(
                            heading,
                            self._over_numbers if column.is_number and column.name != NUMBER else ui.style.faint,
                        )
            self._lines = [self._build_line(line, len(sheet.columns)) for line in range(self._line_count)]
        dpg.bind_item_theme(self._table, self._theme)

    def _build_line(self, line: int, cell_count: int) -> list[Item]:
        with dpg.table_row():
            first = dpg.add_selectable(span_columns=True, callback=partial(self._clicked, line))
            return [self._ui.name(f"line {line}", first), *(dpg.add_text() for _ in range(cell_count - 1))]

    def _fill(self, sheet: Sheet, chosen: int | None) -> None:
        colours, (sorted_by, descending) = self._ui.style.colours, self._sorting.key
        for column in sheet.columns:
            label = _heading(column, _ARROWS[descending] * (column.name == sorted_by))
            dpg.configure_item(self._ui.named[f"column {column.name}"], label=label, default_value=False)
        for line, (first, *cells) in enumerate(self._lines):
            row = self.rows[line] if line < len(self.rows) else None
            texts = [""] * len(sheet.columns) if row is None else sheet.texts(row)
            dpg.configure_item(first, label=texts[0], default_value=False, enabled=row is not None)
            tone = "accent" if row is not None and row == chosen else "stripe" if line % 2 == 0 else "panel"
            dpg.highlight_table_row(self._table, line + 1, (*colours[tone], 255))
            for cell, text, column, width in zip(cells, texts[1:], sheet.columns[1:], self._widths[1:], strict=True):
                alarming = row is not None and sheet.is_alarming(row, column.name)
                tone = "error" if alarming else "faint" if column.name == VERDICT else "text"
                indent = width - self._ui.text_width(text) if column.is_number else 0
                dpg.configure_item(cell, default_value=text, color=colours[tone], indent=indent)

    def _sort(self, name: str, _: bool) -> None:
        self._sorting.toggle(name)
        self._scroll_to(0)

    def _clicked(self, line: int, _: bool) -> None:
        dpg.set_value(self._lines[line][0], False)
        if line < len(self.rows):
            self._choose(self.rows[line])


def _heading(column: Column, arrow: str) -> str:
    return f"{column.label}\n{' '.join(filter(None, [column.unit, arrow])) or ' '}"
