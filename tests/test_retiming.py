"""A scenario's `signals`, on the crossroads. Its own cycle has 40 s: north and south go first, for 16 s."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shred_studio as shred
from builders import agent
from shred_learn.rollout.fanout import fan_out
from shred_sim.errors import InputError, ScenarioWarning
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import before_signals, scene_of
from shred_sim.scenario.overlay.phase_table import phase_table
from shred_sim.scenario.overlay.retiming import timings
from shred_sim.scenario.reader import parse_scenario
from shred_sim.scenario.writer import dump_scenario
from shred_sim.scene.junction_lights import lights_of
from shred_sim.scene.lights import programme_of
from shred_sim.scene.model import Light
from shred_sim.scene.right_of_way import right_of_way

WEST, EAST, NORTH, SOUTH, WEST_WALK, NORTH_WALK = (-15, -1.6), (15, 1.6), (-1.6, 15), (1.6, -15), (-13.2, 0), (0, 13.2)
LONG_GREEN = [["green", 30], ["yellow", 3], ["red", 12]]


def crossroads(*signals, **keys):
    return Scenario(map="builtin:crossroads", signals=signals, **keys)


def shows(scenario, *places):
    """Each light's phases from the start, as text."""
    found = (lights_of(scene_of(scenario)).nearest(np.array(place), None, 1.0) for place in places)
    cycles = (junction.lights[k].schedule.cycle for junction, k in found)
    return [" ".join(f"{light.name[0]}{seconds:g}" for light, seconds in programme_of(cycle)) for cycle in cycles]


def test_the_oncoming_light_follows_and_the_others_get_the_time_that_is_left():
    scenario = crossroads({"at": (-18, -3), "programme": LONG_GREEN})
    assert shows(scenario, WEST, EAST, NORTH, SOUTH) == ["G30 Y3 R12"] * 2 + ["R34 G7 Y3 R1"] * 2
    # From post to post a crosswalk has 11.6 m, which take 7.7 s, and it is green for 5 s at least.
    assert shows(scenario, WEST_WALK, NORTH_WALK) == ["R33 G5 R7", "G26.3 R17.7 G1"]
    assert not scene_of(scenario).edit_remarks


def test_lights_keep_their_own_programme_while_that_conflicts_with_nothing():
    assert shows(crossroads({"at": WEST, "programme": "red"}), WEST, EAST, NORTH) == [
        "R1",
        "R20 G16 Y3 R1",
        "G16 Y3 R21",
    ]
    assert shows(crossroads({"at": WEST, "programme": "green"}), EAST, NORTH, WEST_WALK) == ["G1", "R40", "R40"]


def test_a_point_on_the_road_just_past_the_stop_line_means_the_approach():
    assert shows(crossroads({"at": (-12, -1.6), "programme": "red"}), WEST) == ["R1"]
    assert shows(crossroads({"at": (-12, -1.6), "programme": "red", "type": "pedestrian"}), WEST_WALK, WEST) == [
        "R1",
        "R20 G16 Y3 R1",
    ]


def test_a_warning_names_the_line_of_its_signal_or_map_edit(tmp_path):
    text = "map: builtin:crossroads\nsignals:\n- {at: [90, 0], programme: red}\nmap_edits:\n- stop_sign: [60, 60]\n"
    (tmp_path / "astray.yaml").write_text(text)
    assert fan_out(shred.load(tmp_path / "astray.yaml"), "idm", rollouts=1, seconds=0).warnings == [
        "stop sign at (60, 60): it has no effect: no lane is within 8 m (astray.yaml, line 5)",
        "signal at (90, 0): it has no effect: no light is within 30 m (astray.yaml, line 3)",
    ]


def test_traffic_waits_for_those_who_set_off_at_the_end_of_a_pedestrians_green():
    scenario = crossroads({"at": WEST_WALK, "programme": [["red", 25], ["green", 10]]})
    assert shows(scenario, WEST_WALK, WEST) == ["R25 G10", "R7.7 G13.3 Y3 R11"]


@pytest.mark.parametrize(
    ("entry", "keys", "expected"),
    [
        ({"programme": LONG_GREEN}, {"signal_time_s": 31}, "Y2 R12 G30 Y1"),
        ({"programme": LONG_GREEN, "start_s": 40}, {"signal_time_s": 31}, "R5 G30 Y3 R7"),
        ({"start_s": 20}, {}, "G16 Y3 R21"),
    ],
)
def test_where_the_cycle_starts(entry, keys, expected):
    assert shows(crossroads({"at": WEST, **entry}, **keys), WEST) == [expected]


def test_an_edited_junction_starts_alike_with_every_seed_and_the_next_one_as_it_would():
    cars = agent(-95, -7), agent(45, -7)
    plain = Scenario(map="builtin:boulevard", agents=[replace(car, controller="idm") for car in cars])
    edited = shred.set_signal(plain, at=(-87, -7), programme=[("green", 0.5), ("yellow", 0.3), ("red", 60)])
    before, after = (fan_out(each, rollouts=12, seconds=1, vary_start=True).light for each in (plain, edited))
    assert (after[:, 0] == [Light.GREEN] * 5 + [Light.YELLOW] * 3 + [Light.RED] * 3).all()
    assert np.array_equal(after[:, 1], before[:, 1]) and len(set(after[:, 1, 0])) > 1


def test_conflicting_greens_are_flagged_but_not_turns_that_give_way():
    both = crossroads({"at": WEST, "programme": LONG_GREEN}, {"at": EAST, "programme": LONG_GREEN})
    assert not scene_of(both).edit_remarks
    with pytest.warns(ScenarioWarning, match="the south approach and the west approach are both green 28 s into"):
        shred.set_signal(crossroads(both.signals[0]), at=SOUTH, programme=[("red", 28), ("green", 17)])
    with pytest.warns(
        ScenarioWarning, match="west crosswalk are both green at times, since their cycles last 45 and 44"
    ):
        shred.set_signal(both, at=WEST_WALK, programme=[("red", 36), ("green", 8)])
    free_right = crossroads({"at": WEST, "turn": "right", "programme": "green"})
    assert [text for _, text in scene_of(free_right).edit_remarks] == [
        "it leaves no time for a green at the west crosswalk"
    ]
    road = scene_of(free_right).map
    turning = {signal.lane for signal in road.signals if len(signal.programme) == 1}
    from_north = {signal.lane for signal in road.signals if signal.stop_point[1] > 14}
    pairs = [set(pair) & turning for pair in right_of_way(road, 1).conflicts.lanes.tolist() if pair[0] in from_north]
    assert any(pairs) and not any(a in turning and b in from_north for a, b in right_of_way(road, 1).conflicts.lanes)


def test_the_phase_table_says_what_its_entries_do():
    def table_of(scenario):
        (timing,) = timings(before_signals(scene_of(scenario), scenario), scenario.signals)[0].values()
        return phase_table(timing, timing.cycles)

    table = table_of(crossroads({"at": WEST, "start_s": 0}))
    assert [phase.seconds for phase in table.phases] == [15, 1, 3, 1] * 2
    longer = table.with_phases(0, table.phases[0], replace(table.phases[0], seconds=5))
    edited = crossroads(*longer.as_signals(2.0))
    assert table_of(edited) == longer and shows(edited, NORTH) == ["G19 Y3 R21 G2"]
    assert parse_scenario(dump_scenario(edited, Path()), Path()) == edited


def test_a_logs_junction_is_retimed_with_the_lights_that_it_did_not_see(waymo):
    logged = shred.load(waymo)
    lit = lights_of(scene_of(logged))
    scenario = shred.set_signal(logged, at=lit.stops[0], programme=[("green", 1), ("yellow", 3), ("red", 30)])
    assert shows(scenario, lit.stops[0]) == ["G1 Y3 R30"] and len(scene_of(scenario).map.signals) == len(lit.schedules)
    assert not fan_out(replace(scenario, goals="log"), "idm", rollouts=1, seconds=1).lights_guessed


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{at: [0, 0]}", "a 'programme' or 'start_s'"),
        ("{at: [0, 0], programme: [[gren, 3]]}", "did you mean 'green'"),
        ("{at: [0, 0], programme: [green, 3]}", r"a phase such as \[green, 16\]"),
        ("{at: [0, 0], programme: [[green, 0]]}", "the cycle must last"),
        ("{at: [0, 0], type: pedestrian, programme: yellow}", "red, green or off"),
    ],
)
def test_a_mistake_names_its_line(entry, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        parse_scenario(f"map: builtin:crossroads\nsignals:\n  - {entry}\n".encode(), Path())


def test_an_entry_that_names_no_light_is_reported():
    with pytest.warns(ScenarioWarning, match=r"signal at \(-60, 0\): it has no effect: no light is within 30 m"):
        shred.set_signal(crossroads(), at=(-60, 0), programme="green")
