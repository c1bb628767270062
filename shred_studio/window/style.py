"""The widgets' colours, spacing and font."""

import dearpygui.dearpygui as dpg

from shred_studio.render.canvas import FONT

TEXT_PX, SCROLLBAR_PX = 17, 11
_PALETTES = {
    "dark": {
        "window": (17, 19, 23), "panel": (27, 30, 36), "field": (43, 47, 56), "hover": (58, 64, 76),
        "line": (52, 57, 67), "stripe": (33, 37, 44),
        "text": (226, 229, 235), "faint": (146, 153, 166), "accent": (44, 108, 168), "bright": (86, 180, 233),
        "warning": (245, 175, 70), "error": (255, 115, 110),
    },
    "light": {
        "window": (226, 228, 233), "panel": (247, 248, 250), "field": (226, 230, 236), "hover": (208, 215, 225),
        "line": (200, 205, 213), "text": (28, 32, 40), "faint": (98, 106, 120), "accent": (160, 202, 238),
        "bright": (0, 114, 178), "warning": (176, 96, 0), "error": (196, 36, 32), "stripe": (238, 240, 244),
    },
}  # fmt: skip
_USES = {
    "window": "WindowBg MenuBarBg TitleBg",
    "panel": "ChildBg PopupBg ScrollbarBg Tab",
    "field": "FrameBg Button Header TitleBgActive",
    "hover": "FrameBgHovered FrameBgActive ButtonHovered HeaderHovered TabHovered ScrollbarGrab",
    "line": "Border Separator",
    "text": "Text",
    "faint": "TextDisabled",
    "accent": "ButtonActive HeaderActive TabActive TextSelectedBg PlotHistogram",
    "bright": "CheckMark SliderGrab SliderGrabActive",
}


class Style:
    def __init__(self, name: str, scale: float) -> None:
        self.colours, self.scale = _PALETTES[name], scale
        with dpg.font_registry():
            dpg.bind_font(dpg.add_font(str(FONT), self.px(TEXT_PX)))
        with dpg.theme() as theme:
            for enabled in (True, False):
                with dpg.theme_component(dpg.mvAll, enabled_state=enabled):
                    self._fill(enabled)
        dpg.bind_theme(theme)
        with dpg.theme() as self.chosen, dpg.theme_component(dpg.mvAll):
            for use in (dpg.mvThemeCol_Button, dpg.mvThemeCol_ButtonHovered, dpg.mvThemeCol_Header):
                dpg.add_theme_color(use, self.colours["accent"])
        with dpg.theme() as self.faint, dpg.theme_component(dpg.mvAll):
            dpg.add_theme_color(dpg.mvThemeCol_Text, self.colours["faint"])

    def px(self, size: float) -> int:
        return round(size * self.scale)

    def _fill(self, enabled: bool) -> None:
        for name, uses in _USES.items():
            for use in uses.split():
                dpg.add_theme_color(
                    getattr(dpg, f"mvThemeCol_{use}"), self.colours["faint" if name == "text" and not enabled else name]
                )
        dpg.add_theme_color(dpg.mvThemeCol_ModalWindowDimBg, (0, 0, 0, 120))
        for use in (dpg.mvPlotCol_FrameBg, dpg.mvPlotCol_PlotBg, dpg.mvPlotCol_LegendBg):
            dpg.add_theme_color(use, self.colours["panel"], category=dpg.mvThemeCat_Plots)
        for use in ("FrameRounding", "GrabRounding", "TabRounding", "PopupRounding", "WindowRounding"):
            dpg.add_theme_style(getattr(dpg, f"mvStyleVar_{use}"), self.px(4))
        for use, x, y in (("WindowPadding", 10, 8), ("FramePadding", 7, 3), ("ItemSpacing", 6, 5)):
            dpg.add_theme_style(getattr(dpg, f"mvStyleVar_{use}"), self.px(x), self.px(y))
        dpg.add_theme_style(dpg.mvStyleVar_ScrollbarSize, self.px(SCROLLBAR_PX))


def line_theme(colour: tuple[int, ...], weight: float = 1.5) -> int | str:
    with dpg.theme() as theme, dpg.theme_component(dpg.mvAll):
        dpg.add_theme_color(dpg.mvPlotCol_Line, colour, category=dpg.mvThemeCat_Plots)
        dpg.add_theme_style(dpg.mvPlotStyleVar_LineWeight, weight, category=dpg.mvThemeCat_Plots)
    return theme
