"""The real window under Xvfb. The steps and most of the checks are in walkthroughs.py."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import authoring_walkthroughs
import walkthroughs
import world_walkthroughs
from builders import TOWARDS_A_STANDING_CAR, TRACKS, waymo_record
from shred_learn.evaluation.safety import safety_table
from shred_learn.policy.card import policy_path, read_card
from shred_learn.rollout.fanout import fan_out
from shred_sim.line_of_sight import hidden_from
from shred_sim.scenario.reader import read_scenario

EMPTY = "# My notes stay.\nversion: 1\nname: Mine\nmap: builtin:crossroads  # and these\ntraffic: {vehicle: 0}\n"


@pytest.fixture
def window(display, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(walkthrough, *arguments):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(walkthrough, *arguments).result()

    return run


def test_paint_fan_out_save_and_reopen(window, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(EMPTY)
    saved = window(walkthroughs.author_a_school_crossing, path)
    assert path.read_text().startswith("# My notes stay.") and "# and these" in path.read_text()
    (tmp_path / "notes.txt").touch()
    reopened, groups = window(walkthroughs.begin_and_reopen, "mine.yaml")
    assert reopened == read_scenario(path) == saved
    assert set(groups) - {"vehicle flow 1"} == {"vehicle 1", "pedestrians 1", "cyclists 1"}


def test_a_child_darts_out_from_behind_a_van(window, tmp_path):
    path = tmp_path / "child.yaml"
    path.write_text("map: builtin:crossroads\ntraffic: {vehicle: 0}\n")
    window(authoring_walkthroughs.child_darts_out, path)
    r = fan_out(read_scenario(path), "constant-velocity", rollouts=1)
    car, child, fired = r.group.index("car"), r.group.index("child 1"), round(10 * r.actions[0].fired_s[0])
    assert r.speed[0, car, fired] * 3.6 == pytest.approx(40, abs=0.01) and 52 < r.position[0, car, fired, 0] < 57
    assert not r.speed[0, child, :fired].any() and hidden_from(r, 0, car, fired).tolist() == [child]
    assert r.position[0, child, fired + 20, 1] > -1.65 and not len(hidden_from(r, 0, car, fired + 12))


def test_a_van_cuts_in_at_the_gap_that_each_rollout_draws(window, tmp_path):
    path = tmp_path / "cut-in.yaml"
    path.write_text("map: builtin:motorway-merge\ntraffic: {vehicle: 0}\n")
    window(authoring_walkthroughs.cut_in, path)
    r = fan_out(read_scenario(path), "constant-velocity")
    each, fired = np.arange(8), np.round(10 * r.actions[0].fired_s).astype(int)
    gap_m = r.position[each, 0, fired, 0] - r.position[each, 1, fired, 0] - (4.5 + 5.9) / 2
    assert gap_m == pytest.approx(r.parameter_room, abs=1.2) and np.ptp(gap_m) > 5  # a step closes about 1 m
    assert r.position[each, 1, fired + 26, 1] == pytest.approx(11.55, abs=0.1)


def test_comparing_with_a_log_and_making_the_figure(window, waymo, tmp_path):
    window(walkthroughs.compare_with_a_log, waymo, tmp_path)
    assert {"figure.png", "film.mp4"} <= {path.name for path in tmp_path.iterdir()}


def test_a_found_failure_is_saved_as_a_scenario_that_reproduces_it(window, tmp_path):
    (tmp_path / "risky.yaml").write_text(TOWARDS_A_STANDING_CAR)
    failure = window(walkthroughs.find_a_failure, tmp_path / "risky.yaml")
    saved = read_scenario(tmp_path / "failure.yaml")
    (figures,) = safety_table(fan_out(saved, "constant-velocity"), saved).rows()
    assert (figures["collided_with"], figures["impact_speed_mps"]) == ("standing", failure.impact_speed_mps)
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 1 + 32


def test_the_map_check_is_shown_and_explained(window, tmp_path):
    (tmp_path / "tracks.csv").write_text(TRACKS.replace(",-1.65,", ",-30,"))
    (tmp_path / "astray.yaml").write_text("map: builtin:crossroads\ntracks: [tracks.csv]\n")
    assert "vehicle 1 drives" in window(walkthroughs.read_a_finding, tmp_path / "astray.yaml")


def test_training_starts_stops_resumes_and_previews(window, tmp_path):
    window(walkthroughs.train)
    assert read_card(policy_path(tmp_path / "runs/run-1")).steps > read_card(policy_path(None)).steps


def test_nothing_is_lost_to_a_dead_worker_a_bad_file_or_a_crash(window, tmp_path):
    (tmp_path / "shard").write_bytes(waymo_record("first") + waymo_record("second"))
    (tmp_path / "bad.json").write_text('{"objects": [')
    (tmp_path / "taken.yaml").write_text(EMPTY)
    unsaved = window(walkthroughs.meet_trouble, tmp_path / "shard")
    assert (tmp_path / "taken.yaml").read_text() == EMPTY
    assert window(walkthroughs.recover) == unsaved


def test_roadworks_close_a_lane(window, tmp_path):
    path = tmp_path / "works.yaml"
    path.write_text("map: builtin:motorway-merge\ntraffic: {vehicle: 0}\n")
    window(world_walkthroughs.roadworks, path)
    r = fan_out(read_scenario(path))
    beside = r.valid & (np.abs(r.position[..., 0] + 195) < 15)
    assert beside.any(axis=2).sum() > 10 and r.position[beside, 1].min() > -3 and r.speed[beside].max() < 1.3 * 16.67


def test_a_junction_is_retimed(window, tmp_path):
    path = tmp_path / "lights.yaml"
    path.write_text("map: builtin:crossroads\ntraffic: {vehicle: 0}\n")
    window(world_walkthroughs.retimed_junction, path)
    north, *_, west = read_scenario(path).signals[:4]
    assert north.start_s == 11 and [seconds for _, seconds in west.programme] == [11, 26, 3, 1]


def test_a_log_is_branched_and_one_of_its_cars_brakes(window, waymo, tmp_path):
    path = tmp_path / "branch.yaml"
    path.write_text(f"map: '{waymo}'\nrollouts: 2\n")
    window(world_walkthroughs.branched_log, path)
    r = fan_out(read_scenario(path))
    speed = r.speed[0, r.source_id.index("1670")]
    assert speed[0] == pytest.approx(10.5, abs=0.05) and speed[-1] == 0
