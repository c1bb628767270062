"""The plot beside the table: a scatter, or a sweep's curve or heat map. A click on it replays a rollout."""

from collections.abc import Callable
from functools import partial
from itertools import product

import dearpygui.dearpygui as dpg
import numpy as np
from matplotlib import colormaps

from shred_studio.editor.charts import HeatMap, Points, Scale
from shred_studio.editor.tables import Tables
from shred_studio.window.widgets import FieldSection, Item, Section, Widgets

Colour = tuple[int, ...]
_HEAT = colormaps["YlOrRd"]  # darker is worse
_KEY_PX, _KEY_STEPS, _BY_PX = 74, 48, 28
_ARROW_PX = 32  # what a drop-down list needs beside its text
_AXES_PX = 44  # about what they take of a plot
_CELL_OUTLINES = ((255, 255, 255), 0, 4), ((20, 22, 28), 0, 2.5)  # colours, and how far inside the cell they lie
_MARKER_PX, _CROWDED_MARKER_PX, _CROWD = 3.2, 1.8, 1000
_PLAIN = {"height": -1, "no_menus": True, "no_mouse_pos": True, "no_box_select": True, "no_title": True}


class ChartView:
    def __init__(self, ui: Widgets, tables: Tables, choose: Callable[[int], None]) -> None:
        """`choose` gets the row that was clicked."""
        self._ui, self._tables, self._choose, self._width = ui, tables, choose, 1
        self._mark: Item | None = None  # of the chosen rollout
        self._marked: object = None
        self._themes: dict[tuple[object, ...], Item] = {}
        with dpg.item_handler_registry() as self._clicks:
            dpg.add_item_clicked_handler(dpg.mvMouseButton_Left, callback=lambda _: self._clicked())
        with dpg.theme() as self._plot_theme, dpg.theme_component(dpg.mvAll):
            dpg.add_theme_style(dpg.mvPlotStyleVar_PlotPadding, ui.px(4), ui.px(3), category=dpg.mvThemeCat_Plots)
            dpg.add_theme_style(dpg.mvPlotStyleVar_LabelPadding, ui.px(4), ui.px(2), category=dpg.mvThemeCat_Plots)
            dpg.add_theme_style(dpg.mvPlotStyleVar_PlotMinSize, 1, 1, category=dpg.mvThemeCat_Plots)
            dpg.add_theme_color(dpg.mvPlotCol_AxisText, ui.style.colours["faint"], category=dpg.mvThemeCat_Plots)
        self._sections = FieldSection(ui, self._axes_key, self._build_axes), Section(self._chart_key, self._build)

    def resize(self, width: int) -> None:
        self._width = width

    def refresh(self, chosen: int | None) -> None:
        for section in self._sections:
            section.refresh()
        chart = self._tables.chart
        if chart and self._mark and self._marked != (wanted := (self._mark, chosen, self._plot_size)):
            self._marked = wanted
            places = chart.xy[chart.rows == chosen]
            if isinstance(chart, Points):
                dpg.set_value(self._mark, places.T.tolist())
            else:
                self._outline_cell(places, chart)

    def _outline_cell(self, places: np.ndarray, chart: HeatMap) -> None:
        """Light inside dark, which shows on any of the colours. A line's thickness would be in the plot's units."""
        dpg.delete_item(self._mark, children_only=True)
        size = np.maximum(np.subtract(self._plot_size, self._ui.px(_AXES_PX)), 1)
        pixel = self._ui.style.scale * np.ptp([chart.x.limits, chart.y.limits], axis=1) / size
        for middle, (colour, outer_px, inner_px) in product(places, _CELL_OUTLINES):
            outer, inner = (np.maximum(chart.cell / 2 - inset * pixel, 0) for inset in (outer_px, inner_px))
            for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
                along = outer * np.abs(side[::-1])
                corners = (middle + outer * side + along).tolist(), (middle + inner * side - along).tolist()
                dpg.draw_rectangle(*corners, color=(0, 0, 0, 0), fill=colour, thickness=0, parent=self._mark)

    @property
    def _plot_size(self) -> tuple[int, int]:
        width, height = dpg.get_item_rect_size(self._ui.named["chart"])
        return width, height

    def _axes_key(self) -> object:
        return [(self._tables.choices(axis), self._tables.axis(axis)) for axis in "xy"], self._width

    def _chart_key(self) -> object:
        return self._tables.chart

    def _build_axes(self) -> None:
        ui, tables = self._ui, self._tables
        if tables.sheet is None:
            return
        room = self._width - ui.px(_BY_PX + 2 * _ARROW_PX)
        texts = [tables.axis_title(axis) for axis in "yx"]
        if sum(map(ui.text_width, texts)) > room:
            texts = [tables.axis_title(axis, short=True) for axis in "yx"]
        shares = np.divide(widths := [ui.text_width(text) + 1 for text in texts], sum(widths))
        with dpg.group(horizontal=True):
            self._add_choice("Plot", "y", texts[0], int(room * shares[0]))
            ui.text("by", "faint", wrap=False)
            self._add_choice("Plot by", "x", texts[1], int(room * shares[1]))

    def _add_choice(self, name: str, axis: str, text: str, text_px: int) -> None:
        ui, tables = self._ui, self._tables
        item = ui.combo(name, tables.choices(axis), tables.axis(axis), partial(tables.set_axis, axis))
        dpg.configure_item(item, width=text_px + ui.px(_ARROW_PX), default_value=ui.shortened(text, text_px))

    def _build(self) -> None:
        chart, self._mark = self._tables.chart, None
        if chart is None:
            return
        is_map = isinstance(chart, HeatMap)
        with dpg.group(horizontal=True, horizontal_spacing=0):
            with dpg.plot(width=-self._ui.px(_KEY_PX) if is_map else -1, **_PLAIN) as plot:
                self._axis(dpg.mvXAxis, chart.x, is_map)
                axis = self._axis(dpg.mvYAxis, chart.y, is_map)
                if isinstance(chart, HeatMap):
                    _draw_cells(chart.xy, chart.cell, chart.badness)
                    self._mark = dpg.add_draw_layer()  # the cells would cover a series
                else:
                    self._build_points(chart, axis)
                    self._mark = self._series(axis, chart.xy[:0], dpg.mvPlotMarker_Circle, "text", 2 * _MARKER_PX, 0)
            dpg.bind_item_handler_registry(self._ui.name("chart", plot), self._clicks)
            dpg.bind_item_theme(plot, self._plot_theme)
            if isinstance(chart, HeatMap):
                self._build_key(chart)

    def _axis(self, which: int, scale: Scale, tight: bool) -> Item:
        label = scale.title
        axis = dpg.add_plot_axis(which, label=label, no_label=not label, no_highlight=True, no_gridlines=tight)
        dpg.set_axis_limits(axis, *(scale.limits if tight else scale.padded))
        if ticks := scale.ticks:
            dpg.set_axis_ticks(axis, ticks)
        return axis

    def _build_points(self, chart: Points, axis: Item) -> None:
        if chart.band is not None:
            (x, y), (low, high), colour = chart.xy.T.tolist(), chart.band.T.tolist(), self._ui.style.colours["bright"]
            for series in (dpg.add_shade_series(x, low, y2=high, parent=axis), dpg.add_line_series(x, y, parent=axis)):
                dpg.bind_item_theme(series, self._theme(dpg.mvPlotMarker_None, colour, 0, 50))
        size = _CROWDED_MARKER_PX if len(chart.xy) > _CROWD else _MARKER_PX
        self._series(axis, chart.xy[~chart.failed], dpg.mvPlotMarker_Circle, "bright", size, 150)
        self._series(axis, chart.xy[chart.failed], dpg.mvPlotMarker_Cross, "error", 1.5 * size, 255)

    def _series(self, axis: Item, xy: np.ndarray, marker: int, tone: str, size: float, opacity: int) -> Item:
        series = dpg.add_scatter_series(*xy.T.tolist(), parent=axis)
        dpg.bind_item_theme(series, self._theme(marker, self._ui.style.colours[tone], size, opacity))
        return series

    def _theme(self, marker: int, colour: Colour, size: float, opacity: int) -> Item:
        if (key := (marker, colour, size, opacity)) not in self._themes:
            plots, scale = dpg.mvThemeCat_Plots, self._ui.style.scale
            with dpg.theme() as self._themes[key], dpg.theme_component(dpg.mvAll):
                for use in (dpg.mvPlotCol_Line, dpg.mvPlotCol_MarkerOutline):
                    dpg.add_theme_color(use, colour, category=plots)
                for use in (dpg.mvPlotCol_Fill, dpg.mvPlotCol_MarkerFill):
                    dpg.add_theme_color(use, (*colour, opacity), category=plots)
                dpg.add_theme_style(dpg.mvPlotStyleVar_Marker, marker, category=plots)
                dpg.add_theme_style(dpg.mvPlotStyleVar_MarkerSize, size * scale, category=plots)
                for use in (dpg.mvPlotStyleVar_LineWeight, dpg.mvPlotStyleVar_MarkerWeight):
                    dpg.add_theme_style(use, 1.5 * scale, category=plots)
        return self._themes[key]

    def _build_key(self, chart: HeatMap) -> None:
        (low, high), shares = chart.colour.limits, (np.arange(_KEY_STEPS) + 0.5) / _KEY_STEPS
        with dpg.plot(width=-1, **_PLAIN) as key:
            across = self._axis(dpg.mvXAxis, Scale(" ", (0.0, 1.0)), True)  # as tall as the map's, but blank
            dpg.set_axis_ticks(across, ((" ", 0.0),))
            dpg.configure_item(self._axis(dpg.mvYAxis, chart.colour, True), opposite=True)
            xy = np.column_stack([np.full(_KEY_STEPS, 0.5), low + shares * (high - low)])
            _draw_cells(xy, np.array([1, (high - low) / _KEY_STEPS]), shares if chart.higher_is_worse else 1 - shares)
        dpg.bind_item_theme(key, self._plot_theme)

    def _clicked(self) -> None:
        chart = self._tables.chart
        if chart and (row := chart.row_at(tuple(dpg.get_plot_mouse_pos()), self._plot_size)) is not None:
            self._choose(row)


def _draw_cells(middles: np.ndarray, cell: np.ndarray, badness: np.ndarray) -> None:
    for middle, colour in zip(middles, _HEAT(badness, bytes=True).tolist(), strict=True):
        corners = (middle - cell / 2).tolist(), (middle + cell / 2).tolist()
        dpg.draw_rectangle(*corners, color=colour, fill=colour, thickness=0)
