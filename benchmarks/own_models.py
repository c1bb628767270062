"""Planners and traffic models against each other, on one core: python benchmarks/own_models.py [FILE]"""

import sys
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch

import shred_studio as shred
from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_sim.engine import runtime
from shred_sim.scenario.model import Controller

WORLDS, SECONDS, ROUNDS = 128, 8.0, 3
_NETWORK = torch.nn.Sequential(torch.nn.Linear(2, 256), torch.nn.Tanh(), torch.nn.Linear(256, 2)).requires_grad_(False)


def planner(*extras: str) -> Any:
    """A small network that cruises, and reads those keys too. It takes one agent or a batch."""

    def plan(seen: Any) -> np.ndarray:
        for name in extras:
            seen[name].sum()
        inputs = np.concatenate([seen["speed"], seen["speed_limit"]], axis=-1, dtype=np.float32)
        return np.asarray(_NETWORK(torch.from_numpy(inputs)).numpy() * [0.1, 0.0])

    return plan


@shred.traffic_model
def coast(state: shred.TrafficState) -> torch.Tensor:
    position = state.position[:, :, -1] + 0.1 * state.velocity[:, :, -1]
    return torch.cat([position, state.heading[:, :, -1:]], dim=-1)


def among_idm(plan: Any) -> PolicyHandle:
    """The bundled policy's time would hide the planner's."""
    return replace(open_policy("idm"), planner=plan, ego=Controller.EXTERNAL)


DRIVERS = {
    "idm alone": "idm",
    "planner, agent by agent": among_idm(planner()),
    "batched planner": among_idm(shred.batched(planner())),
    "  with ids and history": among_idm(shred.batched(planner("others_id", "history_valid", "others_history_valid"))),
    "  with the map": among_idm(shred.batched(planner("lanes_id", "edges_valid", "crosswalks_valid", "signals_state"))),
    "bundled policy": None,
    "coasting traffic model": coast,
}


def rate(scenario: shred.Scenario, driver: Any) -> float:
    started = time.process_time()
    rollouts = shred.fan_out(scenario, driver, WORLDS, SECONDS)
    return WORLDS * rollouts.steps / (time.process_time() - started)


def main(source: str = "builtin:crossroads") -> None:
    runtime.start("cpu", 1)
    warnings.simplefilter("ignore", shred.ScenarioWarning)
    scenario = shred.load(source)
    rates = np.median([[rate(scenario, driver) for driver in DRIVERS.values()] for _ in range(ROUNDS)], axis=0)
    print("world-steps per CPU-second")
    for name, own in zip(DRIVERS, rates, strict=True):
        print(f"{name:26}{own:9,.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
