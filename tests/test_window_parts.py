"""What the window is made of, as far as that needs no display."""

import pytest
from fontTools.ttLib import TTFont

from shred_sim.files import asset
from shred_studio.editor.toolbox import tool_classes
from shred_studio.editor.wording import counted, kmh_text, speed_text
from shred_studio.window.icons import ICONS


@pytest.mark.parametrize("weight", ["Regular", "Bold"])
def test_the_fonts_hold_each_icon_where_the_window_looks_for_it(weight):
    glyphs = TTFont(asset("fonts", f"Window-{weight}.ttf")).getBestCmap()
    assert [glyphs.get(ord(letter)) for letter in ICONS.values()] == list(ICONS), "run python -m tools.fonts"


def test_each_tool_has_an_icon_of_its_own():
    icons = [tool.icon for tool in tool_classes()]
    assert len(set(icons) & set(ICONS)) == len(icons)


def test_quantities_are_worded():
    assert speed_text(25 / 3) == "8.3 m/s (30 km/h)"
    assert [kmh_text(5, 10), kmh_text(5, 5.01), kmh_text(-5, -0.01)] == ["18–36 km/h", "18 km/h", "-18 to 0 km/h"]
    assert [counted(1, "rollout"), counted(1200, "rollout")] == ["1 rollout", "1,200 rollouts"]
