"""Before and after, checkpoints side by side, and what the pointer can do on the map, without a window."""

from dataclasses import replace
from pathlib import Path

import pytest

from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scene.formats import read_scene
from shred_studio.editor import dispatcher, edits
from shred_studio.editor.comparison import Layout
from shred_studio.editor.context_menu import ContextMenus
from shred_studio.editor.document import Document
from shred_studio.editor.messages import Compared, Done, Failed, Played
from shred_studio.editor.picking import agent_tip
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Tag
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.ruler import RulerTool
from shred_studio.editor.tools.select import SelectTool
from shred_studio.render.view import View
from test_editor import IdleWorker, use

SCENARIO = b"""
map: builtin:crossroads
rollouts: 2
seconds: 2
agents:
  - {name: first, position: [-40, -1.65], heading_deg: 0, speed_mps: 5}
  - {name: second, position: [40, 1.65], heading_deg: 180, speed_mps: 5}
regions:
  - {name: walkers, type: pedestrian, count: 2, polygon: [[10, 10], [20, 10], [20, 20], [10, 20]]}
flows:
  - {name: stream, from: [-60, -1.65], per_hour: 1}
"""


class OneJobWorker(IdleWorker):
    def submit(self, job):
        self.job = job
        super().submit(job)

    def answer(self, *replies):
        self.job, self.outbox = None, [*replies, Done()]


def fan(session):
    session.tick(0.0)
    session.dispatcher.worker.answer(Played(fan_out(session.editing.scenario, "constant-velocity")))
    session.tick(0.0)


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(dispatcher, "Worker", OneJobWorker)
    scenario = parse_scenario(SCENARIO, Path())
    session = Session(Document(scenario, read_scene(scenario.map)), "constant-velocity")
    session.camera.view, session.camera.framed = View(0, 0, 6, 800, 600), True
    fan(session)
    yield session
    session.close()


def delete(session, name):
    session.editing.commit("Delete", edits.delete(session.editing.scenario, name))


def test_each_side_has_its_own_scenario_and_the_same_agent_singled_out(session):
    session.toggle_pin()
    assert session.panes()[1].note.startswith("edit here") and session.picture().picked is None
    delete(session, "first")
    fan(session)
    session.selection.select("second", "second #1")
    before, after = session.panes()
    assert [len(pane.picture.scenario.agents) for pane in (before, after)] == [2, 1]
    assert [p.rollouts.source_id[p.agent] for p in (before.picture, after.picture)] == ["second #1"] * 2
    assert before.picture.picked == after.picture.picked == {"first #1"}
    assert after.note == "1 agent changed · removed first" and after.picture.pinned is None
    session.camera.trails = "speed"
    assert [len(pane.picture.shared_with) for pane in session.panes()] == [2, 2]
    session.comparison.layout, session.comparison.picks_changes = Layout.OVERLAY, False
    (both,) = session.panes()
    assert both.picture.pinned is before.picture.rollouts and both.picture.picked is None


def test_a_flip_lasts_until_the_next_flip_or_edit(session):
    def titles():
        return [pane.title for pane in session.panes()]

    session.flip()
    assert titles() == [""] and "Pin a fan-out" in session.notices.shown.text
    session.toggle_pin()
    for title in ("Before", "After", "Before"):
        session.flip()
        assert titles() == [title]
    delete(session, "first")
    assert titles() == ["After"]
    for _ in range(2):
        session.toggle_pin()
    assert titles() == [""] and "nothing to pin" in session.notices.shown.text


def test_checkpoints_wait_for_the_fan_out_and_play_again_after_an_edit(session):
    worker, played = session.dispatcher.worker, session.results.fan
    session.checkpoints.show({2_500_000: "late", 0: "early", 40_200: "broken"})
    for policy, reply in (("early", Compared(played)), ("broken", Failed("no such file")), ("late", Compared(played))):
        session.tick(0.0)
        assert (worker.job.kind, worker.job.policy, worker.job.rollouts) == ("compare", policy, 2)
        worker.answer(reply)
    session.tick(0.0)
    early, late, _ = session.panes()
    assert (early.title, late.title, late.note, worker.job) == ("Before training", "2.5 million steps", "", None)
    assert late.picture.rollouts is played
    delete(session, "first")
    session.tick(0.0)
    assert worker.job.kind == "fan" and "waiting" in session.panes()[0].note
    fan(session)
    assert (worker.job.policy, len(worker.job.scenario.agents)) == ("early", 1)


def test_a_long_road_has_its_panes_stacked(session):
    assert session.camera.grid_for(2, 800, 600) == (1, 2)
    session.results.clear()
    assert session.camera.grid_for(2, 800, 600) == (2, 1) and session.camera.grid_for(4, 800, 600) == (2, 2)


def test_the_tip_names_the_agent_with_its_speed(session):
    assert agent_tip(session.picture(), 10, (-35, -1.65)) == "first\n5.0 m/s (18 km/h)"
    assert not agent_tip(session.picture(), 10, (-40, -1.65))
    assert not agent_tip(replace(session.picture(), hidden=frozenset({"vehicle"})), 10, (-35, -1.65))


def test_the_ruler_measures_a_drag_two_clicks_and_a_bend(session):
    tools = Toolbox(session)

    def reading():
        return next(mark.text for mark in tools.chosen.marks((9, 9), True) if isinstance(mark, Tag))

    use(tools, RulerTool, (0, 0), (3, 3), (30, 40))
    assert reading() == "50.0 m at 53°"
    for point, shift, expected in (((0, 9), False, "9.00 m at 0°"), ((0, 4), False, "5.00 m at -90°")):
        tools.press(point, shift)
        tools.release()
        assert reading() == expected
    tools.press((7, 4), shift=True)
    assert reading() == "12.0 m" and not session.editing.document.modified


def test_the_context_menu_acts_on_what_is_under_the_pointer(session):
    tools, copied = Toolbox(session), []
    menus = ContextMenus(session, tools, copied.append, lambda: None)

    def choose(point, title, label):
        menu = menus.at(point)
        assert menu.title == title
        next(entry for group in menu.groups for entry in group if entry.label == label).action()
        return session.editing.scenario

    assert choose((-40, -1.65), "first", "Make it the ego").ego == "first"
    ground = (30.0, -30.0), "x 30.0, y -30.0 m"
    assert choose(*ground, "Send first here").agents[0].goal.points == ((30, -30),)
    assert choose(*ground, "Add a cyclist").agents[-1].name == "cyclist 1" and isinstance(tools.chosen, SelectTool)
    assert not choose((15, 15), "walkers", "Delete the region").regions
    assert len(choose((-60, -1.65), "stream", "Duplicate the flow").flows) == 2
    choose(*ground, "Copy the coordinates")
    assert copied == ["[30.0, -30.0]"] and menus.at((1.65, -15)).title == "Traffic light"


def test_playback_and_the_following_camera_glide_between_steps(session):
    session.selection.select("first", "first #1")
    session.camera.followed = "first #1"
    session.playback.toggle()
    session.tick(0.25)
    assert (session.playback.smooth_step, session.camera.view.x) == pytest.approx((2.5, -40 + 0.25 * 5), abs=0.01)
    session.playback.toggle()
    assert session.playback.smooth_step == 2
