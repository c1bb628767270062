import numpy as np
import pytest
import torch

from shred_learn.policy.card import NetworkSettings
from shred_learn.policy.network import Policy
from shred_learn.policy.popart import PopArt
from shred_learn.training.advantages import moment_sums, prioritise, standardise, vtrace
from shred_learn.training.config import preset, with_settings
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.trainer import Trainer
from shred_sim.engine.settings import SimSettings
from shred_sim.errors import InputError
from shred_sim.scenario.sources import open_scenario


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


def advantages(terminated=(0, 0, 0), valid=(1, 1, 1), ratio=(1, 1, 1)):
    result = vtrace(
        column(1, 0, 2), column(0.5, 1, 0, 4), column(*terminated), column(*valid), column(*ratio), 0.5, 0.5
    )
    return result[:, 0].tolist()


def test_with_ratios_of_one_vtrace_is_gae():
    assert advantages() == [1.0, 0.0, 4.0]  # errors 1, -1 and 4, discounted by a quarter


def test_vtrace_cuts_back_for_low_ratios_and_clips_high_ones():
    assert advantages(ratio=(3, 0.5, 0.5)) == [1 + 0.25 * -0.25, 0.5 * (-1 + 0.25 * 2), 2.0]


def test_a_crash_bootstraps_from_nothing():
    assert advantages(terminated=(0, 1, 0), valid=(1, 1, 0)) == [0.75, -1.0, 0.0]


def test_standardising_ignores_dead_steps():
    values, valid = column(1, 3, 100), column(1, 1, 0)
    assert standardise(values, moment_sums(values, valid))[:2, 0].tolist() == pytest.approx([-1, 1])


def test_replay_draws_by_advantage_and_its_weights_undo_that():
    torch.manual_seed(0)
    rows, weights = prioritise(torch.tensor([[1.0, -3.0, 0.0]]), 20_000, alpha=1.0, beta=1.0)
    assert (torch.bincount(rows, minlength=3) / 20_000).tolist() == pytest.approx([0.25, 0.75, 0], abs=0.01)
    assert [float(weights[rows == k].sum()) / 20_000 for k in range(2)] == pytest.approx([0.5, 0.5], abs=0.02)


def test_popart_tracks_the_returns_and_leaves_real_values_unchanged():
    head, features = PopArt(5), torch.randn(7, 5)
    before = head.real(head(features)).detach()
    head.update(moment_sums(column(8, 12), column(1, 1)), 0.9)
    assert (float(head.mean), float(head.scale)) == pytest.approx((10, 2), rel=1e-4)
    head.update(torch.zeros(3), 0.9)  # a batch without this type
    assert float(head.mean) == pytest.approx(10)
    torch.testing.assert_close(head.real(head(features)), before, atol=1e-5, rtol=0)


def test_the_paper_network_has_six_point_seven_million_parameters():
    config = preset("paper")
    assert sum(p.numel() for p in Policy(config.sim, config.network).parameters()) == pytest.approx(6.7e6, rel=0.01)


def test_neighbours_are_a_set_and_padding_counts_for_nothing():
    wide, narrow = (Policy(SimSettings(neighbours=n), NetworkSettings()) for n in (4, 2))
    narrow.load_state_dict(wide.state_dict())
    each = len(wide.layout.others.names)
    ego, first, second = torch.randn(3, wide.layout.ego.numbers), torch.randn(3, each), torch.randn(3, each)
    padded = torch.cat([ego, second, torch.zeros(3, 2 * each), first], dim=1)
    torch.testing.assert_close(wide.encode(padded), narrow.encode(torch.cat([ego, first, second], dim=1)))


def small_trainer(*settings, source="builtin:t-junction"):
    config = with_settings(preset("laptop"), ["worlds.count=8", "precision=float32", *settings])
    trainer = Trainer(config, [open_scenario(source)], ProcessGroup())
    trainer.start_worlds()
    return trainer


def test_replaying_a_segment_gives_the_chances_with_which_it_was_played():
    trainer = small_trainer()
    trainer.train_once(0.1)  # so that the next segment starts with memories
    batch = trainer.collector.collect(1.0)
    rows = torch.arange(batch.reward.shape[1], device=batch.reward.device)
    log_prob, _, _, value, _ = trainer.learner._evaluate(batch, rows, batch.spans, batch.reward)
    assert batch.first_lstm_state.abs().sum() > 0
    torch.testing.assert_close(log_prob, batch.log_prob, atol=1e-3, rtol=0)
    torch.testing.assert_close(value, batch.value[:-1], atol=1e-3, rtol=0)


def test_a_new_episode_starts_with_a_blank_memory():
    trainer = small_trainer("episode_steps=32", "episode_spread=1")
    trainer.train_once(0.1)
    assert not trainer.collector.collect(1.0).first_lstm_state.any()


def test_episodes_that_a_change_of_world_cuts_short_are_counted():
    trainer, begun = small_trainer("lifetime_steps=32", "episode_steps=8"), 0
    for _ in range(3):  # every world changes after every segment
        begun += int(trainer.collector.env.output.valid.sum())
        trainer.train_once(0.1)
    line = trainer.metrics.read(trainer.group)
    assert sum(line[kind]["episodes"] for kind in ("vehicle", "pedestrian", "cyclist")) == begun > 700


def test_self_play_from_random_weights_learns_to_stay_on_the_road():
    trainer, lines = small_trainer("worlds.count=24"), []
    for update in range(60):
        trainer.train_once(update / 60)
        if update in (2, 44, 59):
            lines.append(trainer.metrics.read(trainer.group))
    first, last = lines[0]["vehicle"], lines[-1]["vehicle"]
    assert last["offroad"] < min(0.2, first["offroad"] / 2) and last["goal"] > first["goal"]
    assert len({float(head.value.mean) for head in trainer.policy.heads}) == 3


@pytest.mark.parametrize(
    "setting", ["homogeneous_dynamics=true", "homogeneous_rewards=true", "scripted_pedestrians=true"]
)
def test_each_ablation_is_one_setting(setting):
    trainer = small_trainer(setting)
    trainer.train_once(0.1)
    line = trainer.metrics.read(trainer.group)
    assert ("pedestrian" in line) == ("scripted" not in setting) and np.isfinite(line["policy_loss"])
    assert (trainer.policy.heads[1].actor.out_features == trainer.policy.heads[0].actor.out_features) == (
        "dynamics" in setting
    )


def test_only_the_named_ablation_trains_from_the_log(waymo):
    spawned, logged = (
        small_trainer(*settings, source=waymo).collector.env.scenarios[0]
        for settings in (("bound_share=0", "stream_share=0"), ("logged_starts=true",))
    )
    assert {spec.track for spec in spawned.specs} == {None} and not len(spawned.targets)
    assert len(logged.specs) == 50 and len(logged.targets) > 10


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lerning_rate=1", "ppo.learning_rate"),
        ("gamma=2", "<= 1"),
        ("epochs", "KEY=VALUE"),
        ("ranges.vehicle.throttle=[2,1]", "lower first"),
    ],
)
def test_a_bad_setting_names_its_cause(setting, message):
    with pytest.raises(InputError, match=message):
        with_settings(preset("laptop"), [setting])


def test_settings_take_numbers_as_people_type_them():
    config = with_settings(preset("laptop"), ["PPO.learning_rate = 1e-3", "ranges.cyclist.speed_limit_mps=4"])
    assert config.ppo.learning_rate == 0.001 and config.sim.ranges == {"cyclist": {"speed_limit_mps": (4, 4)}}


def test_acting_on_a_few_rows_at_a_time_changes_nothing(monkeypatch):
    torch.manual_seed(0)
    policy, spans = Policy(SimSettings(), NetworkSettings()), [slice(0, 25), slice(25, 25), slice(25, 40)]
    observation, samples = torch.randn(40, policy.layout.width), torch.rand(40)

    def act():
        state = policy.blank_lstm_state(40)
        return *policy.act(observation, state, samples, spans), state

    at_once = act()
    monkeypatch.setattr("shred_learn.policy.network._CPU_ROWS_AT_ONCE", 16)
    torch.testing.assert_close(act(), at_once)


def test_acting_for_nobody_gives_no_actions_on_several_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    policy = Policy(SimSettings(), NetworkSettings())
    nobody = torch.zeros(0, policy.layout.width), policy.blank_lstm_state(0), torch.zeros(0), [slice(0, 0)] * 3
    assert [len(result) for result in policy.act(*nobody)] == [0, 0, 0]
