from pathlib import Path

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from builders import NOWHERE, agent
from shred_sim.scenario.model import Goal, GoalKind, Region, Scenario
from shred_sim.scenario.parameters import Range
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.history import History

points = st.tuples(st.floats(-20, 20), st.floats(-20, 20))
moves = st.tuples(
    st.sampled_from(
        [
            "paint",
            "paint",
            "erase",
            "polygon",
            "place",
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
    if move == "place" or member is None:
        return edits.put(scenario, agent(*edits.rounded(path[0]), name=edits.free_name(scenario, "car")))
    if move == "goal":
        return edits.put(scenario, edits.with_goal_point(member, path[0], len(member.goal.points) if k % 2 else None))
    if move == "aim" and scenario.regions:
        return edits.put(
            scenario, type(member)(**vars(member) | {"goal": Goal(GoalKind.REGION, region=scenario.regions[0].name)})
        )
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
