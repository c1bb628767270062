"""The ablation report, and the CPU-time budget that its runs use."""

import itertools

import msgspec
import pytest

from shred_learn.training.config import preset, with_settings
from shred_learn.training.run import train
from tools.claims import ablation_table, late_goals, scores_of


def runs(by_scene, by_seed):
    """Each lists its scenes worst first, as the reports do. A case scores 100 times its scene's realism."""

    def run(shift):
        worst_first = sorted((value + shift, str(k)) for k, value in enumerate(by_scene))
        scenes = [
            {"file": "shard", "scenario_id": name, "score": {"official": True, "figures": {"metametric": value}}}
            for value, name in worst_first
        ]
        line = {"steps": 4e7, "updates": 900, "seconds": 600, "progress": 1}
        return scores_of(
            [line | {"vehicle": {"goal": 0.7 + shift, "episodes": 9}, "pedestrian": {"goal": 0.0, "episodes": 9}}],
            {"scenes": [*scenes, {"file": "no future", "scenario_id": "", "score": None}]},
            {"cases": [{"name": name, "score": 100 * value} for value, name in worst_first]},
        )

    return [run(shift) for shift in by_seed]


# Over three scenes the half-width is t(0.975, 2) × sd / sqrt(3) = 2.484 sd of the paired differences. Over three seeds
# with equal spreads it is t(0.975, 4) × sd × sqrt(2 / 3) = 2.267 sd.
@pytest.mark.parametrize(
    ("by_scene", "seed_sd", "realism", "planning"),
    [
        ([0.39, 0.6, 0.81], 0.01, "**-0.100 ± 0.025 ± 0.023**", "**-10.0 ± 2.5 ± 2.3**"),
        ([0.39, 0.6, 0.81], 0.1, "-0.100 ± 0.025 ± 0.227", "-10.0 ± 2.5 ± 22.7"),
        ([0.8, 0.6, 0.4], 0.01, "-0.100 ± 0.994 ± 0.023", "-10.0 ± 99.4 ± 2.3"),
    ],
)
def test_a_difference_is_paired_by_scene_and_bold_only_beyond_both_noises(by_scene, seed_sd, realism, planning):
    seeds = [-seed_sd, 0, seed_sd]
    table = ablation_table({"full": runs([0.5, 0.7, 0.9], seeds), "both": runs(by_scene, seeds)})
    cells = table.splitlines()[-1].strip("| ").split(" | ")
    assert cells[:2] == ["`both`", f"0.600 ({0.6 - seed_sd:.3f}, 0.600, {0.6 + seed_sd:.3f})"]
    assert cells[2::2] == [realism, planning] and cells[-1] == "70, 0"


def test_one_seed_gives_only_the_paired_interval_and_is_never_bold():
    table = ablation_table({"full": runs([0.5, 0.7, 0.9], [-0.01, 0.01]), "both": runs([0.39, 0.6, 0.81], [0])})
    assert "| -0.100 ± 0.025 |" in table


def test_late_goals_weigh_each_episode_alike():
    tallies = [(0.5, 0.0, 1000), (0.9, 0.5, 30), (0.95, None, 0), (1.0, 0.9, 10)]
    metrics = [{"progress": at, "vehicle": {"goal": goal, "episodes": count}} for at, goal, count in tallies]
    metrics[-1]["cyclist"] = {"goal": 0.5, "episodes": 2}
    assert late_goals(metrics) == {"vehicle": pytest.approx(0.6), "cyclist": 0.5}


def test_a_runs_minutes_are_counted_on_the_given_clock_and_go_on_after_a_resume(tmp_path, backend):
    config = with_settings(preset("laptop"), ["count=2", "segment_steps=4"])
    for minutes, seconds in ((3, 180), (6, 360)):
        budget = msgspec.structs.replace(config, sources=("builtin:t-junction",), minutes=minutes)
        clock = itertools.count(1000, 60).__next__
        assert train(budget, tmp_path, resume=True, device=backend.name, threads=1, clock=clock).seconds == seconds
