"""Snapping, presets, parameters and actions in the editor, without a window."""

from dataclasses import replace
from pathlib import Path

import pytest

from shred_learn.rollout.fanout import fan_out
from shred_sim.errors import InputError
from shred_sim.scenario.actions.model import KINDS
from shred_sim.scenario.actions.triggers import TRIGGERS
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.ranges import Range
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.styles import Style
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits, parameter_edits
from shred_studio.editor.action_edits import Suggestions
from shred_studio.editor.messages import Played
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.agent import AgentTool
from shred_studio.editor.tools.brush import BrushTool
from shred_studio.editor.tools.select import SelectTool
from test_editor import answer, session, use  # noqa: F401 (a fixture)

TEXT = """\
map: builtin:crossroads
ego: car
parameters: {gap: [10, 20], pace: [-2, 0]}
regions:
  - {name: zone, count: 0, polygon: [[-$gap, -4], [-5, -4], [-5, 0], [-$gap, 0]]}
agents:
  - {name: car, position: [-30 - $gap, -1.65], heading_deg: 20, speed_mps: $gap - $pace}
  - name: child
    preset: child
    position: [-20, -6]
    heading_deg: 90
    actions:
      - {when: {enters: zone}, speed: 2}
      - {when: {distance_m: $gap, to: car}, path: [[-20, $pace, 2], [-20, 6]]}
      - {meet: {with: car, point: [-25, 10]}}
      - {controller: policy}
"""


def written(scenario):
    text = dump_scenario(scenario, Path())
    assert parse_scenario(text, Path()) == scenario
    return text.decode()


@pytest.fixture
def authored(session):  # noqa: F811
    session.editing.commit("Author", parse_scenario(TEXT.encode(), Path()))
    return session


@pytest.mark.parametrize(
    ("preset", "clicked", "shift", "placed"),
    [
        (Preset.BUS, (-40, -3.2), False, (-40, -1.65)),
        (Preset.CYCLIST, (-40, -3.2), False, (-40, -4.15)),
        (Preset.CAR, (0.9, 40), False, (1.65, 40)),
        (Preset.CAR, (-40, -3.2), True, (-40, -3.2)),
        (Preset.CAR, (-40, -6), False, (-40, -6)),
        (Preset.CHILD, (-40, -2), False, (-40, -2)),
    ],
)
def test_wheeled_agents_snap_to_a_lane_that_they_may_use(authored, preset, clicked, shift, placed):
    toolbox = Toolbox(authored)
    toolbox.palette.choose_preset(preset)
    toolbox.choose(AgentTool)
    toolbox.press(clicked, shift)
    toolbox.release()
    new = authored.selection.member()
    assert (new.name, new.type, new.position, new.heading_deg) == (f"{preset} 1", preset.type, placed, None)


def test_a_region_takes_the_style_and_a_preset_of_its_own_type_alone(authored):
    toolbox = Toolbox(authored)
    toolbox.palette.choose_preset(Preset.LORRY)
    toolbox.palette.type, toolbox.palette.style = AgentType.CYCLIST, Style.RECKLESS
    use(toolbox, BrushTool, (40, -4))
    assert (authored.selection.member().preset, authored.selection.member().style) == (None, Style.RECKLESS)


def test_dragging_keeps_expressions_and_turns_a_car_along_its_new_lane(authored):
    toolbox = Toolbox(authored)
    r = fan_out(authored.editing.scenario, "idm", rollouts=1, seconds=0)
    answer(authored, Played(r))
    x = r.position[0, 0, 0, 0]
    use(toolbox, SelectTool, (x, -1.65), (x - 3, 1))
    assert "position: [-30 - $gap - 3, 1.65]\n    heading_deg: 180" in written(authored.editing.scenario)
    use(toolbox, SelectTool, (-20, -1), (-22, 3))
    assert authored.selection.action == 1 and "path: [[-22, $pace + 4, 2], [-20, 6]]" in written(
        authored.editing.scenario
    )
    use(toolbox, SelectTool, (-22, 3), (-22, -1))
    use(toolbox, SelectTool, (-10, -2), (-8, -2))
    use(toolbox, SelectTool, (-3, 0), (-1, 2))
    text = written(authored.editing.scenario)
    assert "[-22, $pace, 2]" in text and "polygon: [[-$gap + 2, -4], [-3, -4], [-1, 2], [-$gap + 2, 0]]" in text


def test_renaming_and_removing_a_parameter_reach_every_expression(authored):
    scenario = authored.editing.scenario
    renamed = parameter_edits.rename_parameter(scenario, "gap", "room")
    assert written(renamed) == written(scenario).replace("gap", "room")
    removed = written(parameter_edits.remove_parameter(scenario, "pace"))
    assert "speed_mps: $gap - (-1)" in removed and "[-20, -1, 2]" in removed and "pace" not in removed
    with pytest.raises(InputError, match="named 'pace' already"):
        parameter_edits.rename_parameter(scenario, "gap", "pace")
    with pytest.raises(InputError, match=r"gap = 70.*: speed_mps must lie"):
        parameter_edits.set_parameter(scenario, "gap", Range(10, 70))


@pytest.mark.parametrize(
    ("typed", "value"), [("40 / 3.6", 11.1111), ("-2", -2), ("1,5", 1.5), ("1e-7", 1e-7), (" 2*$a", 6)]
)
def test_a_field_takes_numbers_sums_and_expressions(typed, value):
    assert float(parameter_edits.typed_number(typed, {"a": 3})) == value


def test_references_follow_a_new_name_and_go_with_a_deleted_member(authored):
    scenario = edits.rename(edits.rename(authored.editing.scenario, "car", "taxi"), "zone", "kerb")
    assert written(scenario) == written(authored.editing.scenario).replace("car", "taxi").replace("zone", "kerb")
    authored.selection.select("car")
    authored.selection.delete()
    left = authored.editing.scenario
    assert [action.kind for action in left.agents[0].actions] == ["speed", "controller"] and "ego" not in written(left)
    assert "Also deleted 2" in authored.notices.shown.text
    assert [action.kind for action in edits.delete(left, "zone").agents[0].actions] == ["controller"]


def test_every_new_action_and_trigger_is_valid_where_it_starts(authored):
    child = authored.selection.member("child")
    authored.selection.select("car")
    authored.selection.change("Turn", heading_deg=0)
    suggested = Suggestions(authored, child)
    actions = [
        suggested.action(kind, suggested.trigger(when, None)) for kind, when in zip(KINDS, TRIGGERS, strict=True)
    ]
    written(edits.put(authored.editing.scenario, replace(child, actions=actions)))
    meeting = actions[KINDS.index("meet")].meet
    assert (meeting.other, meeting.point) == ("car", (-20, -1.65)), "where their ways cross"


def test_the_window_plays_as_the_scenario_says(authored):
    authored.editing.commit("Change", replace(authored.editing.scenario, seconds=12, rollouts=4))
    authored.tick(0)
    job = authored.dispatcher.worker.jobs[-1]
    assert (job.seconds, job.rollouts) == (12, 4)
