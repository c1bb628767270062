import json

import numpy as np
import pytest

from builders import NOWHERE, Bench, agent, straight_road
from shred_learn.evaluation.crowd import group_figures
from shred_learn.evaluation.incidents import Incident, find_incidents
from shred_learn.evaluation.intervals import paired_difference, ratio
from shred_learn.evaluation.outcomes import count_outcomes
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.model import Controller, Scenario
from shred_sim.scene.geometry import with_height
from shred_sim.scene.model import AgentType, Light, Signal

WALKER = AgentType.PEDESTRIAN


def outcomes(scene, *agents, steps=120):
    bench = Bench(scene, *agents)
    bench.step(times=steps)
    return {
        key: (float(top[0]), float(bottom[0]))
        for key, (top, bottom) in count_outcomes(bench.rollouts, scene.map).items()
    }


def test_the_driving_tests_counts():
    crosswalk = with_height(np.array([(60, -7), (64, -7), (64, 3.5), (60, 3.5)], float))
    cars = agent(-150, -1.75, 0, 10), agent(-100, -1.75), agent(-150, -5.25, -5, 5), agent(150, -1.75, 0, 10)
    walkers = agent(62, -8, 90, 1, WALKER), agent(70, 5, 0, 1, WALKER), agent(20, -7.05, 90, 0.5, WALKER)
    counts = outcomes(straight_road(crosswalks=(crosswalk,)), *cars, *walkers)
    assert counts["all", "collision"] == (2, 7) and counts["vehicle", "offroad"] == counts["vehicle", "exit"] == (1, 4)
    assert counts["vehicle", "never_moved"] == counts["vehicle", "stalled"] == (1, 4) and counts[
        "pedestrian", "crossed"
    ] == (1, 2)
    assert counts["pedestrian", "roadway_time"] == pytest.approx((120, 3 * 121), abs=1)
    assert counts["pedestrian", "mean_speed_mps"] == pytest.approx((30, 36), abs=0.01)


def test_a_queue_at_a_red_light_is_no_stall():
    red = Signal(1, np.array([0.0, -1.75, 0.0]), ((Light.RED, 60.0),))
    queue = [agent(-4 - 8 * k, -1.75) for k in range(7)]
    assert outcomes(straight_road(signals=(red,)), *queue, agent(-150, -1.75))["vehicle", "stalled"] == (1, 8)


def test_incidents_name_both_parties_and_a_close_pass():
    bench = Bench(
        straight_road(),
        agent(-50, -1.75, 0, 10),
        agent(-30.5, -1.75),
        agent(20, -5.25, 0, 8),
        agent(30, -3.6, 0, 1, WALKER),
    )
    bench.step(times=25)
    first, second = find_incidents(bench.rollouts)
    assert first == Incident("collision", 0, 16, (0, 1)) and (second.kind, second.agents) == ("near miss", (2, 3))


def test_no_failures_does_not_mean_certainty_and_pairing_narrows_an_interval():
    assert ratio(np.zeros(10), np.full(10, 10), share=True).high == pytest.approx(0.037, abs=0.001)
    base = np.random.default_rng(0).normal(0, 5, 50)
    difference = paired_difference((base, np.ones(50)), (base + 0.1, np.ones(50)))
    assert (difference.low, difference.value, difference.high) == pytest.approx((0.1, 0.1, 0.1))


def walking(x, y, vx, vy=0.0):
    return np.array([x, y]) + np.arange(31)[:, None] / 10 * (vx, vy)


def test_group_figures_by_hand():
    trio, loner = [walking(0, 1.5 * k, 1.2) for k in range(3)], walking(0, 50, 1.2)
    assert group_figures(np.array([*trio, loner])) == pytest.approx((0.75, 1.0, 2.0))
    assert group_figures(np.array([walking(0, 0, 0), walking(0, 1, 0)])) == (0, 0, 1)
    assert group_figures(np.array([walking(0, 0, 0.6), walking(2.4, 1, -0.6)])) == pytest.approx((0, -1, 1))


def test_idm_overtakes_by_mobil_and_a_cautious_driver_yields_sooner():
    road = straight_road()

    def play(*agents):
        return fan_out(Scenario(map=NOWHERE, agents=agents), "idm", rollouts=1, seconds=12, scene=road)

    wreck = agent(-90, -5.25, controller=Controller.STILL)
    passing = play(agent(-150, -5.25, 0, 8), wreck)
    assert passing.position[0, 0, -1, 0] > -70 and not (passing.events & 3).any()
    cutting = agent(-135, -1.75, -8, 5, controller=Controller.CONSTANT_VELOCITY)
    speeds = [
        play(agent(-150, -5.25, 0, 8, ranges={"caution": c, "lane_changes": 0}), cutting).speed[0, 0, 5] for c in (0, 1)
    ]
    assert speeds[1] < 8 < speeds[0]


def test_a_jaywalker_waits_for_a_vehicle():
    walker = agent(0, -8, 90, 1, WALKER, controller=Controller.CONSTANT_VELOCITY, ranges={"trigger_m": 50})
    r = fan_out(
        Scenario(map=NOWHERE, agents=(agent(-100, -5.25, 0, 10), walker)),
        "constant-velocity",
        rollouts=1,
        scene=straight_road(),
    )
    assert r.position[0, 1, [50, 80], 1] == pytest.approx([-8, -5.1], abs=0.11)


@pytest.mark.parametrize("policy", ["bundled", "stationary", "constant-velocity", "idm"])
def test_every_evaluation_takes_every_baseline(cli, policy, tmp_path):
    drive = json.loads(
        cli("eval", "drive", "builtin:t-junction", "--policy", policy, "--starts", 2, "--seconds", 4, "--json")[1]
    )
    assert ("baseline" in drive["policy"]) == (policy != "bundled") and drive["placed"] == 64
    assert (drive["figures"]["vehicle"]["mean_speed_mps"]["value"] == 0) == (policy == "stationary")
    small = ["--density", 0.01, "--density", 0.1, "--rollouts", 2, "--seconds", 3]
    code, table, _ = cli(
        "eval", "crowd", "builtin:t-junction", "--policy", policy, *small, "-o", tmp_path / "crowd.png"
    )
    assert code == 0 and "overlaid (reference)" in table and (tmp_path / "crowd.png").stat().st_size > 5000


def test_compare_pairs_identical_starts(cli):
    arguments = ["--on", "builtin:t-junction", "--starts", 4, "--seconds", 5, "--json"]
    first, same, still = json.loads(cli("eval", "compare", "idm", "idm", "stationary", *arguments)[1])["policies"]
    assert {d["value"] for d in same["differences"].values() if d} == {0}
    assert same["differences"]["all collision"]["high"] == pytest.approx(1.96**2 / (4 * 32 + 1.96**2))
    speed = "vehicle mean_speed_mps"
    assert (
        still["differences"][speed]["value"] == pytest.approx(-first["figures"][speed]["value"])
        and still["differences"][speed]["high"] < 0
    )


def test_bench_and_doctor_report_what_they_measured(cli):
    result = json.loads(cli("bench", "builtin:t-junction", "--seconds", 0.01, "--threads", 1, "--json")[1])
    assert 0 < result["simulator"]["laptop_threads_1"]["live_agents"] <= 2048
    assert sum(result["training"]["threads_1"]["time_share"].values()) <= 1
    report = json.loads(cli("doctor", "--json")[1])
    assert report["backend"] in ("cpu", "cuda") and "kernels" in report
