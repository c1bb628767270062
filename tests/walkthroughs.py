"""What a user does in the window, by mouse and keyboard. Each runs in a process of its own, as the window does."""

import os
import signal

import dearpygui.dearpygui as dpg
import imageio.v2 as imageio
import numpy as np
import pytest
import shapely
from PIL import Image

from driver import Driver
from shred_sim.scenario.parameters import Range
from shred_sim.scene.model import AgentType
from shred_studio.editor import thumbnails
from shred_studio.editor.panels import Panels
from shred_studio.editor.preferences import Preferences
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View


def look_at(w, x, y, scale):
    w.session.camera.view, w.session.camera.framed = (
        View(x, y, scale, w.session.camera.view.width, w.session.camera.view.height),
        True,
    )
    w.frames()


def author_a_school_crossing(path):
    with Driver(path) as w:
        s = w.session
        w.settle()
        look_at(w, -15, -17, 6)
        w.move((-20, 7))
        w.send("click", "--repeat", 2, 4)
        assert s.camera.view.scale > 7 and w.app.map.place == pytest.approx(
            (-20, 7), abs=0.2
        )  # zoom follows the cursor

        w.click("Brush")
        w.click("Pedestrian")
        w.drag((-30, 7), (-22, 7), (-14, 7))
        w.settle()
        painted = s.editing.scenario.regions[0]
        assert painted.type == AgentType.PEDESTRIAN and s.results.rollouts.valid.shape == (32, 6, 81)
        assert shapely.intersects_xy(painted.area, s.results.rollouts.position[0, :, 0, :2]).all()
        _hold_the_key_still_in_a_pan(w)
        w.key("e")
        w.click((-22, 7))
        assert s.editing.scenario.regions[0].area.area < painted.area.area - 20
        w.key("ctrl+z")
        assert s.editing.scenario.regions == (painted,)  # one stroke is one step
        w.key("ctrl+shift+z")
        w.key("g")
        w.drag((-10, -2), (-14, -7))
        assert s.editing.scenario.regions[0].goal.points[0] == pytest.approx((-14, -7), abs=0.2)

        for key in ("Escape", "p", "3"):
            w.key(key)
        for corner in ((-40, -6), (-28, -6), (-28, -3.4), (-40, -3.4), (-40, -6)):
            w.click(corner)
        w.enter("Count 0", 20)
        w.settle()
        assert w.text("note cyclists 1").startswith("placed ") and "of 20: no room" in w.text("note cyclists 1")

        for key in ("a", "1"):
            w.key(key)
        w.drag((-24, -1.6), (-18, -1.6))
        w.key("g")
        w.click((-45, -1.6))
        w.settle()
        assert "cannot reach the goal" in w.text("note vehicle 1")
        w.key("v")
        w.drag((-45, -1.6), (-20, -20), (-1.6, -30))
        w.settle()
        assert not s.results.placement("vehicle 1").has_problem and s.selection.member().heading_deg == pytest.approx(
            0, abs=2
        )

        w.enter("speed_factor 1", 2)
        assert s.selection.member().ranges == {"speed_factor": Range(0.8, 2)} and "trained on" in w.text(
            "speed_factor warning"
        )
        w.enter("speed_factor 0", 9)
        assert s.selection.member().ranges == {"speed_factor": Range(0.8, 2)} and w.text("speed_factor 0") == 0.8
        w.click("speed_factor reset")
        assert s.selection.member().ranges == {}

        w.key("l")
        w.click((20, 1.6))
        w.enter("Per hour 0", 900)
        w.click("Select")
        w.drag((20, 1.6), (17, 1.6), (14, 1.6))
        (flow,) = s.editing.scenario.flows
        assert flow.origin == pytest.approx((14, 1.6), abs=0.3) and "900 an hour" in w.text("note vehicle flow 1")
        w.key("Escape")
        for wanted in (True, False):
            w.click("Keep populated")
            assert s.editing.scenario.keep_populated == wanted
        w.click("Occlusion")
        assert s.editing.scenario.occlusion

        w.key("ctrl+s")
        saved = s.editing.scenario
        assert not s.editing.document.modified and not s.notices.error
    return saved


def _hold_the_key_still_in_a_pan(w):
    def pixels():
        w.screenshot("pan.png")
        left, top = w.map_corner()
        return [Image.open("pan.png").getpixel((left + x, top + 25))[:3] for x in (30, 230)]

    camera, blue = w.session.camera, THEMES["dark"].of(AgentType.VEHICLE)
    view, before = camera.view, pixels()
    camera.view = view.panned(200, 0)
    w.app.map._moved(rest_s=600)
    sign, where_it_would_slide = pixels()
    assert w.app.map.unsettled and before[0] == sign == blue != where_it_would_slide
    camera.view = view
    w.app.map._moved(rest_s=0)
    assert pixels() == before


def begin_and_reopen(name):
    with Driver("builtin:t-junction") as w:
        s = w.session
        _take_the_first_steps(w)
        _resize_the_right_panel(w)
        w.key("ctrl+o")
        w.until(lambda: "file list" in w.app.ui.named, 10)
        assert f"entry {name}" in w.app.ui.named and "entry notes.txt" not in w.app.ui.named
        w.answer_file(name)
        w.click("dialog Discard")
        w.settle()
        reopened = s.editing.scenario, s.results.rollouts.group
        w.key("ctrl+n")
        assert Image.open(thumbnails.of_recent(s.preferences.recent[0])).size == thumbnails.SIZE
        assert f"Recent {name}" in w.app.ui.named and w.app.hints.place is None
        w.key("Escape")
        for name, button in (("list vehicle 1", 3), ("Trails", 1)):
            w.click(name, button)
            w.key("Escape")
            assert s.selection.name == "vehicle 1" and not w.app.map.popup.open, "Esc closes only the menu or list"
        w.send("mousemove", 22, 12, "click", 1, frames=5)
        assert w.text("menu File")
        w.key("Escape")
        assert s.selection.name == "vehicle 1" and not w.text("menu File")
        w.key("Escape")
        assert s.selection.name is None
        w.click("list vehicle 1", button=3)
        w.click("context Delete")
        assert not s.editing.scenario.agents
        return reopened


def _take_the_first_steps(w):
    s = w.session
    w.app.greet(start_screen=True)
    w.key("b")
    assert w.app.tools.chosen.label == "Select", "keys do not reach behind the start screen"
    w.click("New Crossroads")
    w.settle()
    assert not len(s.results.rollouts.type) and "Nobody yet" in w.text("nothing yet") and "brush" in w.text("hint")
    assert not w.enabled("item Undo") and not w.enabled("item Delete") and not w.enabled("item Next scene")
    w.key("b")
    assert "Paint" in w.text("hint")
    w.drag((-70, -1.6), (-50, -1.6), (-30, -1.6))
    w.settle()
    assert "Play" in w.text("hint") and w.enabled("item Undo") and w.enabled("item Delete")
    w.enter("speed_limit_mps 0", "36 km/h")
    assert s.selection.member().ranges["speed_limit_mps"].low == pytest.approx(10)
    w.key("space")
    assert w.app.hints.place is None and Preferences.load().hints_done
    w.key("space")


def _resize_the_right_panel(w):
    map_px, field_px = w.session.camera.view.width, w.width("Count 0")
    w.move("right divider")
    w.send("mousedown", 1)
    w.send("mousemove_relative", "--", -60, 0)
    w.send("mouseup", 1)
    assert (map_px - w.session.camera.view.width, w.width("Count 0") - field_px) == (60, 30)
    assert Preferences.load().panels.right == Panels().right + 60


def compare_with_a_log(waymo, tmp_path):
    with Driver(waymo) as w:
        s = w.session
        w.settle()
        assert s.results.rollouts.valid.shape == (32, 50, 81) and s.results.rollouts.start == "log"
        assert {"minADE", "WOSAC realism"} <= s.results.judged.figures.keys()
        k = s.results.rollouts.source_id.index("1675")
        w.click(tuple(s.results.rollouts.position[0, k, 0, :2]))
        w.click("tab Results")
        w.until(lambda: s.results.sight and not s.timeline.busy)
        commonest = s.timeline.tracks.manoeuvres.groups[0].name
        w.click(f"manoeuvre {commonest}")
        assert s.picture().manoeuvre == commonest
        assert s.selection.row == k and "wanted speed" in w.text("readings") and not s.editing.document.modified
        for point in s.results.sight.neighbours[0]:  # what it observes are the agents on the screen
            assert np.linalg.norm(s.results.rollouts.position[0, :, 0, :2] - point, axis=1).min() < 0.05
        w.click("Pedestrians")
        w.scrub(0.3)
        assert "pedestrian" in s.camera.hidden and 0 < s.playback.step < 20
        w.click("Play")
        w.until(lambda: s.playback.step > 25)
        w.click("Play")

        export_a_strip_and_a_film(w, tmp_path)
        w.key("ctrl+p")
        w.click("tab Edit")
        w.choose("Goals", 1)
        w.settle()
        assert "logged goals" in s.results.rollouts.caption and "map goals" in s.results.pinned.caption


def find_a_failure(path):
    with Driver(path, policy="constant-velocity") as w:
        s = w.session
        w.settle()
        w.click("tab Results")
        w.click("incident 0")
        assert (s.playback.rollout, s.playback.step) == (
            s.results.judged.incidents[0].rollout,
            s.results.judged.incidents[0].step,
        )
        w.key("Escape")
        _click_an_incident_on_the_timeline(w)
        w.click("Table")
        _replay_from_the_table(w)
        _sweep(w)

        w.click("Search")
        w.enter("Budget 0", 100_000)
        w.click("Start study")
        w.until(lambda: s.results.studies["search"].played and s.results.studies["search"].found.failures)
        w.click("Start study")
        assert "of 100,000 rollouts, then cancelled" in w.text("study state")
        w.click("failure 1")
        w.until(lambda: s.results.replay and s.results.replay.study is s.results.studies["search"])
        w.click("save failure 1")
        w.answer_file("failure")
        w.key("ctrl+t")
        w.click("Close the table")
        assert not s.tables.open and not s.notices.error
        return s.results.studies["search"].found.failures[0]


def _click_an_incident_on_the_timeline(w):
    s, view = w.session, w.app.timeline.view
    w.until(lambda: not s.timeline.busy)
    last = max(s.results.judged.incidents, key=lambda incident: (incident.kind == "collision", incident.step))
    w.move_on_timeline("Incidents", last.step)
    assert f"Collision at {last.step / 10:.1f} s of rollout" in w.text("timeline tip")
    w.until(lambda: w.shows("timeline tip"), 10)
    w.send("mousedown", 1, frames=2)
    w.send("mouseup", 1, frames=4)
    assert s.playback.step == last.step and s.results.fan.events[s.playback.rollout, :, last.step].any()
    w.key("Escape")
    assert view.has_plots
    w.click("Plots")
    assert not view.has_plots


def _replay_from_the_table(w):
    s = w.session
    w.until(lambda: s.tables.sheet)
    w.click("column min_gap_m")
    w.click("column min_gap_m")
    w.click("line 0")
    assert s.playback.playing and s.playback.rollout == s.results.fan.parameter_gap.argmax()
    w.move("line 3")
    w.send("click", 5, frames=6)
    assert w.app.drawer.table.rows[0] == s.tables.sorting.order(s.tables.sheet)[3]
    w.click("Save CSV…")
    w.answer_file("table")
    w.key("Escape")


def _sweep(w):
    s = w.session
    w.click("tab Test")
    w.choose("Add a check", "Gap")
    w.enter("check min_gap_m 0", 2)
    assert s.editing.scenario.checks.limits == {"min_gap_m": 2} and s.dispatcher.current
    w.enter("first axis 2", 3)
    w.click("Start study")
    w.until(lambda: not s.results.running)
    assert "--grid gap=10:50:3" in w.text("study command") and w.text("rate Checks fail") == "67%"
    w.click_plot(s.tables.chart.xy[1])
    w.until(lambda: s.results.replay)
    assert s.results.rollouts.position[0, 1, 0, 0] == pytest.approx(-50, abs=0.01)
    w.click("check min_gap_m remove")


def train():
    with Driver("builtin:t-junction") as w:
        form, w.session.options.count = w.app.training, 2
        w.click("tab Train")
        assert "--init bundled" in w.text("training command")
        w.click("Fan out with the newest")
        w.click("Start training")
        assert "Starting the simulator" in w.text("training state")
        w.until(lambda: form.run.lines and w.session.options.policy)
        assert "--init bundled" in w.text("training command")
        w.click("Stop training")
        w.until(lambda: not form.run.running)
        steps = form.run.lines[-1]["steps"]
        w.settle()
        assert not form.run.error and "runs/run-1" in w.session.results.rollouts.policy
        w.click("Play side by side")
        w.until(lambda: all(map(w.session.checkpoints.is_current, w.session.checkpoints.shown)))
        assert w.app.map.panes[0].pane.picture.rollouts.policy == "bundled policy"
        w.click("Resume")
        w.until(lambda: form.run.lines and form.run.lines[-1]["steps"] > steps)
    form.run.poll()
    assert not form.run.running and not form.run.error  # closing the window stops it cleanly


def meet_trouble(shard):
    with Driver(shard) as w:
        s = w.session
        w.click("Next scene")
        assert s.editing.document.scene.id == "second"
        os.kill(s.dispatcher.worker.pid, signal.SIGKILL)
        w.until(lambda: "killed by signal 9" in w.text("status"))
        look_at(w, -40, 0, 6)
        w.key("a")
        w.click((-10, -5.25))
        w.settle()
        assert len(s.results.rollouts.type) == 3
        w.key("ctrl+o")
        w.answer_file("bad.json")
        assert "truncated" in w.text("status") and s.editing.document.modified
        w.key("ctrl+s")
        w.answer_file("taken.yaml")
        w.click("dialog Cancel")
        w.until(lambda: w.text("dialog title") == "Save the scenario", 10)
        w.key("Escape")
        w.key("ctrl+q")
        assert "not saved" in w.text("dialog text")
        w.until(lambda: s.recovery._kept == s.editing.scenario)
        s.recovery.close = lambda: None  # as when the process dies
        return s.editing.scenario


def recover():
    with Driver("builtin:roundabout") as w:
        w.click("dialog Recover")
        loaded = _textures_and_fonts()
        w.key("ctrl+t")
        assert _textures_and_fonts() == loaded
        assert (
            w.session.editing.document.modified
            and w.session.preferences.theme == "light"
            and not w.session.notices.error
        )
        return w.session.editing.scenario


def _textures_and_fonts():
    return [item for item in dpg.get_all_items() if dpg.get_item_type(item).endswith(("mvRawTexture", "mvFont"))]


def read_a_finding(source):
    with Driver(source, policy="idm") as d:
        d.key("shift+m")
        d.key("shift+f")
        (finding,) = d.session.painter.overlays.findings
        d.move((finding.x + 30, finding.y))
        assert not d.app.map.tip
        d.move((finding.x, finding.y), frames=6)
        return d.app.map.tip


def export_a_strip_and_a_film(w, tmp_path):
    w.key("ctrl+e")
    w.retype("export width", "640")
    w.retype("export at", "0, 99")
    w.until(lambda: "no moment at 99 s" in w.text("export problem"), 30)
    assert w.text("export height") == 360 and not dpg.is_item_enabled(w.app.ui.named["dialog Save…"])
    w.click("export strip")
    w.until(lambda: not w.text("export problem"), 30)
    w.click("dialog Save…")
    w.key("Escape")
    w.until(lambda: dpg.does_item_exist(w.app.ui.named["export at"]), 10)
    assert w.text("export at") == "2, 4, 6, 8", "cancelling the choice of a file keeps what was set up"
    w.click("dialog Save…")
    w.answer_file("figure")
    w.until(lambda: (tmp_path / "figure.png").exists() and not w.session.exporter.running, 30)
    figure = Image.open(tmp_path / "figure.png")
    assert figure.size == (640, 360) and "seed 0" in figure.text["Description"]
    w.key("Escape")
    w.key("ctrl+r")
    w.retype("export clip", "1, 2")
    w.click("dialog Save…")
    w.answer_file("film")
    w.until(lambda: (tmp_path / "film.mp4").exists())
    assert [frame.shape for frame in imageio.mimread(tmp_path / "film.mp4", memtest=False)] == [(360, 640, 3)] * 31
