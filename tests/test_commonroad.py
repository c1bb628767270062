"""CommonRoad scenarios against the format's schema and its sign tables."""

import numpy as np
import pytest
import shapely

from lanelet_files import (
    LEFT_TURN,
    MAIN,
    SIDE,
    CommonRoad,
    across,
    given_limit,
    lanes_of,
    lights,
    links,
    priorities,
    stops,
    xml_points,
    xml_refs,
)
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Agent, Scenario
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.model import GroundKind, LaneKind, Light

CAR = "<rectangle><length>4</length><width>2</width>{}</rectangle>"
SLAB = f"<polygon>{xml_points([(150, 50), (156, 50), (156, 52), (150, 52)])}</polygon>"
SLANTED = f"<polygon>{xml_points([(0, 0), (4, 4), (3, 5), (-1, 1)])}</polygon>"
TRUCK = (
    "<truckShape><truckDims><length>6</length><width>2.5</width><distFromRearToRearAxle>1</distFromRearToRearAxle>"
    "<distFromRearAxleToHitch>0.5</distFromRearAxleToHitch></truckDims><originXShift>-2</originXShift></truckShape>"
)
TRAILER = (
    "<trailerDims><length>12</length><width>2.5</width><distFromFrontToHitch>1</distFromFrontToHitch></trailerDims>"
)


@pytest.fixture
def xml(tmp_path):
    made = CommonRoad(tmp_path / "scenario.xml")
    made.lanelets(MAIN, a="b", b="c")
    return made


@pytest.fixture
def crossroads(xml):
    xml.lanelets(SIDE, south="over")
    xml.intersection(("a", "b", "south"), ("south", "over"))
    return xml


@pytest.mark.parametrize(
    ("shape", "state", "box"),
    [
        (SLAB, (0, 0), (153, 51, 0, 6, 2)),
        (SLAB, (100, 0, 0, np.pi / 2), (49, 153, np.pi / 2, 6, 2)),
        (SLANTED, (10, 0), (11.5, 2.5, 0.785, 5.657, 1.414)),
        (CAR.format("<orientation>0.5</orientation><center><x>30</x><y>1</y></center>"), (0, 0), (30, 1, 0.5, 4, 2)),
        (CAR.format("<originXShift>-1.5</originXShift>"), (30, 0), (31.5, 0, 0, 4, 2)),
        ("<circle><radius>1</radius><center><x>5</x><y>1</y></center></circle>", (30, 0), (35, 1, 0, 2, 2)),
        (CAR.format("") + CAR.format("<center><x>5</x><y>0</y></center>"), (30, 0), (32.5, 0, 0, 9, 2)),
        (f"<semiTrailerTruckShape>{TRUCK}{TRAILER}</semiTrailerTruckShape>", (30, 0), (27.25, 0, 0, 15.5, 2.5)),
    ],
)  # fmt: skip
def test_an_obstacle_is_where_its_shape_is(xml, shape, state, box):
    xml.obstacle(shape, state)
    log = xml.read().log
    assert (*log.position[0, 0, :2], log.heading[0, 0], *log.size[0, 0, :2]) == pytest.approx(box, abs=1e-3)


@pytest.mark.parametrize("edit", [(), (Agent(name="moved", track="0", position=(40.0, 0.0)),)])
def test_a_static_car_stays_on_its_lane_while_a_standing_one_drives_off(xml, edit):
    xml.obstacle(CAR.format(""), (30, 0, 0, 0, 5.0))
    xml.obstacle(CAR.format(""), (80, 0), [(80, 0, step) for step in range(1, 12)])
    scene = xml.read()
    rollouts = fan_out(Scenario(map=SceneRef(str(xml.path)), agents=edit), rollouts=32, seconds=4, scene=scene)
    static, standing = rollouts.position[..., 0].swapaxes(0, 1)
    assert static == pytest.approx(40 if edit else 30, abs=1e-3)
    assert (standing[:, -1] > 82).mean() > 0.3  # in about half of the rollouts, it first waits


def test_a_repeated_state_is_skipped(xml):
    xml.obstacle(CAR.format(""), (10, 0, 0, 0, 10), [(10 + step, 0, step, 0, 10) for step in (0, 1, 2, 2, 3)])
    scene = xml.read()
    assert scene.log.position[0, :, 0].tolist() == [10, 11, 12, 13]
    assert scene.dropped == {"repeated_or_unplaced_states": 2}


@pytest.mark.parametrize(
    ("country", "code"),
    [("DEU", "274"), ("USA", "R2-1"), ("RUS", "3.24"), ("ARG", "R15"), ("BEL", "C43"), ("HRV", "B31"), ("GRC", "Ρ-32"),
     ("ESP", "r301"), ("FRA", "B14"), ("FRA", "274"), ("ZAM", "R15")],
)  # fmt: skip
def test_each_countrys_sign_gives_a_limit_and_the_lowest_holds(xml, country, code):
    xml.sign("a", code, 20.0)
    xml.sign("a", code, 12.5)
    xml.sign("b", "274.1", -1.0)
    scene = xml.read(country)
    assert [given_limit(lane) for lane in scene.map.lanes] == pytest.approx([12.5, 30 / 3.6, 0])
    assert not scene.dropped


def test_a_code_means_what_it_does_in_its_own_country(xml):
    xml.sign("a", "B1")
    assert len(xml.read("BEL").map.give_way_signs) == 1
    french = xml.read("FRA")
    assert not french.map.give_way_signs and french.dropped == {"traffic_signs": 1}


@pytest.mark.parametrize(
    ("on", "line", "x"),
    [("a", across(47), 47), ("a", across(73), 73), ("a", across(50, 3, 6), 50), ("a", [], 60), ("a", None, 60),
     ("b", across(66), 66), ("b", None, 60), ("a", [(50, -2), (88000, 4000)], 60)],
)  # fmt: skip
def test_lights_and_signs_hold_at_the_stop_line(crossroads, on, line, x):
    if line is not None:
        crossroads.stop_line(on, line)
    crossroads.sign(on, "206")
    road = crossroads.read().map
    assert stops(road, road.stop_signs) == [(x, 0)]
    crossroads.light(on)
    scene = crossroads.read()
    assert lights(scene.map) == [(x, 0)] and not scene.map.stop_signs and scene.dropped == {"signs_at_lights": 1}


def test_a_sign_on_an_approach_and_its_line_in_the_junction_make_one_stop(crossroads):
    crossroads.stop_line("b", across(66))
    for lanelet in "ab":
        crossroads.sign(lanelet, "206")
    road = crossroads.read().map
    assert stops(road, road.stop_signs) == [(66, 0)]


def test_an_arrow_governs_its_turn_and_a_turn_without_one_follows_the_main_light(xml):
    xml.lanelets({"left": LEFT_TURN}, a="left")
    xml.stop_line("a", across(54))

    def by_way_on():
        road = xml.read().map
        return {road.lanes[road.lanes[s.lane].successors[0]].id: s.id for s in road.signals}

    main = xml.light("a", "straightRight")
    assert by_way_on() == {"b": main, "left": main}
    arrow = xml.light("a", "left")
    assert by_way_on() == {"b": main, "left": arrow}


def test_the_sign_holds_where_the_light_is_off(xml):
    xml.light("a", active="false")
    xml.sign("a", "205")
    scene = xml.read()
    assert not scene.map.signals and len(scene.map.give_way_signs) == 1 and scene.dropped == {"inactive_signals": 1}


@pytest.mark.parametrize(
    ("cycle", "kept"), [((("green", 100), ("red", 200)), False), ((("red", 150), ("green", 150)), True)]
)
def test_one_cycle_for_crossing_arms_is_not_believed(crossroads, cycle, kept):
    crossroads.light("a")
    crossroads.light("south", cycle=cycle)
    scene = crossroads.read()
    assert [bool(signal.programme) for signal in scene.map.signals] == [kept, kept]
    assert scene.dropped == ({} if kept else {"signal_cycles_that_conflict": 2})


@pytest.mark.parametrize(
    ("on", "code", "expected"),
    [("a", "306", {("a", "south")}), ("b", "301", {("a", "south")}), ("south", "205", {("a", "south")}),
     ("b", "206", {("south", "a")}), ("a", "102", {("south", "a")}), ("a", "101", set())],
)  # fmt: skip
def test_signs_give_an_intersection_its_priorities(crossroads, on, code, expected):
    crossroads.sign(on, code)
    road = crossroads.read("DEU").map
    assert priorities(road) == expected
    assert {lane.id for lane in road.lanes if lane.rank} == ({"a", "b"} if code in ("301", "306") else set())
    (junction,) = road.junctions
    assert shapely.contains_xy(shapely.Polygon(junction), [75, 50], [0, 0]).tolist() == [True, False]


def test_a_crosswalks_light_keeps_its_cycle(xml):
    xml.lanelets({"zebra": across(70, -4, 4)})
    xml.lanes["zebra"] += "<laneletType>crosswalk</laneletType>"
    xml.light("zebra")
    road = xml.read().map
    assert not road.signals and road.pedestrian_signals[0].programme == ((Light.GREEN, 10), (Light.RED, 20))


@pytest.mark.parametrize(
    ("words", "kinds", "grounds"),
    [
        ("<laneletType>shoulder</laneletType>", [], [GroundKind.OTHER]),
        ("<laneletType>parking</laneletType>", [], [GroundKind.PARKING]),
        ("<laneletType>urban</laneletType><userOneWay>bus</userOneWay>", [], [GroundKind.OTHER]),
        ("<laneletType>urban</laneletType><userOneWay>bicycle</userOneWay>", [LaneKind.BIKE], []),
        ("<userBidirectional>priorityVehicle</userBidirectional>", [LaneKind.STREET], []),
        ("<userBidirectional>vehicle</userBidirectional>", [LaneKind.STREET] * 2, []),
    ],
)
def test_types_and_users_say_what_a_lanelet_is(xml, words, kinds, grounds):
    xml.lanelets({"beside": [(0, -3.5), (150, -3.5)]})
    xml.lanes["beside"] += words
    road = xml.read().map
    assert [a.kind for a in lanes_of(road, "beside")] == kinds and [g.kind for g in road.grounds] == grounds


def test_either_lanelet_may_state_a_link_and_a_broken_one_is_counted(tmp_path):
    xml = CommonRoad(tmp_path / "scenario.xml")
    xml.lanelets(MAIN, a="b", c="a nowhere")
    xml.lanes["c"] += xml_refs("predecessor", "b")
    scene = xml.read()
    assert links(scene.map) == {("a", "b"), ("b", "c")} and scene.dropped == {"broken_links": 2}
    assert scene.derived == ("road edges", "lane neighbours", "speed limits")


@pytest.mark.parametrize(("country", "side"), [("DEU", 1), ("C-USA", 1), ("GBR", -1), ("JPN", -1), ("ZAM", 0)])
def test_the_benchmarks_country_gives_the_driving_side(xml, country, side):
    assert xml.read(country).map.driving_side == side


def test_the_loading_bays_walls_line_its_road(shared):
    scene = read_scene(str(shared("data/more/ZAM_Loading_Bay.xml")))
    road = shapely.MultiLineString([lane.points for lane in scene.map.lanes])
    gaps = shapely.distance(shapely.points(scene.log.position[:, 0, :2]), road)
    assert len(scene.log.static) == 67 and gaps.min() > 2 and np.median(gaps) < 40


def test_aachens_stop_sign_holds_on_its_own_arm(shared):
    road = read_scene(str(shared("data/commonroad/DEU_AAH1-2_76900_T-7049.xml"))).map
    assert {road.lanes[k].id for sign in road.stop_signs for k in sign.lanes} == {"0", "4", "8"}
    assert all(np.linalg.norm(sign.position[:2] - (55.5, -25.5)) < 2.5 for sign in road.stop_signs)
    assert {pair[1] for pair in priorities(road)} == {"14", "23"}
