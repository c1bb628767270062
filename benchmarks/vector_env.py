"""`DrivingVectorEnv` against a fan-out of the same scenario, on one core: python benchmarks/vector_env.py [FILE…]"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np

import shred_studio as shred
from shred_sim.engine import runtime
from shred_studio.environments.spaces import ObservationKind

WORLDS, SECONDS, ROUNDS = 128, 8.0, 3
STEPS = 250  # so that every environment is reset several times
_EXAMPLES = sorted((Path(__file__).parents[1] / "scenarios").glob("*.yaml"))
_SCENARIOS = ["builtin:crossroads", *(str(path) for path in _EXAMPLES if "-style-" not in path.name)]


def fan_out_rate(scenario: shred.Scenario) -> float:
    started = time.process_time()
    rollouts = shred.fan_out(scenario, rollouts=WORLDS, seconds=SECONDS)
    return WORLDS * rollouts.steps / (time.process_time() - started)


def vector_rate(scenario: shred.Scenario, observation: ObservationKind) -> float:
    """Under random actions. A step that resets an environment is paid for but not counted."""
    env = shred.DrivingVectorEnv([scenario], WORLDS, seconds=SECONDS, observation=observation)
    actions = np.random.default_rng(0).normal(0, (1.0, 0.05), (STEPS, WORLDS, 2))
    env.reset(seed=0)
    started, played, ended = time.process_time(), 0, 0
    for action in actions:
        played += WORLDS - ended
        _, _, terminated, truncated, _ = env.step(action)
        ended = int((terminated | truncated).sum())
    return played / (time.process_time() - started)


def main() -> None:
    runtime.start("cpu", 1)
    warnings.simplefilter("ignore", shred.ScenarioWarning)
    print(f"{'world-steps per CPU-second':28}{'fan-out':>9}{'named':>16}{'policy':>16}")
    for source in sys.argv[1:] or _SCENARIOS:
        scenario = shred.load(source)
        rounds = [
            (fan_out_rate(scenario), vector_rate(scenario, "named"), vector_rate(scenario, "policy"))
            for _ in range(ROUNDS)
        ]
        fanned, *rates = np.median(rounds, axis=0)
        print(f"{scenario.title[:27]:28}{fanned:9,.0f}" + "".join(f"{r:9,.0f} ({r / fanned:4.0%})" for r in rates))


if __name__ == "__main__":
    main()
