"""The ablation report, and the CPU-time budget that its runs use."""

import itertools

import msgspec

from shred_learn.training.config import preset, with_settings
from shred_learn.training.run import train
from tools.claims import ablation_table


def runs(realism, planning):
    return [
        {"training": {"steps": 4e7}, "realism": {"metametric": a}, "planning": {"score": b}}
        for a, b in zip(realism, planning, strict=True)
    ]


def test_only_a_difference_beyond_the_seeds_noise_is_bold():
    table = ablation_table(
        {"full": runs([0.70, 0.71, 0.72], [70, 80, 90]), "both": runs([0.60, 0.61, 0.62], [65, 75, 85])}
    )
    # With equal spreads Welch's interval is t(0.975, 4) × sd × sqrt(2 / 3) = 2.267 sd.
    assert table.splitlines()[-1] == (
        "| `both` | 40M | 0.610 (0.600 to 0.620) | **-0.100 ± 0.023** | 75.0 (65.0 to 85.0) | -5.0 ± 22.7 |"
    )


def test_a_runs_minutes_are_counted_on_the_given_clock_and_go_on_after_a_resume(tmp_path, backend):
    config = with_settings(preset("laptop"), ["count=2", "segment_steps=4"])
    for minutes, seconds in ((3, 180), (6, 360)):
        budget = msgspec.structs.replace(config, sources=("builtin:t-junction",), minutes=minutes)
        clock = itertools.count(1000, 60).__next__
        assert train(budget, tmp_path, resume=True, device=backend.name, threads=1, clock=clock).seconds == seconds
