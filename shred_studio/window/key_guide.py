"""The dialog that lists the keys and what the mouse does."""

import dearpygui.dearpygui as dpg

from shred_studio.window.dialogs import Dialogs

Keys = dict[str, list[tuple[str, str]]]  # by heading: a shortcut, and what it does
_MOUSE = [
    ("Wheel", "Zoom at the pointer"),
    ("Right drag", "Pan, with any tool"),
    ("Right click", "What can be done here"),
    ("Drag", "Change a number"),
    ("Double click", "Type a number"),
]
_COLUMNS = (("Tools",), ("File", "Edit", "Mouse"), ("View", "Run"))
_COLUMN_PX, _KEY_PX = (208, 290, 290), (60, 104, 76)


def show_keys(dialogs: Dialogs, keys: Keys) -> None:
    ui, keys = dialogs.ui, keys | {"Mouse": _MOUSE}

    def build() -> None:
        with dpg.group(horizontal=True) as table:
            dpg.bind_item_theme(table, ui.style.theme({}, ItemSpacing=(6, 3), FramePadding=(0, 0)))
            for headings, width, key_px in zip(_COLUMNS, _COLUMN_PX, _KEY_PX, strict=True):
                with dpg.group():
                    for heading in headings:
                        dpg.add_spacer(width=ui.px(width), height=ui.px(4))
                        ui.styled(ui.text(heading, wrap=False), "bold")
                        for key, does in keys[heading]:
                            with dpg.group(horizontal=True, xoffset=ui.px(key_px)):
                                ui.text(key, "bright", wrap=False)
                                ui.text(does.removesuffix("…").partition(" (")[0], wrap=False)
        dialogs.answers({}, "Close")

    dialogs.show("Mouse and keys", build, sum(_COLUMN_PX) + 12)
