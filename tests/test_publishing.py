"""Pictures and videos as files. A car drives along y = 0 at 10 m/s, so where it must be drawn is known."""

import re
import shutil
import subprocess
import time
import xml.etree.ElementTree as ET
from dataclasses import replace

import imageio.v2 as imageio
import numpy as np
import pytest
from PIL import Image, ImageSequence

import shred_studio as shred
from builders import waymo_record
from conftest import ROOT
from shred_sim.scenario.overlay import scene_of
from shred_studio.editor.exporting import Exporter
from shred_studio.editor.messages import Status
from shred_studio.editor.notices import Notices
from shred_studio.export import media
from shred_studio.export.picture_options import OPTIONS
from shred_studio.render.canvas import SvgCanvas
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View

pytestmark = pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")
CAR = THEMES["dark"].types[0]
CLOSE = {"size": (400, 200), "view": (20, 0, 50), "hide": ["rollouts", "goals", "legend"]}  # 8 pixels a metre


def driving(speed_mps=10, seconds=4):
    scenario = shred.add_agent(shred.load("builtin:test-track/road"), name="car", position=(0, 0), speed_mps=speed_mps)
    return shred.fan_out(replace(scenario, name="Road"), "constant-velocity", rollouts=2, seconds=seconds)


@pytest.fixture
def fan():
    return driving()


def car_x(image, left=0, width=400):
    """In metres, in a panel that shows from -5 to 45."""
    is_car = (np.abs(np.asarray(image)[:, left : left + width, :3].astype(int) - CAR).max(axis=-1) < 25).any(axis=0)
    columns = np.flatnonzero(is_car)
    return (columns[0] + columns[-1] + 1) / 2 * 50 / width - 5


def texts(path):
    return [text.text for text in ET.parse(path).findall(".//{*}text")]


def boxes(path):
    return [[int(part.get(key)) for key in ("x", "y", "width", "height")] for part in ET.parse(path).findall("{*}svg")]


@pytest.mark.parametrize(("at", "x"), [(0, 0), (1.25, 12.5), ("2 s", 20), ("End", 40)])
def test_a_still_shows_the_moment_that_is_asked_for(fan, at, x):
    assert car_x(shred.draw(fan.scenario, fan, at=at, **CLOSE)) == pytest.approx(x, abs=0.15)


def test_a_strip_has_a_titled_panel_for_each_moment_within_the_size(fan, tmp_path):
    image = shred.draw(fan.scenario, fan, tmp_path / "a.svg", **CLOSE | {"size": (1212, 240), "at": "0.5, 2,3.55"})
    assert image.size == (1212, 240) and texts(tmp_path / "a.svg") == ["0.5 s", "2.0 s", "3.55 s"]
    assert [car_x(image, 406 * k) for k in range(3)] == pytest.approx([5, 20, 35.5], abs=0.15)


@pytest.mark.parametrize("size", [(64, 64), (300, 200), (200, 900), (1280, 720)])
def test_the_writing_covers_nothing_and_stays_on_the_page(fan, tmp_path, size):
    options = {"view": (20, 0, 50), "hide": ["rollouts"]}
    words = {"title": "A title " * 12, "caption": "A long caption. " * 12 + "x" * 200}
    image = shred.draw(fan.scenario, fan, tmp_path / "a.svg", size=size, **options, **words)
    (left, top, width, height), band = boxes(tmp_path / "a.svg")
    assert image.size == size and top + height == band[1] == size[1] - band[3] and height > 0.6 * size[1]
    assert "".join(texts(tmp_path / "a.svg")).count("x") == 200
    assert np.ptp(np.asarray(image)[[*range(top), *range(band[1], size[1])], -1], axis=0).max() < 40
    if height >= 64:
        bare = shred.draw(fan.scenario, fan, size=(width, height), **options | {"hide": ["rollouts", "legend"]})
        assert image.crop((left, top, width, top + height)).tobytes() == bare.tobytes()


def test_labels_layers_and_the_caption_are_optional(fan, tmp_path):
    def written(**options):
        shred.draw(fan.scenario, fan, tmp_path / "a.svg", size=(640, 300), view=(20, 0, 50), **options)
        return set(texts(tmp_path / "a.svg"))

    usual = written()
    assert written(labels=True) - usual == {"car"}
    assert usual - written(hide="Cyclist, scale") == {"Cyclist", "5 m"}
    assert usual - written(hide=["caption"]) == {fan.caption, "0.0 of 4.0 s"}
    assert any(text.startswith("rollout 1 of") and "(index 0)" in text for text in written(pick=0))
    assert written(caption="Mine\n<b>") ^ usual == {"Mine <b>", fan.caption}


def test_on_the_live_map_no_label_lies_under_the_key_or_the_caption(fan):
    def labelled(x, y):
        svg = SvgCanvas(400, 200, (0, 0, 0))
        Painter(scene_of(fan.scenario)).draw(svg, Picture(View(x, y, 8, 400, 200), fan.scenario, fan, labels=True))
        return [(float(text.get("x")), float(text.get("y"))) for text in svg.root.iter("text") if text.text == "car"]

    assert labelled(0, 0) and not [y for x, y in labelled(17, -5) if x < 134 and 10 < y < 80]
    assert not [y for _, y in labelled(0, 9) if 136 < y < 160]


def test_a_pdf_is_vectors_with_its_font_and_looks_like_the_png(fan, tmp_path):
    options = {"size": (640, 320), "view": (20, 0, 50), "at": (1, 3), "title": "$1 or $2 \\frac", "trails": "density"}
    image = shred.draw(fan.scenario, fan, tmp_path / "a.pdf", **options)
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in content and b"+Inter-Regular" in content and b"/Subtype /Image" not in content
    if not shutil.which("gs"):
        pytest.skip("rendering a PDF needs Ghostscript")
    smooth = ["-dTextAlphaBits=4", "-dGraphicsAlphaBits=4"]
    subprocess.run(["gs", "-q", "-sDEVICE=png16m", "-r96", *smooth, "-o", "a.png", "a.pdf"], cwd=tmp_path, check=True)
    rendered, drawn = (np.asarray(each.reduce(8), int) for each in (Image.open(tmp_path / "a.png"), image))
    assert np.abs(rendered - drawn).max() < 40 and np.abs(rendered - drawn).mean() < 2


@pytest.mark.parametrize("fps", [None, 60])
def test_a_video_moves_on_in_every_frame_in_real_time(fan, tmp_path, fps):
    shred.draw(fan.scenario, fan, tmp_path / "a.mp4", fps=fps, clip=(1, 1.5), **CLOSE)
    with imageio.get_reader(tmp_path / "a.mp4") as video:
        rate, places = video.get_meta_data()["fps"], [car_x(frame) for frame in video]
    assert rate == (fps or 30) and places == pytest.approx(10 + 10 * np.arange(rate / 2 + 1) / rate, abs=0.2)


def test_a_gif_is_in_real_time_at_a_rate_that_browsers_play(fan, tmp_path):
    with pytest.warns(shred.ScenarioWarning, match="50 frames a second"):
        shred.draw(fan.scenario, fan, tmp_path / "a.gif", fps=60, clip=(3, "end"), **CLOSE)
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [(frame.info["duration"], car_x(frame.convert("RGB"))) for frame in ImageSequence.Iterator(gif)]
    assert np.array(frames) == pytest.approx(np.column_stack([[20] * 51, np.linspace(30, 40, 51)]), abs=0.2)


def test_a_failure_of_ffmpeg_is_reported_and_keeps_the_old_file(fan, tmp_path, monkeypatch):
    (tmp_path / "a.mp4").write_text("old")
    monkeypatch.setattr(media, "_MP4", ("-c:v", "no-such-codec", "-f", "mp4"))
    with pytest.raises(shred.InputError, match=r"a\.mp4: cannot be written: .*no-such-codec"):
        shred.draw(fan.scenario, fan, tmp_path / "a.mp4", **CLOSE)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_before_and_after_share_a_clock_and_a_camera(fan, cli, tmp_path):
    slower = driving(5)
    image = shred.draw(slower.scenario, slower, before=fan, at=2, **CLOSE | {"size": (806, 240)})
    assert [car_x(image), car_x(image, 406)] == pytest.approx([20, 10], abs=0.15)
    shred.save_rollouts(fan, tmp_path / "a.npz")
    shred.save(slower.scenario, tmp_path / "b.yaml")
    command = "rollout", tmp_path / "b.yaml", "--policy", "stationary", "--rollouts", 2, "--before", tmp_path / "a.npz"
    assert cli(*command, "--seconds", 1, "-o", tmp_path / "b.svg")[0] == 0
    written = texts(tmp_path / "b.svg")
    assert written[:2] == ["Before", "After"] and any(f"before: {fan.policy}" in text for text in written)
    assert cli(*command, "-o", tmp_path / "a.npz")[0] == 1 and shred.load_rollouts(tmp_path / "a.npz").steps == 40


def test_a_comparison_fades_those_who_did_not_change(fan):
    joined = shred.add_agent(fan.scenario, name="van", position=(-40, 0), controller="still")
    after = shred.fan_out(joined, "constant-velocity", rollouts=2, seconds=4)
    for compare in ("overlaid", "side by side"):
        shown = {"before": fan, "compare": compare, "at": 2}
        faded = shred.draw(joined, after, **shown, **CLOSE)
        plain = shred.draw(joined, after, **shown, **CLOSE | {"hide": [*CLOSE["hide"], "changes"]})
        assert [CAR in {colour for _, colour in image.getcolors(9999)} for image in (faded, plain)] == [False, True]


def test_a_figure_has_letters_one_key_and_a_view_for_each_panel(fan, tmp_path):
    panels = [(fan, {"view": (20, 0, 50), "title": "Near"}), (driving(20), {"view": "0,0,500"})]
    assert shred.figure(panels, tmp_path / "a.svg", size=(400, 200), trails="speed").size == (806, 200)
    written = texts(tmp_path / "a.svg")
    assert written[:4] == ["5 m", "(a) Near", "50 m", "(b) Road"] and written.count("Vehicle") == 1
    assert [text for text in written if "m/s" in text] == ["0 to 20 m/s (72 km/h)"]
    with pytest.raises(shred.InputError, match=r"\(b\) Road: there is no moment"):
        shred.figure([fan, (fan, {"at": 9})])
    with pytest.raises(shred.InputError, match="same for all panels"):
        shred.figure([(fan, {"theme": "dark"})])


def test_the_commands_draw_what_python_draws(fan, cli, tmp_path):
    shred.save(fan.scenario, path := tmp_path / "a.yaml")
    played = "--policy", "constant-velocity", "--rollouts", 2, "--seconds", 4, "-o", tmp_path / "a.png"
    given = {"size": "500x300", "at": "1,2", "view": "-5,-9,45,9", "select": "car", "trails": "time", "theme": "Light"}
    words = [word for name, value in given.items() for word in (f"--{name}", value)]
    assert cli("rollout", path, *played, *words, "--labels", "--hide", "markings", "--hide", "key")[0] == 0
    drawn = shred.draw(fan.scenario, fan, labels=True, hide={"markings", "key"}, **given)
    assert Image.open(tmp_path / "a.png").tobytes() == drawn.tobytes()
    other = shutil.copy(path, tmp_path / "b.yaml")
    assert cli("figure", path, other, *played, "--size", "300x200", "--view", "map", "--view", "0,0,30")[0] == 0
    drawn = shred.figure([(fan, {"view": "map"}), (fan, {"view": (0, 0, 30)})], size=(300, 200))
    assert Image.open(tmp_path / "a.png").tobytes() == drawn.tobytes()
    assert "given 3 times for 2 panels" in cli("figure", path, other, *played, *["--title", "x"] * 3)[2]


def test_before_the_start_a_log_is_shown_alone(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(waymo_record())
    r = shred.fan_out(tmp_path / "a.tfrecord", "stationary", rollouts=1, seconds=1)
    shred.draw(r.scenario, r, tmp_path / "a.svg", at="-0.5, 0", size=(640, 300))
    assert texts(tmp_path / "a.svg")[:3] == ["-0.5 s", "the log alone", "0.0 s"]


def test_the_first_collision_can_be_the_moment(fan, tmp_path):
    blocked = shred.add_agent(fan.scenario, name="van", position=(25, 0), controller="still")
    r = shred.fan_out(blocked, "constant-velocity", rollouts=1, seconds=4)
    shred.draw(blocked, r, tmp_path / "a.svg", at="collision", size=(640, 300))
    touching_s = (25 - r.length[0].mean()) / 10
    assert float(texts(tmp_path / "a.svg")[-1].split()[0]) == pytest.approx(touching_s + 0.05, abs=0.06)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at": 4.1}, "no moment at 4.1 s: it runs from 0 to 4 s"),
        ({"at": -1}, "no moment at -1 s: it runs from 0 to 4 s"),
        ({"at": "collision"}, "has no collision"),
        ({"at": float("nan")}, "at: expected a finite number"),
        ({"at": range(100)}, "1 to 24 moments"),
        ({"at": [1] * 24, "size": (64, 64)}, "too few for 24 panels"),
        ({"view": (0, 0, 0)}, "view: its sides"),
        ({"view": "north"}, "X,Y,WIDTH"),
        ({"select": "cat"}, "did you mean 'car'"),
        ({"manoeuvre": "left"}, "select the agent too"),
        ({"select": "car", "manoeuvre": "left"}, "use straight"),
        ({"pick": 2}, "under the number of rollouts"),
        ({"show": "log", "hide": "log"}, "both shown and hidden"),
        ({"fps": 0}, "fps: must lie between"),
        ({"clip": (3, 1)}, "must run forwards"),
        ({"caption": "x" * 501}, "limit of 500"),
        ({"lables": True}, "did you mean 'labels'"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(fan, tmp_path, options, cause):
    with pytest.raises(shred.InputError, match=cause):
        shred.draw(fan.scenario, fan, tmp_path / "a.mp4", **options)
    assert not list(tmp_path.iterdir())


def test_every_option_is_documented():
    documented = re.findall(r"^\| `--([\w-]+)", (ROOT / "docs/pictures.md").read_text("utf-8"), re.MULTILINE)
    assert {name.replace("-", "_") for name in documented} == {*OPTIONS, "before"}
    assert set(OPTIONS) <= set(re.findall(r"\w+", shred.draw.__doc__))


def drafted(fan, suffix):
    notices = Notices(Status(""))
    shown = Picture(View(20, 0, 8, 400, 200), fan.scenario, fan, hidden=frozenset({"rollouts", "legend"}))
    exporter = Exporter(notices)
    return exporter, exporter.draft(scene_of(fan.scenario), shown, 15, suffix), notices


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_dialog_previews_what_is_on_screen_and_writes_what_it_previews(fan, tmp_path):
    exporter, draft, _ = drafted(fan, ".png")
    draft.set_size((800, 400))
    for typed in (4, 40, 400):
        draft.set_width(typed)
    until(lambda: draft.keep_up((400, 400)))
    assert draft.preview.size == (400, 200) and car_x(draft.preview) == pytest.approx(15, abs=0.15)
    exporter.start(draft, tmp_path / "a.png")
    exporter.finish()
    assert Image.open(tmp_path / "a.png").tobytes() == draft.preview.tobytes()
    draft.toggle_lock()
    draft.set_height(20)
    until(lambda: draft.keep_up((400, 400)))
    assert draft.size == (400, 20) and draft.problem.startswith("Size: a picture's sides")


@pytest.mark.parametrize("suffix", [".mp4", ".png"])
def test_a_cancelled_export_leaves_nothing(fan, tmp_path, suffix):
    exporter, draft, notices = drafted(fan, suffix)
    exporter.start(draft, tmp_path / f"a{suffix}")
    exporter.cancel()
    until(lambda: exporter.poll() or not exporter.running)
    assert not list(tmp_path.iterdir()) and "not written" in notices.status.text
