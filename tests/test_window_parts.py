"""What the window is made of, as far as that needs no display."""

from pathlib import Path

import pytest
import shapely
from fontTools.ttLib import TTFont

import shred_studio
from shred_sim.files import asset
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import builtin_names
from shred_studio.editor import browsing, thumbnails
from shred_studio.editor.document import Document
from shred_studio.editor.examples import examples
from shred_studio.editor.panels import MENU_PX, Panels
from shred_studio.editor.parameter_edits import typed_number
from shred_studio.editor.preferences import Preferences
from shred_studio.editor.toolbox import tool_classes
from shred_studio.editor.wording import counted, in_mps, kmh_text, speed_text, with_kmh
from shred_studio.render.theme import THEMES
from shred_studio.window.display import Display
from shred_studio.window.icons import ICONS


@pytest.mark.parametrize("weight", ["Regular", "Bold"])
def test_the_fonts_hold_each_icon_where_the_window_looks_for_it(weight):
    glyphs = TTFont(asset("fonts", f"Window-{weight}.ttf")).getBestCmap()
    assert [glyphs.get(ord(letter)) for letter in ICONS.values()] == list(ICONS), "run python -m tools.fonts"


def test_each_icon_is_used():
    source = "".join(path.read_text("utf-8") for path in Path(shred_studio.__file__).parent.rglob("*.py"))
    assert [name for name in ICONS if f'"{name}"' not in source] == []


def test_each_tool_has_an_icon_of_its_own():
    icons = [tool.icon for tool in tool_classes()]
    assert len(set(icons) & set(ICONS)) == len(icons)


def test_quantities_are_worded():
    assert speed_text(25 / 3) == "8.3 m/s (30 km/h)"
    assert [kmh_text(5, 10), kmh_text(5, 5.01), kmh_text(-5, -0.01)] == ["18–36 km/h", "18 km/h", "-18 to 0 km/h"]
    assert with_kmh("change speed to 10 m/s at 2 m/s²") == "change speed to 10 m/s (36 km/h) at 2 m/s²"
    assert with_kmh("wanted speed 10.0 m/s; gap 4 m") == "wanted speed 10.0 m/s (36 km/h); gap 4 m"
    assert "km/h" not in with_kmh("change speed to $v / 3.6 m/s")
    assert [counted(1, "rollout"), counted(1200, "rollout")] == ["1 rollout", "1,200 rollouts"]


@pytest.mark.parametrize(
    ("typed", "mps"),
    [
        ("36 km/h", 10),
        ("36KPH", 10),
        ("10 mph", 4.4704),
        ("7 m/s", 7),
        ("30 + 6 km/h", 10),
        ("$v km/h", 20),
        ("$vmph", 3),
    ],
)
def test_a_speed_may_be_typed_with_its_unit(typed, mps):
    assert float(typed_number(in_mps(typed), {"v": 72.0, "vmph": 3.0})) == pytest.approx(mps)


@pytest.mark.parametrize("size", [(960, 600), (1280, 720), (1920, 1080)])
@pytest.mark.parametrize("panels", [Panels(), Panels(5000, 5000, 5000, 0.75), Panels(-1, 0, 1, 0.01)])
@pytest.mark.parametrize("drawer_open", [False, True])
def test_panels_fill_the_window_once_and_leave_room_for_the_map(size, panels, drawer_open):
    boxes = panels.boxes(*size, drawer_open, plots=True)
    shapes = [shapely.box(x, y, x + w, y + h) for name, (x, y, w, h) in boxes.items() if name != "start"]
    assert sum(shape.area for shape in shapes) == pytest.approx(size[0] * (size[1] - MENU_PX))
    assert shapely.union_all(shapes).area == pytest.approx(size[0] * (size[1] - MENU_PX))
    assert boxes["map"].width >= 340 and boxes["map"].height >= 200


def test_in_a_low_window_the_timeline_makes_way_for_the_map_and_the_table():
    closed, opened = (Panels().boxes(1280, 720, drawer_open, plots=True) for drawer_open in (False, True))
    assert opened["map"].height > 340 and opened["timeline"].height < 80 < 200 < closed["timeline"].height


def test_a_window_too_small_for_its_scale_still_has_a_map():
    assert min(Panels().boxes(480, 300, True, True)["map"]) > 0


@pytest.mark.parametrize("name", ["left", "right", "timeline", "drawer"])
def test_a_divider_follows_the_pointer(name):
    panels, (x, y) = Panels(), {"left": (400, 0), "right": (1300, 0)}.get(name, (0, 450))
    panels.drag(name, x, y, panels.boxes(1920, 1080, True, True))
    box = panels.boxes(1920, 1080, True, True)[f"{name} divider"]
    assert (box.x + box.width / 2 if x else box.y + box.height / 2) == pytest.approx(x or y)


@pytest.mark.parametrize(
    ("display", "scale"),
    [
        (Display(1920, 1080), 1), (Display(1366, 768, 96), 1), (Display(2560, 1440), 1.25), (Display(3840, 2160), 2),
        (Display(3840, 2160, 96), 1), (Display(2880, 1800, 192), 2), (Display(1920, 1080, 192), 1.5),
        (Display(1024, 600), 1), (Display(5760, 1080), 1),
    ],
)  # fmt: skip
def test_the_scale_follows_the_display_and_the_window_fits_it(display, scale):
    width, height = display.window_size(display.scale)
    assert display.scale == scale and width <= display.width and height <= display.height


@pytest.mark.parametrize(("stored", "chosen"), [(1.0, False), (1.5, True)])
def test_a_scale_from_the_first_release_counts_as_chosen_unless_it_is_the_default(
    stored, chosen, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHRED_STUDIO_HOME", str(tmp_path))
    (tmp_path / "preferences.json").write_text(f'{{"theme":"light","scale":{stored},"recent":["a.yaml"]}}')
    loaded = Preferences.load()
    assert (loaded.scale, loaded.scale_chosen, loaded.recent) == (stored, chosen, ["a.yaml"])
    loaded.scale, loaded.panels.left = 2.0, 300
    loaded.save()
    assert (Preferences.load().scale_chosen, Preferences.load().panels.left) == (chosen, 300)


def test_the_chooser_lists_folders_and_the_files_that_are_wanted(tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("B.YAML", "a.tfrecord-00000-of-01000", "notes.txt", ".hidden.yaml", "town.osm.gz"):
        (tmp_path / name).touch()

    def listed(kind, search=""):
        return [entry.name for entry in browsing.filtered(browsing.entries_of(tmp_path), kind, search)]

    assert listed(browsing.OPENABLE) == ["runs", "a.tfrecord-00000-of-01000", "B.YAML", "town.osm.gz"]
    assert listed(browsing.SCENARIOS) == ["runs", "B.YAML"] and listed(browsing.ANY, "TXT no") == ["notes.txt"]


def test_each_example_and_built_in_map_has_a_thumbnail_in_each_theme():
    names = [("map", name) for name in builtin_names()] + [("example", each.path.stem) for each in examples()]
    wanted = {thumbnails.shipped(*name, theme) for name in names for theme in THEMES}
    assert set(asset("thumbnails").iterdir()) == wanted, "run python -m tools.thumbnails"


@pytest.mark.parametrize(("name", "traffic"), [("motorway-merge", (20, 0, 0)), ("crossroads", (20, 8, 4))])
def test_a_map_opened_by_itself_has_no_walkers_on_a_motorway(name, traffic):
    assert Document.open(open_scenario(f"builtin:{name}"), f"builtin:{name}").scenario.traffic == traffic
