from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from builders import NOWHERE, agent
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Flow, Goal, GoalKind, Region, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType
from shred_studio.editor import dispatcher, edits, tools
from shred_studio.editor.document import Document
from shred_studio.editor.history import History
from shred_studio.editor.messages import Done, Played, Sight
from shred_studio.editor.session import Session
from shred_studio.editor.toolbox import Toolbox, tool_classes
from shred_studio.editor.tools.flow import FlowTool
from shred_studio.editor.tools.goal import GoalTool
from shred_studio.editor.tools.select import SelectTool
from shred_studio.render.view import View

points = st.tuples(st.floats(-20, 20), st.floats(-20, 20))
moves = st.tuples(
    st.sampled_from(
        [
            "paint",
            "paint",
            "erase",
            "polygon",
            "place",
            "flow",
            "goal",
            "aim",
            "range",
            "rename",
            "copy",
            "delete",
            "undo",
            "redo",
        ]
    ),
    st.integers(0, 5),
    st.lists(points, min_size=3, max_size=4),
)


def edited(scenario, move, k, path):
    member = scenario.members[k % len(scenario.members)] if scenario.members else None
    if move in ("paint", "polygon"):
        shape = edits.stroke(path, 1.0 + k) if move == "paint" else shapely.Polygon(path)
        return edits.paint(scenario, f"area {k % 3}", AgentType(1 + k % 4), shape)
    if move == "erase":
        return edits.erase(scenario, edits.stroke(path, 1.0 + 3 * k))
    if move == "flow":
        return edits.put(
            scenario, Flow(name=edits.free_name(scenario, "flow"), origin=edits.rounded(path[0]), per_hour=k)
        )
    if move == "place" or member is None:
        return edits.put(scenario, agent(*edits.rounded(path[0]), name=edits.free_name(scenario, "car")))
    if move == "goal":
        return edits.put(scenario, edits.with_goal_point(member, path[0], len(member.goal.points) if k % 2 else None))
    if move == "aim" and scenario.regions:
        return edits.put(scenario, replace(member, goal=Goal(GoalKind.REGION, region=scenario.regions[0].name)))
    if move == "range":
        return edits.set_range(
            scenario, member if k % 2 else AgentType.CYCLIST, "throttle", Range(0.5, 0.5 + k / 10) if k else None
        )
    if move == "rename":
        return edits.rename(scenario, member.name, edits.free_name(scenario, "yes: #"))
    return edits.duplicate(scenario, member, (3, 3))[0] if move == "copy" else edits.delete(scenario, member.name)


@given(st.lists(moves, max_size=10))
def test_any_edits_can_be_undone_redone_saved_and_reopened(sequence):
    states, place = [Scenario(map=NOWHERE)], 0
    history, text = History(states[0]), b"# kept\nmap: builtin:crossroads\n"
    for move, k, path in sequence:
        if move in ("undo", "redo"):
            getattr(history, move)()
            place = max(place - 1, 0) if move == "undo" else min(place + 1, len(states) - 1)
        elif (changed := edited(history.present, move, k, path)) != history.present:
            history.commit(move, changed)
            states, place = [*states[: place + 1], changed], place + 1
        assert history.present == states[place]
        text = dump_scenario(history.present, Path(), text)
    assert parse_scenario(text, Path()) == history.present and b"# kept" in text
    assert dump_scenario(history.present, Path(), text) == text or not sequence
    for _ in sequence:
        history.undo()
    assert history.present == states[0]


def test_a_drag_on_a_field_is_one_step():
    history = History(Scenario(map=NOWHERE))
    for seed in (1, 2, 3):
        history.commit("Change seed", Scenario(map=NOWHERE, seed=seed), gesture="seed")
    history.end_gesture()
    history.commit("Change seed", Scenario(map=NOWHERE, seed=4), gesture="seed")
    history.undo()
    assert history.present.seed == 3
    history.undo()
    assert history.present.seed == 0 and history.undo_label is None


def test_erasing_the_middle_leaves_a_hole():
    scenario = edits.paint(Scenario(map=NOWHERE), "lawn", AgentType.PEDESTRIAN, shapely.box(0, 0, 10, 10))
    region = edits.erase(scenario, shapely.box(4, 4, 6, 6)).regions[0]
    assert (
        isinstance(region, Region)
        and region.area.area == pytest.approx(96)
        and len(region.area.geoms[0].interiors) == 1
    )


class IdleWorker:
    """Keeps the jobs that it is given, and replies what a test tells it to."""

    def __init__(self):
        self.job, self.jobs, self.outbox = None, [], []

    def submit(self, job):
        self.jobs.append(job)

    def replies(self):
        replies, self.outbox = self.outbox, []
        return replies

    def close(self):
        pass


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(dispatcher, "Worker", IdleWorker)
    scenario = parse_scenario(b"map: builtin:crossroads", Path())
    session = Session(Document(scenario, read_scene(scenario.map)), "constant-velocity")
    session.camera.view, session.camera.framed = View(0, 0, 6, 800, 600), True
    yield session
    session.close()


def use(toolbox, tool, *path):
    toolbox.choose(tool)
    taken = toolbox.press(path[0])
    for point in path[1:]:
        toolbox.drag(point)
    toolbox.release()
    if not taken:
        toolbox.chosen.click(path[0])


def answer(session, *replies):
    session.tick(0.0)
    session.dispatcher.worker.outbox = [*replies, Done()]
    session.tick(0.0)


def flow_rollouts(session, source_ids, first_step=5):
    """As if these agents of the flow 'behind' entered at one step, 10 m apart and 4 m up."""
    cars = tuple(agent(-50 + 10 * k, -1.6, name=f"car {k}") for k in range(len(source_ids)))
    scenario = Scenario(map=session.editing.scenario.map, agents=cars)
    r = fan_out(scenario, "constant-velocity", rollouts=2, seconds=1)
    valid = r.valid & (np.arange(r.steps + 1) >= first_step)
    position = np.where(valid[..., None], r.position + np.array([0, 0, 4]), 0)
    return replace(r, source_id=source_ids, group=("behind",) * len(cars), valid=valid, position=position)


def test_a_file_in_the_tools_folder_is_all_that_a_tool_takes(session, tmp_path, monkeypatch):
    (tmp_path / "reseed.py").write_text(
        "from dataclasses import replace\n"
        "from shred_studio.editor.tool import Gesture, Tool\n"
        "class Reseed(Tool):\n"
        "    label, shortcut, hint, place = 'Reseed', 'R', 'Click.', 15\n"
        "    def press(self, point, shift):\n"
        "        return Gesture('Reseed', lambda path: replace(self.scenario, seed=7))\n"
    )
    monkeypatch.setattr(tools, "__path__", [*tools.__path__, str(tmp_path)])
    assert [tool.label for tool in tool_classes()][:3] == ["Select", "Reseed", "Brush"]
    use(Toolbox(session), tool_classes()[1], (0, 0))
    assert session.editing.scenario.seed == 7 and session.editing.document.history.undo_label == "Reseed"


def test_a_flow_is_placed_selected_dragged_aimed_duplicated_and_deleted(session):
    toolbox, selection, history = Toolbox(session), session.selection, session.editing.document.history
    toolbox.palette.type = AgentType.CYCLIST
    use(toolbox, FlowTool, (-40, -3))
    placed = Flow(name="cyclist flow 1", type=AgentType.CYCLIST, origin=(-40, -3), per_hour=300)
    assert session.editing.scenario.flows == (placed,) and selection.member() == placed

    use(toolbox, SelectTool, (20, 20))
    assert selection.member() is None
    use(toolbox, SelectTool, (-39.5, -3))
    assert selection.member() == placed and history.undo_label == "Place flow"
    use(toolbox, SelectTool, (-39.5, -3), (-35, -3), (-29.5, -2))
    assert selection.member().origin == (-30, -2)
    history.undo()
    assert selection.member() == placed

    use(toolbox, GoalTool, (30, -3))
    selection.duplicate()
    first, copy = session.editing.scenario.flows
    assert first.goal.points == ((30, -3),) and copy == replace(first, name=selection.name, origin=(-37, 0))
    selection.delete()
    assert session.editing.scenario.flows == (first,)


def test_obstacles_do_not_flow(session):
    toolbox = Toolbox(session)
    toolbox.palette.type = AgentType.OTHER
    use(toolbox, FlowTool, (-40, -3), (-30, -3))
    assert "Obstacles do not flow" in session.notices.error and not session.editing.document.modified


def test_a_flow_follows_its_goal_region_through_renaming_and_deleting():
    scenario = edits.paint(Scenario(map=NOWHERE), "lawn", AgentType.PEDESTRIAN, shapely.box(0, 0, 10, 10))
    flow = Flow(name="walkers", origin=(20, 0), per_hour=60, goal=Goal(GoalKind.REGION, region="lawn"))
    scenario = edits.rename(edits.put(scenario, flow), "lawn", "park")
    assert scenario.flows[0].goal.region == "park"
    assert edits.delete(scenario, "park").flows[0].goal == Goal()


def test_an_entry_is_drawn_with_the_regions(session):
    use(Toolbox(session), FlowTool, (-40, -1.6))
    session.camera.set_shown("legend", False)
    shown = np.asarray(session.painter.image(session.picture()))
    session.camera.set_shown("regions", False)
    changed = (shown != np.asarray(session.painter.image(session.picture()))).any(axis=2)
    x, y = session.camera.view.to_pixels(np.array([-40, -1.6])).astype(int)
    assert changed[y, x] and not changed[:, x + 80 :].any()


def test_an_agent_that_enters_late_is_picked_and_inspected_by_its_id(session):
    toolbox, worker = Toolbox(session), session.dispatcher.worker
    answer(session, Played(flow_rollouts(session, ("behind #1", "behind #3"))))
    assert session.results.entry_height_m("behind") == pytest.approx(4.8)  # the middle of a car 1.6 m high
    for point in ((0, 0), (-40, -1.6)):  # where the arrays have it before it enters, and where it will
        use(toolbox, SelectTool, point)
        assert session.focus is None
    session.playback.scrub(0.5)
    use(toolbox, SelectTool, (-40, -1.6))
    answer(session, Sight((0, "behind #3"), [], [], []))
    assert (worker.jobs[-1].kind, worker.jobs[-1].focus) == ("inspect", (0, "behind #3"))
    assert session.visible_sight() is not None
    session.playback.scrub(0.4)
    assert session.visible_sight() is None

    answer(session, Played(flow_rollouts(session, ("behind #1", "behind #2", "behind #3"))))
    assert session.selection.row == 2
