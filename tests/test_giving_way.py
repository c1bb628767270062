"""Who is to wait for whom in the simulator, and what it costs not to, where two straight roads cross.

Cars are 4 m long, want 10 m/s and are reckoned to speed up at 2 m/s², so from rest d metres take √d seconds. The
conflict reaches 2 m to either side of the centre.
"""

from dataclasses import replace

import numpy as np
import pytest

from builders import NOWHERE, Bench, agent, line, overpass, straight_road
from shred_learn.rollout.fanout import fan_out
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.map_tables import ConflictFlag, NodeFlag
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.state import FAR, OWN
from shred_sim.events import Event
from shred_sim.scenario.model import Goal, Scenario
from shred_sim.scene.formats import read_scene
from shred_sim.scene.model import AgentType, Light, Scene, Signal, StopSign
from test_right_of_way import box, network, slip_road, turned

MAJOR, MINOR = 1, 4  # the lanes through the junction, which start 10 m before its centre
PARTS = line((-150, 0), (-10, 0)), line((-10, 0), (10, 0)), line((10, 0), (150, 0))
ROADS = network(
    dict(zip(("w", "we", "e", "s", "sn", "n"), (*PARTS, *(turned(part, np.pi / 2) for part in PARTS)), strict=True)),
    {"w": ["we"], "we": ["e"], "s": ["sn"], "sn": ["n"]},
)


def crossing(priorities=((MAJOR, MINOR),), **features):
    return Scene("crossing", replace(ROADS, priorities=priorities, driving_side=1, **features))


PRIORITY = crossing()
MAJOR_AT_RED = crossing(signals=(Signal(MAJOR, np.array([-10.0, 0, 0]), ((Light.RED, 60.0),)),))
ALL_STOP = crossing((), stop_signs=tuple(StopSign(ROADS.lanes[k].points[0], (k,)) for k in (MAJOR, MINOR)))
WALKED = straight_road(crosswalks=(box(10, -7, 14, 3.5),))


def major(x, speed=0.0, **ranges):
    return agent(x, 0, 0, speed, ranges={"accepted_gap_s": 1, "give_way_weight": 4} | ranges)


def minor(y, speed=0.0, **ranges):
    return agent(0, y, 90, speed, ranges={"accepted_gap_s": 1, "give_way_weight": 4} | ranges)


def junction(bench, name, k=0):
    return float(bench.state(k)["junction"][name])


def who_waits(bench):
    return [bool(junction(bench, "waits_for_somebody", k)) for k in range(2)]


def test_a_crossing_is_two_rows_that_name_each_other():
    compiled = compile_map(PRIORITY)
    rows, nodes = compiled.conflicts, compiled.nodes
    assert (rows["twin"].tolist(), rows["gives_way"].tolist(), rows["flags"].tolist()) == ([1, 0], [-1, 1], [0, 0])
    assert (rows["enter_m"], rows["leave_m"]) == (pytest.approx([8, 8]), pytest.approx([12, 12]))
    leading = nodes[nodes["flags"] & NodeFlag.CONFLICTS > 0]
    northbound = leading["forward"][:, 1] > 0.5
    assert np.array_equal(leading["first_conflict"], northbound) and 0.4 < northbound.mean() < 0.6
    along = (compiled.frame.out_of(leading["xy"]) * leading["forward"]).sum(axis=1)
    assert leading["path_m"] == pytest.approx(along + 10, abs=0.01)


def test_equals_merges_and_bridges_in_the_table():
    assert compile_map(ALL_STOP).conflicts["gives_way"].tolist() == [0, 0]
    assert compile_map(Scene("slip", slip_road())).conflicts["flags"].tolist() == [ConflictFlag.MERGE] * 2
    assert not len(compile_map(overpass()).conflicts)


def test_each_lane_gives_way_to_both_directions_of_a_crosswalk():
    rows = compile_map(WALKED).conflicts
    assert (rows["flags"] == ConflictFlag.CROSSWALK).all() and rows["gives_way"].tolist() == [1] * 6 + [-1] * 6
    assert rows["leave_m"] - rows["enter_m"] == pytest.approx([4 + 2 * 0.3] * 6 + [2 * 1.9] * 6, abs=0.01)


@pytest.mark.parametrize("name", ["crossroads", "roundabout"])
def test_twins_are_mutual_and_each_path_meets_its_conflicts_in_order(name):
    compiled = compile_map(read_scene(f"builtin:{name}"))
    rows = compiled.conflicts
    twins = rows[rows["twin"]]
    assert len(rows) > 20 and twins["twin"].tolist() == list(range(len(rows)))
    assert np.array_equal(twins["gives_way"], -rows["gives_way"]) and np.array_equal(twins["flags"], rows["flags"])
    for first, end in set(compiled.nodes[["first_conflict", "end_conflict"]].tolist()):
        own = rows[first:end]
        assert (np.diff(own["enter_m"]) >= 0).all() and not ((first <= own["twin"]) & (own["twin"] < end)).any()


@pytest.mark.parametrize(
    ("x", "accepted_gap_s", "spare_s"),
    [
        (-30, 1, 6**0.5 - 3.4 - 0.2),  # it would reach the conflict before the other has left it
        (-80, 1, 7.6 - 14**0.5 - 1),  # it would be clear well ahead
        (-80, 4, 7.6 - 14**0.5 - 4),  # but not by as much as this driver wants
        (-5, 1, 6**0.5 - 0.9 - 0.2),  # the other will have gone by
    ],
)
def test_the_minor_road_waits_when_it_has_no_time_to_spare(x, accepted_gap_s, spare_s):
    bench = Bench(PRIORITY, minor(-10, accepted_gap_s=accepted_gap_s), major(x, 10))
    assert junction(bench, "spare_s") == pytest.approx(spare_s, abs=0.01)
    assert who_waits(bench) == [spare_s < 0, False]
    assert junction(bench, "wait_gap") == pytest.approx(6 - 0.5 if spare_s < 0 else FAR, abs=0.01)


def test_nobody_waits_without_traffic_sense_or_for_a_parked_car():
    plain = Bench(PRIORITY, minor(-10), major(-30, 10), settings=SimSettings(traffic_sense=False))
    parked = Bench(PRIORITY, minor(-10), agent(-8, 0, controller="still"))
    assert who_waits(plain) == who_waits(parked) == [False, False]


def test_pushing_in_costs_the_one_without_priority_alone():
    bench = Bench(PRIORITY, minor(-10, 10), major(-12, 10))
    bench.step(times=3)
    short_s = 1.6 + 0.2 - 0.6  # of passing behind; 2 s short would cost the whole weight
    assert [bench.earned("give_way", k) for k in range(2)] == pytest.approx([-4 * 0.3 * short_s / 2, 0], abs=0.005)


def test_waiting_at_the_conflict_is_paid_and_costs_nothing():
    waiting, dawdling = Bench(PRIORITY, minor(-4.4), major(-30, 10)), Bench(PRIORITY, minor(-4.4))
    for bench in (waiting, dawdling):
        bench.step(times=10)
    assert waiting.earned("give_way") == 0
    assert (waiting.per_weight("progress"), dawdling.per_weight("progress")) == pytest.approx((0.6, 0), abs=1e-3)


def test_priority_is_no_right_to_drive_into_somebody_who_is_already_there():
    bench = Bench(PRIORITY, major(-18, 10), minor(0, 1))
    assert junction(bench, "wait_gap") == pytest.approx(14 - 0.5, abs=0.01)


@pytest.mark.parametrize(("x", "waits"), [(-32, False), (-18, True)], ids=["can stop", "too late"])
def test_a_foe_who_is_held_by_a_red_light_is_not_waited_for(x, waits):
    assert who_waits(Bench(MAJOR_AT_RED, minor(-8), major(x, 10))) == [waits, False]
    assert who_waits(Bench(PRIORITY, minor(-8), major(x, 10))) == [True, False]


def test_whoever_runs_a_red_light_loses_priority():
    assert who_waits(Bench(MAJOR_AT_RED, minor(-30, 10), major(-30, 10, rule_breaking=1))) == [False, True]


def test_a_foe_who_has_stood_for_two_seconds_is_not_waited_for():
    bench = Bench(PRIORITY, minor(-10), major(-8))
    bench.step(times=18)
    assert who_waits(bench) == [True, False]
    bench.step(times=4)
    assert who_waits(bench) == [False, False]


@pytest.mark.parametrize(("first", "second"), [(major, minor), (minor, major)])
def test_at_an_all_way_stop_the_first_to_stop_goes_first_though_the_other_is_nearer(first, second):
    bench = Bench(ALL_STOP, first(-15), second(-13.5, 1))
    bench.step((0, 0), (-15, 0), times=10)
    assert bench.value("speed", 1) == 0 and who_waits(bench) == [False, True]


@pytest.mark.parametrize(("tail_x", "room_m"), [(8, -2), (13, 3)])
def test_it_keeps_out_of_a_junction_that_it_could_not_leave(tail_x, room_m):
    bench = Bench(PRIORITY, major(-20), major(tail_x))  # beyond x = 2 it needs its 4 m, and 2 m to the car ahead
    assert junction(bench, "room_beyond_m") == pytest.approx(room_m, abs=0.01)
    assert junction(bench, "wait_gap") == pytest.approx(16 - 0.5 if room_m < 0 else FAR, abs=0.01)


def test_a_car_in_between_takes_up_room_and_a_queue_that_moves_takes_none():
    assert junction(Bench(PRIORITY, major(-20), major(13), major(-10, 5)), "room_beyond_m") == pytest.approx(3 - 6)
    assert junction(Bench(PRIORITY, major(-20), major(8, 5)), "room_beyond_m") == FAR


def test_standing_in_a_junction_costs_after_a_second():
    bench = Bench(PRIORITY, major(0, blocking_weight=1), major(-20, blocking_weight=1))
    bench.step(times=30)
    assert [bench.earned("blocking", k) for k in range(2)] == pytest.approx([-2, 0], abs=0.11)


def test_a_car_waits_short_of_a_crosswalk_that_somebody_is_crossing():
    walker = agent(12, -5, 90, 1.3, AgentType.PEDESTRIAN, goal=Goal.at(12, 6))
    bench = Bench(WALKED, agent(-15, -1.75, 0, 8, goal=Goal.at(150, -1.75)), walker)
    assert who_waits(bench) == [True, False]
    assert junction(bench, "wait_gap") == pytest.approx(10 - 0.3 + 13 - 0.5, abs=0.05)


def test_of_two_conflicts_with_one_car_the_first_counts():
    weaving = {"in": line((-60, -20), (-30, -20)), "over": line((-30, -20), (-30, 20))}
    weaving |= {"along": line((-30, 20), (0, 20)), "back": line((0, 20), (0, -60))}
    links = {"in": ["over"], "over": ["along"], "along": ["back"]}
    road = network({"main": line((-150, 0), (150, 0))} | weaving, links)
    scene = Scene("weaving", replace(road, priorities=((0, 2), (0, 4)), driving_side=1))
    bench = Bench(scene, agent(-30, -10, 90, ranges={"accepted_gap_s": 1}), major(-60, 10))
    assert junction(bench, "wait_gap") == pytest.approx(6 - 0.5, abs=0.1)


@pytest.mark.parametrize(
    ("y", "x", "in_the_way"),
    [(-2.6, -20, True), (-2.6, -5, True), (-3.6, -20, False)],
    ids=["from afar", "too late to stop before", "clear of its way"],
)
def test_a_car_with_priority_waits_for_one_that_stands_bodily_in_its_way(y, x, in_the_way):
    bench = Bench(PRIORITY, major(x, 5), minor(y))
    bench.step()
    bumper_to_side_m = -1 - (x + 0.5 + 2)
    if not in_the_way:
        assert junction(bench, "clear_m") == FAR
    else:
        assert bumper_to_side_m - 1.2 < junction(bench, "clear_m") < bumper_to_side_m
        assert junction(bench, "wait_gap") <= junction(bench, "clear_m") - 0.5


def test_one_who_gives_way_is_still_to_wait_after_creeping_a_little_over():
    assert [who_waits(Bench(PRIORITY, major(-25, 10), minor(y)))[1] for y in (-4.5, -3.2, -2)] == [True, True, False]


@pytest.mark.parametrize(("standing_s", "blocked"), [(1, False), (3, True)])
def test_a_pedestrian_is_to_go_round_a_car_that_stands_across_the_way(standing_s, blocked):
    walker = agent(12, -9, 90, kind=AgentType.PEDESTRIAN, goal=Goal.at(12, 6))
    bench = Bench(WALKED, walker, agent(12, -5.25))
    bench.step(times=10 * standing_s)
    assert bool(bench.state()["perception"]["blocked"]) == blocked


def standoff(*others):
    """A car's nose is in a lorry's way, and the lorry's in the car's."""
    return Bench(PRIORITY, minor(-3.25), major(-4.4, length_m=7, width_m=2.4), *others)


def backs_up(bench):
    return [bool(bench.state(k)["standoff"]["backs_up"]) for k in range(2)]


def test_the_shorter_of_two_who_box_each_other_in_is_to_back_up_until_the_other_gets_by():
    bench = standoff()
    bench.step(times=25)
    assert backs_up(bench) == [False, False]
    bench.step(times=10)
    assert backs_up(bench) == [True, False] and bench.earned("making_room") < 0 == bench.earned("making_room", 1)
    while backs_up(bench)[0]:
        bench.step((-1, 0))
    assert bench.state()["kinematics"]["xy"][1] - bench.state(1)["kinematics"]["xy"][1] == pytest.approx(-3.72, abs=0.1)
    assert who_waits(bench) == [True, False]


def test_of_two_who_are_equally_long_only_one_is_to_back_up():
    bench = Bench(PRIORITY, minor(-3.05), major(-3.05))
    bench.step(times=35)
    assert sorted(backs_up(bench)) == [False, True]


def test_nobody_is_to_back_into_one_who_stands_close_behind():
    bench = standoff(minor(-7.8))
    bench.step(times=40)
    assert backs_up(bench) == [False, False]


def test_one_who_has_waited_long_for_a_gap_is_let_in_for_a_while():
    bench = Bench(PRIORITY, major(-18, 0.31), minor(-4.6))
    seen = []
    for seconds in (19, 3, 17):
        bench.step(times=10 * seconds)
        seen.append(who_waits(bench))
    assert seen == [[False, True], [True, True], [False, True]]


def test_a_car_that_a_pedestrian_holds_up_makes_room_for_the_one_that_holds_them_up():
    walker = agent(0, -0.3, 0, kind=AgentType.PEDESTRIAN, goal=Goal.at(6, 8))
    bench = Bench(PRIORITY, minor(-3.25, length_m=4.5), major(-5, width_m=2.4), walker)
    bench.step(times=35)
    assert backs_up(bench) == [True, False]


def test_of_two_who_have_stood_only_one_is_free_to_set_off():
    bench = Bench(PRIORITY, major(-4.6), minor(-4.6))
    bench.step(times=30)
    assert sorted(who_waits(bench)) == [False, True]


@pytest.mark.parametrize(("heading_deg", "ahead"), [(-90, True), (90, False), (180, False)])
def test_one_who_runs_towards_its_lane_with_no_route_counts_as_ahead(heading_deg, ahead):
    runner = agent(20, -1, heading_deg, 2.2, kind=AgentType.PEDESTRIAN, controller="constant-velocity")
    bench = Bench(straight_road(), agent(-10, -5.25, 0, 10), runner)
    bench.step()
    assert (bench.state()["lanes"]["gap_ahead"][OWN] < 30) == ahead


def test_one_who_is_behind_a_standing_leader_is_not_waited_for():
    def minor_waits(*leader):
        bench = Bench(PRIORITY, minor(-4.6), major(-85, 8), *leader)
        bench.step(times=70)
        return who_waits(bench)[0]

    assert minor_waits() and not minor_waits(major(-12))


def test_a_pedestrian_who_stands_in_the_road_before_a_queue_turns_back():
    bench = Bench(WALKED, agent(12, -4.5, 90, kind=AgentType.PEDESTRIAN), agent(12, -1.75))
    onward = []
    for seconds in (4, 8):
        bench.step(times=10 * seconds)
        onward.append(bool(bench.state()["navigation"]["alignment"][0] > 0))
    assert onward == [True, False]


def test_the_bundled_policy_backs_out_of_a_standoff():
    boxed_in = minor(-3.25), major(-4.4, length_m=7, width_m=2.4)
    r = fan_out(Scenario(map=NOWHERE, agents=boxed_in), rollouts=8, seconds=25, scene=PRIORITY)
    assert (r.speed[:, 0].min(axis=1) < -0.3).all() and not (r.events & Event.COLLISION).any()
    assert (r.speed.max(axis=2) > 5).all()
