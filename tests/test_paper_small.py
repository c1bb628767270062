"""The `paper-small` preset: what it observes, and what its rewards make best."""

import json
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec import structs

from builders import Bench, action, agent, overpass, straight_road
from shred_learn.policy.card import policy_path
from shred_learn.policy.checkpoint import load_policy
from shred_learn.rollout.fanout import episode
from shred_learn.training.config import preset
from shred_learn.training.run_folder import RunFolder
from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.layout import pinned
from shred_sim.engine.observations.readable import readable
from shred_sim.events import Event
from shred_sim.files import asset
from shred_sim.scene.model import AgentType, StopSign
from tools.paper_small import CORE_HOURS, keep

SMALL, PAPER = preset("paper-small"), preset("paper")
CAR, WALKER, RIDER = AgentType.VEHICLE, AgentType.PEDESTRIAN, AgentType.CYCLIST


def seen(bench, block):
    """The first agent's filled slots, by feature."""
    block = bench.env.layout.blocks[block]
    row = bench.env.observe()[int(bench.state()["life"]["row"])].cpu().numpy()
    table = row[block.offset : block.offset + block.items * block.numbers].reshape(block.items, -1)
    return dict(zip(block.names, table[table.any(axis=1)].T, strict=True))


def metres(squeezed, half_at_m):
    return half_at_m * squeezed / (2 - np.abs(squeezed))


def practice_world(*agents, **practice):
    compiled = Bench(straight_road(), *agents, settings=SMALL.sim).env.scenarios
    return Environment(compiled, [episode(0)], SMALL.sim, structs.replace(SMALL.practice, masked_share=0, **practice))


def test_its_rewards_dynamics_and_actions_are_the_published_ones():
    assert structs.replace(SMALL.sim, observation="paper") == PAPER.sim


def test_the_nearest_edges_and_the_own_lane_come_first_and_a_bridge_is_not_seen():
    bench = Bench(overpass(), agent(-4, -1.25), settings=SMALL.sim)
    edges, lanes = seen(bench, "edges"), seen(bench, "lanes")
    assert set(metres(edges["left"], 3).round(2)) == {np.float32(4.75), np.float32(-5.75)}
    assert metres(edges["left"][0], 3) == pytest.approx(4.75, abs=0.01) and (edges["aside"] > 0).all()
    assert metres(lanes["left"][0], 3) == pytest.approx(-0.5, abs=0.01) and lanes["heading_cos"][0] == 1


def test_a_pedestrian_sees_crosswalks_in_the_lanes_place():
    crosswalk = np.array([(8, -7, 0), (12, -7, 0), (12, 3.5, 0), (8, 3.5, 0)], float)
    sides = seen(Bench(straight_road(crosswalks=(crosswalk,)), agent(2, 5, kind=WALKER), settings=SMALL.sim), "lanes")
    assert sorted(metres(sides["ahead"], 6)) == pytest.approx([6, 6, 6, 10], abs=0.01)


@pytest.mark.parametrize(("x", "y", "heading_deg", "lines"), [(-30, -1.75, 0, 1), (30, 1.75, 180, 0), (9, -1.75, 0, 0)])
def test_only_stop_lines_that_it_faces_are_seen(x, y, heading_deg, lines):
    scene = straight_road(stop_signs=(StopSign(np.array([0, -1.75, 0]), (1,)),))
    assert seen(Bench(scene, agent(x, y, heading_deg), settings=SMALL.sim), "signals")["red"].tolist() == [1] * lines


def test_the_slots_go_to_those_ahead_and_an_approach_is_timed():
    behind = [agent(-7 * k, -5.25) for k in range(1, 9)]
    bench = Bench(straight_road(), agent(0, -1.75, 0, 10), agent(30, -1.75), *behind, settings=SMALL.sim)
    others = seen(bench, "others")
    assert others["approach_time"][0] * 4 == pytest.approx(3, abs=0.01)
    places = readable(bench.env.observe()[0].cpu().numpy(), bench.env.layout)[2]
    assert places[:, 0] == pytest.approx([30, *range(-7, -50, -7)], abs=0.05)


def test_the_observation_owes_nothing_to_the_route():
    env = Bench(straight_road(), traffic=(6, 4, 2), settings=SMALL.sim).env
    before = env.observe().clone()
    env.routes.words.zero_()
    for group in (env.agents.columns.route, env.agents.columns.navigation):
        for name in type(group).declared:
            getattr(group, name).zero_()
    assert torch.equal(env.observe(), before)


# The least favourable draws for moving: far goals, dear comfort, jerks over its limit, and the cheapest crashes.
WORST = {
    CAR: (-1.75, {"goal_distance_m": 60, "throttle": 1.5, "comfort_weight": 0.1, "collision_weight": 0}),
    WALKER: (5.1, {"goal_distance_m": 20, "speed_limit_mps": 1.5, "speeding_weight": 2, "collision_weight": 0.5}),
    RIDER: (-5.25, {"goal_distance_m": 40, "edge_preference_weight": 0.05, "collision_weight": 1}),
}
SETTING_OFF = {CAR: [4, *[0] * 45, -4], WALKER: [1.5] * 10, RIDER: [2] * 14}  # inputs, to just under a limit


def discounted_return(kind, inputs, *others, turns=(), gamma=SMALL.ppo.gamma, ranges=None, **practice):
    """With the events that befell the agent, and whether it is still there."""
    y, worst = WORST[kind]
    env, total = practice_world(agent(-150, y, kind=kind, ranges=worst | (ranges or {})), *others, **practice), 0.0
    for t, (along, aside, _) in enumerate(zip_longest(inputs, turns, range(400), fillvalue=0)):
        env.step(torch.tensor([action(along, aside, kind, SMALL.sim)]))
        total += gamma**t * float(env.output.reward[0])
    life = env.agents.columns.life
    return total, int(life.history[0, 0]), bool(life.present[0, 0])


def blocker(kind):
    return agent(-140, WORST[kind][0], kind=kind, controller="still")


@pytest.mark.parametrize("kind", WORST)
def test_going_to_goals_pays_more_than_standing_or_crashing(kind):
    going, standing = (discounted_return(kind, inputs)[0] for inputs in (SETTING_OFF[kind], []))
    crashing, events, goes_on = discounted_return(kind, SETTING_OFF[kind], blocker(kind))
    assert events & Event.COLLISION and goes_on == (kind == WALKER)
    assert going > max(standing, crashing) + 0.1


def test_with_papers_discount_the_least_favoured_vehicle_would_do_best_to_stand():
    going, standing = (discounted_return(CAR, each, gamma=PAPER.ppo.gamma)[0] for each in (SETTING_OFF[CAR], []))
    assert going < standing


@pytest.mark.parametrize("kind", [CAR, RIDER])
@pytest.mark.parametrize("config", [SMALL, PAPER], ids=lambda config: config.preset)
def test_ramming_through_to_near_goals_beats_waiting_only_if_a_crash_ends_nothing(config, kind):
    ranges = {"goal_distance_m": 20, "comfort_weight": 0}
    keys = {"ranges": ranges, "crash_ends_episode": config.practice.crash_ends_episode}
    ramming, waiting = (discounted_return(kind, each, blocker(kind), **keys)[0] for each in (SETTING_OFF[kind], []))
    assert (ramming > waiting) == (config is PAPER)


def test_a_pedestrian_does_better_to_walk_round_another_than_through_them_or_to_wait():
    aside, back = [0.6] * 5 + [0] * 20 + [-0.6] * 5, [-0.6] * 5 + [0] * 20 + [0.6] * 5
    walk, swerve = SETTING_OFF[WALKER], [0] * 25 + aside + [0] * 25 + back
    around, events, _ = discounted_return(WALKER, walk, blocker(WALKER), turns=swerve)
    through, waiting = (discounted_return(WALKER, inputs, blocker(WALKER))[0] for inputs in (walk, []))
    assert not events & Event.COLLISION and around > max(through, waiting) + 0.1


@pytest.mark.parametrize(("kind", "turns", "cheapest"), [(CAR, [0] * 20 + [-4], 0), (RIDER, [-0.1] * 30, 0.5)])
def test_ending_an_episode_off_the_road_pays_less_than_standing(kind, turns, cheapest):
    ranges = {"offroad_weight": cheapest}
    leaving, events, goes_on = discounted_return(kind, SETTING_OFF[kind], turns=turns, ranges=ranges)
    assert events & Event.OFF_ROAD and not goes_on
    assert leaving < discounted_return(kind, [], ranges=ranges)[0]


def test_its_policy_is_chosen_by_name_and_drives_to_goals_on_a_map_that_it_never_saw(cli):
    status, output, _ = cli("eval", "drive", "builtin:t-junction", "--policy", "paper-small", "--starts", 4, "--json")
    report = json.loads(output)
    assert status == 0 and report["policy"] == "policy paper-small"
    assert all(report["figures"][kind.label]["goal"]["value"] > 0.7 for kind in WORST)
    assert report["figures"]["all"]["collision"]["value"] < 0.1


def test_a_users_own_run_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert policy_path("paper-small") == asset("paper-small", "policy.safetensors")
    Path("paper-small").mkdir()
    assert policy_path("paper-small") == Path("paper-small", "policy.safetensors")


def test_the_kept_run_is_of_this_preset_and_holds_what_resuming_needs(tmp_path):
    shipped, again = RunFolder(asset("paper-small")), RunFolder(tmp_path)
    budgeted = structs.replace(SMALL, steps=None, minutes=60 * CORE_HOURS)
    assert shipped.read_config() == structs.replace(budgeted, sim=shipped.read_config().sim)
    policy, card = load_policy(shipped.policy)
    assert card.sim == shipped.read_config().sim and card.sim.features == pinned(SMALL.sim).features
    keep(shipped, again)
    state = torch.load(again.state, weights_only=True)
    assert state["steps"] == card.steps == again.read_metrics()[-1]["steps"]
    assert all(torch.equal(weights, state["policy"][name]) for name, weights in policy.state_dict().items())
