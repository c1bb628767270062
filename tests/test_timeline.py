"""The timeline's tracks, and what stays on screen while a fan-out is played, without a window."""

from dataclasses import replace

import numpy as np
import pytest

from builders import TOWARDS_A_STANDING_CAR, agent
from shred_learn.evaluation.safety import safety_table
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Agent, Scenario
from shred_sim.scenario.overlay import scene_of
from shred_sim.scenario.reader import read_scenario
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import SceneRef
from shred_sim.scene.model import Light
from shred_studio.editor import dispatcher
from shred_studio.editor.activity import activity
from shred_studio.editor.document import Document
from shred_studio.editor.figures import Figure
from shred_studio.editor.messages import Status
from shred_studio.editor.phases import phase_rows
from shred_studio.editor.session import Session
from shred_studio.editor.traces import traces_of
from shred_studio.editor.wording import agent_name
from test_studies import LocalWorker, settle

CROSSROADS = SceneRef("builtin:crossroads")


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr(dispatcher, "Worker", LocalWorker)
    sessions = []

    def open_(scenario):
        sessions.append(Session(Document(scenario, scene_of(scenario)), "constant-velocity"))
        settle(sessions[-1])
        return sessions[-1]

    yield open_
    for session in sessions:
        session.close()


@pytest.fixture
def s(opened, tmp_path):
    (path := tmp_path / "case.yaml").write_text(TOWARDS_A_STANDING_CAR + "rollouts: 4\n")
    return opened(read_scenario(path))


def edit(s, **changes):
    s.editing.commit("Edit", replace(s.editing.scenario, **changes))
    settle(s)


def tracks(s):
    s.timeline.keep_up()
    while s.timeline.busy or s.timeline.tracks.question != s.timeline._question():
        s.timeline.keep_up()
    return s.timeline.tracks


def test_gap_and_time_to_collision_fall_as_a_car_closes_in_and_agree_with_the_table():
    cars = agent(-80, -1.6, name="car", speed=10), agent(-40, -1.6, name="standing")
    scenario = Scenario(map=CROSSROADS, agents=cars, traffic=(0, 0, 0))
    r = fan_out(scenario, "constant-velocity", rollouts=1, seconds=3)
    speed, gap, ttc = (trace.values[0] for trace in traces_of(r, r.source_id[0]))
    expected_m = 40 - r.length[0].mean() - np.arange(31)
    assert speed == pytest.approx(10) and gap == pytest.approx(expected_m, abs=0.02)
    assert ttc == pytest.approx(expected_m / 10, abs=0.005)
    (row,) = safety_table(r, scenario).rows()
    assert (gap.min(), ttc.min()) == pytest.approx((row["min_gap_m"], row["min_ttc_s"]), abs=0.02)
    assert agent_name(r, 0) == "car"


def test_one_who_is_alone_has_no_gap():
    r = fan_out(Scenario(map=CROSSROADS, agents=(agent(-80, -1.6),), traffic=(0, 0, 0)), "constant-velocity", seconds=1)
    _, gap, ttc = traces_of(r, r.source_id[0])
    assert gap.figure is ttc.figure is None and gap.text_at(0, 3) == gap.spread_text(3) == ""


def test_the_first_row_of_lights_is_what_the_agent_sees():
    cars = agent(-30, -1.6), agent(1.6, -30, heading_deg=90, name="other")
    scenario = Scenario(map=CROSSROADS, agents=cars, traffic=(0, 0, 0))
    r = fan_out(scenario, "idm", rollouts=1, seconds=40)
    for row, side in enumerate(("west", "south")):
        own, _ = phase_rows(scene_of(scenario), r, 0, row, None)
        assert f"{side} approach" in own.names and {phase.light for phase in own.phases} >= {Light.RED, Light.GREEN}
        shown = np.concatenate([np.full(phase.end - phase.first, phase.light) for phase in own.phases])
        approaching = np.flatnonzero(r.light[0, row])
        assert len(approaching) > 20 and (shown[approaching] == r.light[0, row, approaching]).all()
        assert not any(phase.guessed for phase in own.phases)


def test_a_logs_lights_are_known_through_its_history_and_guessed_after_it(opened, waymo):
    scenario = replace(open_scenario(waymo), rollouts=1)
    s = opened(scenario)
    seen, guessed = tracks(s).lights[0].phases[:2]
    assert (seen.first, seen.end, seen.guessed, guessed.guessed) == (-10, 1, False, True)
    assert "ADE" in s.results.judged.figures and tracks(s).logged_mps.shape == (91,)
    edit(s, goals="log")
    assert not any(phase.guessed for row in tracks(s).lights for phase in row.phases)
    edit(s, agents=(Agent(name="gone", track="1675", removed=True),))
    assert "ADE" not in s.results.judged.figures and "every logged agent" in s.results.judged.unscored


def test_the_old_fan_out_stays_until_the_new_one_is_there(s):
    old, worker, seen = s.results.fan, s.dispatcher.worker, []

    def look(reply):
        s.tick(0.0)
        if isinstance(reply, Status) and reply.progress < 1:
            seen.append((s.picture().rollouts, s.picture().outdated, activity(s)[0].progress))

    worker.meanwhile = look
    edit(s, seconds=4)
    assert {(shown, outdated) for shown, outdated, _ in seen} == {(old, None)}
    assert [progress for *_, progress in seen] == pytest.approx(np.arange(10) / 10)
    assert s.results.fan.steps == 40 and tracks(s).question.compared is old

    old, seen = s.results.fan, []
    edit(s, agents=(*s.editing.scenario.agents, agent(30, 1.6, name="new")))
    assert all("new" in shown.group and outdated is old for shown, outdated, _ in seen) and seen
    assert s.picture().outdated is None


def test_a_cancelled_fan_out_leaves_the_old_one_and_says_so(s):
    old = s.results.fan

    def cancel_halfway(reply):
        s.tick(0.0)
        if isinstance(reply, Status) and reply.progress == 0.5:
            activity(s)[1]()

    s.dispatcher.worker.meanwhile = cancel_halfway
    edit(s, seconds=4)
    assert s.results.fan is old and activity(s) == (
        Status("The scenario has not been played as it now is. F5 plays it."),
        None,
    )
    s.dispatcher.worker.meanwhile = lambda reply: None
    s.dispatcher.fan_out()
    settle(s)
    assert s.results.fan.steps == 40 and activity(s)[0].text == ""


def test_changes_count_from_the_pinned_fan_out_or_else_the_previous(s):
    first = s.results.fan
    s.toggle_pin()
    assert tracks(s).question.compared is None
    edit(s, seconds=3)
    second = s.results.fan
    edit(s, seconds=2)
    assert tracks(s).question.compared is first
    s.toggle_pin()
    assert tracks(s).question.compared is second and tracks(s).compared_traces[0].values.shape == (4, 31)


def test_a_change_is_that_of_the_figures_as_they_are_shown():
    now = Figure(1.26, " m", better=1)
    assert [now.change_text(Figure(before)) for before in (1.24, 1.34, 2.0, np.nan)] == ["+0.1", "", "−0.7", ""]
    assert now.change_tone(Figure(2.0)) == "warning"


def test_a_fitted_view_is_fitted_again_to_a_smaller_map_but_not_one_that_the_user_has_moved(s):
    camera, scale = s.camera, s.camera.view.scale
    camera.view = replace(camera.view, width=camera.view.width // 2, height=camera.view.height // 2)
    camera.refit()
    assert camera.view.scale == pytest.approx(scale / 2)
    camera.view = moved = replace(camera.view.panned(10, 0), width=200)
    camera.refit()
    assert camera.view == moved
