"""Fine-tune the bundled policy with a reward term of your own, and measure whether it did what the term pays for.

    python examples/custom_reward.py [STEPS] [FOLDER] [ROLLOUTS]

From this folder, `shred-studio train --reward custom_reward:over_30_kmh=0.1 …` takes the same term.
"""

import sys
from pathlib import Path

import torch

import shred_studio as shred

LIMIT_MPS = 30 / 3.6
VEHICLE = 1  # in `Rollouts.type`
TRAINING_MAPS, TEST_MAP = ["builtin:avenue", "builtin:crossroads", "builtin:t-junction"], "builtin:boulevard"


def over_30_kmh(agents: shred.Quantities) -> torch.Tensor:
    """A vehicle pays in each step for every m/s over the limit."""
    return -(agents.speed_mps - LIMIT_MPS).clamp_min(0) * agents.is_vehicle


def main(steps: str = "1e6", folder: str = "runs/over-30", rollouts: str = "32") -> None:
    scenario = shred.load(TEST_MAP)
    for name, weight in (("without the term", 0.0), ("with the term", 0.1)):
        run = shred.train(
            TRAINING_MAPS,
            output=Path(folder, f"weight-{weight}"),
            init="bundled",
            steps=float(steps),
            rewards={over_30_kmh: weight},
            settings={"worlds.count": 12, "learning_rate": 2e-3},  # many small updates, for so short a run
            resume=True,  # so a second call only measures
            threads=1,
        )
        futures = shred.fan_out(scenario, run, int(rollouts), seconds=20, vary_start=True)
        figures = shred.score(scenario, futures)["vehicle"]
        speed, collision = figures["mean_speed_mps"], figures["collision"]
        speeds_mps = futures.speed[futures.valid & (futures.type == VEHICLE)[:, None]]
        print(
            f"{name}: vehicles at {speed.value:.2f} m/s ({speed.low:.2f} to {speed.high:.2f}), "
            f"over the limit for {(speeds_mps > LIMIT_MPS).mean():.0%} of the time, "
            f"{collision.value:.1%} collide ({collision.low:.1%} to {collision.high:.1%})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
