"""The widgets' colours, spacing and fonts."""

import dearpygui.dearpygui as dpg

from shred_sim.files import asset

Colour = tuple[int, ...]
TEXT_PX, SCROLLBAR_PX = 17, 11
_DISABLED_MENU_ALPHA = 0.4
_TINT = 56  # of 255
_FONTS = {
    "text": ("Regular", TEXT_PX),
    "small": ("Regular", 15),
    "bold": ("Bold", TEXT_PX),
    "icons": ("Regular", 21),
    "title": ("Bold", 30),
}
_PALETTES: dict[str, dict[str, Colour]] = {
    "dark": {
        "window": (14, 16, 20), "panel": (25, 28, 34), "popup": (32, 36, 44), "stripe": (31, 35, 42),
        "field": (40, 44, 54), "hover": (55, 61, 74), "line": (46, 51, 61),
        "text": (228, 231, 237), "faint": (150, 157, 171), "disabled": (92, 98, 111),
        "accent": (38, 84, 132), "bright": (86, 180, 233), "primary": (36, 116, 204), "lit": (56, 136, 224),
        "warning": (245, 175, 70), "error": (255, 115, 110),
    },
    "light": {
        "window": (228, 231, 236), "panel": (250, 251, 252), "popup": (255, 255, 255), "stripe": (242, 244, 247),
        "field": (233, 236, 241), "hover": (215, 221, 230), "line": (212, 217, 224),
        "text": (26, 30, 38), "faint": (96, 104, 118), "disabled": (166, 172, 183),
        "accent": (190, 219, 245), "bright": (0, 114, 178), "primary": (20, 108, 196), "lit": (40, 126, 212),
        "warning": (166, 90, 0), "error": (196, 36, 32),
    },
}  # fmt: skip
_EVERY_PALETTE = {"clear": (0, 0, 0, 0), "white": (255, 255, 255), "shade": (0, 0, 0, 130)}
_USES = {
    "window": "WindowBg MenuBarBg",
    "panel": "ChildBg TabSelected",
    "popup": "PopupBg TitleBg TitleBgActive",
    "stripe": "TableRowBgAlt",
    "field": "FrameBg Button Header TableHeaderBg",
    "hover": "FrameBgHovered FrameBgActive ButtonHovered HeaderHovered TabHovered ScrollbarGrab",
    "line": "Border Separator TableBorderLight TableBorderStrong",
    "text": "Text InputTextCursor",
    "faint": "TextDisabled ScrollbarGrabHovered ScrollbarGrabActive",
    "accent": "ButtonActive HeaderActive TextSelectedBg PlotHistogram",
    "bright": "CheckMark SliderGrab SliderGrabActive SeparatorHovered SeparatorActive TabSelectedOverline",
    "clear": "Tab ScrollbarBg BorderShadow NavCursor",
    "shade": "ModalWindowDimBg",
}
_WHEN_DISABLED = {
    "disabled": "Text CheckMark SliderGrab SliderGrabActive",
    "stripe": "Button ButtonHovered ButtonActive FrameBg FrameBgHovered FrameBgActive",
    "clear": "HeaderHovered HeaderActive",
}
# A theme for the whole window reaches disabled widgets only type by type.
_CAN_BE_DISABLED = "Button Checkbox Combo DragDouble InputInt InputText Selectable SliderFloat SliderInt"
_SIZES: dict[str, tuple[float, ...]] = {
    "WindowPadding": (10, 8), "FramePadding": (7, 3), "ItemSpacing": (6, 5), "ItemInnerSpacing": (6, 4),
    "FrameRounding": (4,), "GrabRounding": (3,), "TabRounding": (0,), "PopupRounding": (6,), "WindowRounding": (8,),
    "ScrollbarSize": (SCROLLBAR_PX,), "ScrollbarRounding": (6,), "GrabMinSize": (8,), "TabBarBorderSize": (0,),
    "TabBarOverlineSize": (2,), "WindowBorderSize": (0,), "ChildRounding": (0,),
}  # fmt: skip


class Style:
    def __init__(self, name: str, scale: float) -> None:
        self.colours, self.scale = _PALETTES[name] | _EVERY_PALETTE, scale
        self.fonts = {use: _font(weight, self.px(size)) for use, (weight, size) in _FONTS.items()}
        dpg.bind_font(self.fonts["text"])
        self._bind()
        self.chosen = self.theme({"accent": "Button ButtonHovered Header HeaderHovered"})
        self.faint = self.theme({"faint": "Text"})
        self.primary = self.theme({"primary": "Button ButtonActive", "lit": "ButtonHovered", "white": "Text"})
        of_tabs = {"FramePadding": (9, 5), "ItemInnerSpacing": (0, 0), "ItemSpacing": (0, 0)}
        self.tabs = self.theme({"clear": "ChildBg"}, **of_tabs)
        self.page = self.theme({"panel": "ChildBg"}, **{key: _SIZES[key] for key in of_tabs})
        self.caption = self.theme({"clear": "Button ButtonHovered ButtonActive", "faint": "Text"}, FramePadding=(0, 0))
        self.quiet_slider = self.theme({"accent": "SliderGrab SliderGrabActive"})  # its text stays legible on the grab
        self.tight = self.theme({}, ItemSpacing=(6, 1))
        self.unpadded = self.theme({}, FramePadding=(0, 0))
        self.fold = self.theme({"clear": "Button"}, FramePadding=(2, 3), ButtonTextAlign=(0, 0.5))
        self.flat = self.theme({"clear": "Button"}, FramePadding=(0, 3))
        self.flat_chosen = self.theme({"accent": "Button ButtonHovered"}, FramePadding=(0, 3))

    def px(self, size: float) -> int:
        return round(size * self.scale)

    def theme(self, uses: dict[str, str], **sizes: tuple[float, ...]) -> int | str:
        """For single widgets. `uses` names what each colour is for, in Dear ImGui's words, as `sizes` do."""
        with dpg.theme() as theme:
            with dpg.theme_component(dpg.mvAll):
                self._add(uses, sizes)
            with dpg.theme_component(dpg.mvAll, enabled_state=False):
                self._add({"clear": "Button ButtonHovered ButtonActive"} if "clear" in uses else {}, sizes)
        return theme

    def tinted(self, colour: Colour, chosen: bool) -> int | str:
        """For an icon button that stands for something of that colour."""
        with dpg.theme() as theme, dpg.theme_component(dpg.mvAll):
            self._add({}, {"FramePadding": (0, 3), "FrameBorderSize": (chosen,)})
            for use in (dpg.mvThemeCol_Text, dpg.mvThemeCol_Border):
                dpg.add_theme_color(use, colour)
            for use in (dpg.mvThemeCol_Button, dpg.mvThemeCol_ButtonHovered) * chosen:
                dpg.add_theme_color(use, (*colour[:3], _TINT))
        return theme

    def _bind(self) -> None:
        with dpg.theme() as theme:
            with dpg.theme_component(dpg.mvAll):
                self._add(_USES, _SIZES)
                dpg.add_theme_style(dpg.mvStyleVar_DisabledAlpha, _DISABLED_MENU_ALPHA)
                for use in (dpg.mvPlotCol_FrameBg, dpg.mvPlotCol_PlotBg, dpg.mvPlotCol_LegendBg):
                    dpg.add_theme_color(use, self.colours["panel"], category=dpg.mvThemeCat_Plots)
            for kind in _CAN_BE_DISABLED.split():
                with dpg.theme_component(getattr(dpg, f"mv{kind}"), enabled_state=False):
                    self._add(_WHEN_DISABLED, {})
        dpg.bind_theme(theme)

    def _add(self, uses: dict[str, str], sizes: dict[str, tuple[float, ...]]) -> None:
        for name, targets in uses.items():
            for target in targets.split():
                dpg.add_theme_color(getattr(dpg, f"mvThemeCol_{target}"), self.colours[name])
        for target, size in sizes.items():
            shares = target.endswith("Align")
            dpg.add_theme_style(getattr(dpg, f"mvStyleVar_{target}"), *(size if shares else map(self.px, size)))


def _font(weight: str, size_px: int) -> str:
    """Each is loaded once, however often the style changes."""
    if not dpg.does_item_exist(tag := f"font {weight} {size_px}"):
        with dpg.font_registry():
            dpg.add_font(str(asset("fonts", f"Window-{weight}.ttf")), size_px, tag=tag)
    return tag


def line_theme(colour: Colour, weight: float = 1.5) -> int | str:
    with dpg.theme() as theme, dpg.theme_component(dpg.mvAll):
        dpg.add_theme_color(dpg.mvPlotCol_Line, colour, category=dpg.mvThemeCat_Plots)
        dpg.add_theme_style(dpg.mvPlotStyleVar_LineWeight, weight, category=dpg.mvThemeCat_Plots)
    return theme
