"""What a fan-out's picture shows, on rollouts whose paths are laid by hand."""

from dataclasses import replace

import numpy as np
import pytest

import shred_studio as shred
from shred_learn.evaluation.changes import changed_agents
from shred_learn.evaluation.manoeuvres import manoeuvres
from shred_sim.events import Event
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.geometry import arc_lengths, heading_of, points_at, tangents
from shred_sim.scene.model import Lane, LaneKind, RoadMap, Scene
from shred_studio.render.cast import Cast
from shred_studio.render.density import passing_shares
from shred_studio.render.picture import Painter, Picture
from shred_studio.render.theme import ALERT, THEMES
from shred_studio.render.trails import Trails, shades
from shred_studio.render.view import View

pytestmark = pytest.mark.filterwarnings("ignore::shred_studio.ScenarioWarning")
DARK, VIEW = THEMES["dark"], View(20, 0, 8, 640, 320)
BARE = frozenset({"lane centres", "markings", "legend", "goals"})


@pytest.fixture
def scenario():
    made = shred.add_agent(shred.load("builtin:test-track/road"), name="car", position=(0, 0), speed_mps=10)
    made = shred.add_agent(made, name="parked", position=(10, 3.5), controller="still")
    return shred.add_agent(made, name="walker", type="pedestrian", position=(30, -8), speed_mps=1)


@pytest.fixture
def fan(scenario):
    return shred.fan_out(scenario, "constant-velocity", rollouts=4, seconds=4)


def laid(r, paths):
    """With the first agent along each path, at an even pace."""
    position, heading = r.position.copy(), r.heading.copy()
    for k, path in enumerate(np.array(path, float) for path in paths):
        points = points_at(path, np.linspace(0, arc_lengths(path)[-1], r.steps + 1))
        position[k, 0, :, :2], heading[k, 0] = points, heading_of(tangents(points))
    return replace(r, position=position, heading=heading)


def colour_at(image, x, y, view=VIEW):
    return image.getpixel(tuple(view.to_pixels(np.array([x, y])).round().astype(int).tolist()))


def near(image, colour, x, y, px=12, view=VIEW):
    column, row = view.to_pixels(np.array([x, y])).round().astype(int)
    patch = np.asarray(image, int)[row - px : row + px, column - px : column + px]
    return bool((np.abs(patch - colour).max(axis=-1) < 30).any())


def drawn(scenario, r, step=0, view=VIEW, **how):
    return Painter(scene_of(scenario)).image(Picture(view, scenario, r, **{"hidden": BARE} | how), step)


def test_futures_are_grouped_by_their_turn_at_a_junction(fan):
    west, stop_line = (-30, -1.6), (-6, -1.6)
    paths = [[west, (25, -1.6)], [west, stop_line, (-2, -4), (-1.6, -20)], [west, (30, -1.6)], [west, (-29.5, -1.6)]]
    found = shred.manoeuvres(replace(laid(fan, paths), scenario=shred.load("builtin:crossroads")), "car")
    assert str(found) == "straight 2, right 1, waits 1" and found.groups[0].rollouts == (0, 2)


def test_following_a_bend_is_no_turn_and_leaving_its_lane_is_a_change(fan):
    angles = np.linspace(0, np.pi / 2, 60)

    def bend(radius_m):
        return np.column_stack([radius_m * np.sin(angles), 50 - radius_m * np.cos(angles), 0 * angles])

    lanes = tuple(Lane(str(radius), LaneKind.STREET, bend(radius), 10.0) for radius in (50, 46.5))
    inward = bend(np.linspace(50, 46.5, 60))
    r = laid(fan, [np.array(path)[:, :2] for path in (bend(50), bend(50), inward, [(0, 0, 0), (30, -2, 0)])])
    assert str(manoeuvres(r, 0, Scene("bend", RoadMap(lanes)))) == "straight 2, changes left 1, leaves the lanes 1"


def test_a_replayed_log_does_what_the_log_does(waymo):
    scenario = shred.load(waymo)
    scene, r = scene_of(scenario), shred.fan_out(scenario, "log", rollouts=1)
    whole = np.flatnonzero(scene.log.valid[r.track, scene.log.current_step :].all(axis=1) & r.valid[0].all(axis=1))
    found = [manoeuvres(r, row, scene) for row in whole]
    assert [each.groups[0].name for each in found] == [each.logged for each in found]
    assert {"waits", "straight"} <= {each.logged for each in found}


def test_only_those_whose_futures_differ_are_changed(scenario, fan):
    paths = [[(0, 0), (length, 0)] for length in (20, 22, 24, 26)]
    before = laid(fan, paths)
    assert changed_agents(before, laid(fan, paths[::-1])) == set()
    assert changed_agents(before, laid(fan, [[(0, 0), (8, 0)]] * 4)) == {"car #1"}
    more = shred.fan_out(shred.add_agent(scenario, name="new", position=(-40, 0)), "constant-velocity", 4, 4)
    assert changed_agents(fan, more) == {"new #1"}


def test_parked_cars_recede_and_so_do_those_not_picked(scenario, fan):
    image = drawn(scenario, fan)
    assert colour_at(image, -1, 0.5) == DARK.types[0] != colour_at(image, 9, 3.5) != DARK.road
    assert colour_at(drawn(scenario, fan, picked=frozenset({"walker #1"})), -1, 0.5) == colour_at(image, 9, 3.5)


def test_the_ego_has_a_ring_and_a_pedestrian_shows_from_afar(scenario, fan):
    named = shred.fan_out(replace(scenario, ego="parked"), "stationary", 1)
    assert near(drawn(scenario, fan), DARK.ink, 0, 3, 4) and not near(drawn(scenario, named), DARK.ink, 0, 3, 4)
    assert near(drawn(scenario, named), DARK.ink, 10, 6.5, 4)
    far = replace(VIEW, scale=0.3)
    image = drawn(scenario, fan, view=far, hidden=BARE | {"rollouts", "ego"})  # the ring would cross it
    assert (np.asarray(image) == DARK.types[1]).all(axis=-1).sum() > 15


def test_an_incident_is_marked_where_it_happens_and_only_with_its_rollout(scenario, fan):
    events = fan.events.copy()
    events[2, 0, 25:] |= int(Event.COLLISION)
    r = replace(fan, events=events)
    assert near(drawn(scenario, r), ALERT, 25, 0) and near(drawn(scenario, r, rollout=2), ALERT, 25, 0)
    assert not near(drawn(scenario, r, rollout=1), ALERT, 25, 0)
    assert not near(drawn(scenario, r, hidden=BARE | {"incidents"}), ALERT, 25, 0)


def test_ends_and_times_are_marked_along_the_lane(scenario, fan):
    marked, plain = (drawn(scenario, fan, agent=0, hidden=BARE | {"manoeuvres"} | more) for more in (set(), {"spread"}))
    differs = [x for x in range(5, 46) if colour_at(marked, x, 0.2) != colour_at(plain, x, 0.2)]
    assert differs == [10, 20, 30, 40]


def test_trails_take_the_colours_of_time_and_a_pinned_one_shows_beside_them(scenario, fan):
    timed = drawn(scenario, fan, trails="time", rollout=0, hidden=BARE | {"spread"})
    assert near(timed, shades("dark")[1], 6, 0, 3) and near(timed, shades("dark")[-1], 38, 0, 3)
    pinned = laid(fan, [[(0, 0), (40, 10)]] * 4)
    assert near(drawn(scenario, fan, pinned=pinned), DARK.pinned, 32, 8, 3)


def test_density_is_the_share_of_rollouts_that_pass(scenario, fan):
    r = laid(fan, [[(0, 0), (length, 0)] for length in (10, 20, 30, 40)])
    shares = passing_shares(Trails(Cast(r, None), Picture(VIEW, scenario, r)), 1.0)
    row, columns = 160, (160 + 8 * np.array([5, 15, 25, 35, 45]))
    assert shares[row, columns] == pytest.approx([1, 0.75, 0.5, 0.25, 0], abs=0.01)


def test_between_steps_an_agent_is_between_its_places(scenario, fan):
    def middle_px(step):
        image = drawn(scenario, fan, step, hidden=BARE | {"rollouts"})
        return np.nonzero((np.asarray(image) == DARK.types[0]).all(axis=-1))[1].mean()

    assert middle_px(20.25) - middle_px(20) == pytest.approx(0.25 * VIEW.scale, abs=0.5)
