"""Shred Studio: author traffic scenarios and watch learned road users play them out.

docs/python.md describes these names. They are imported on first use, so that the window starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shred_learn.policy.consent import allow_network
    from shred_learn.rollout.marks import batched, traffic_model
    from shred_learn.rollout.traffic_state import TrafficState
    from shred_learn.training.report import TrainingResult
    from shred_sim.engine.quantities import Quantities
    from shred_sim.errors import InputError, ScenarioWarning
    from shred_sim.rollouts import Rollouts
    from shred_sim.scenario.model import Goal, Scenario
    from shred_studio.api import (
        add_agent,
        add_flow,
        add_region,
        check_map,
        fan_out,
        load,
        save,
        score,
        score_traffic,
        set_parameter,
        set_range,
    )
    from shred_studio.drawing_api import draw, figure
    from shred_studio.environments import DrivingEnv, DrivingVectorEnv, TrafficEnv
    from shred_studio.experiments_api import plot_sweep, save_failures, search, sweep
    from shred_studio.safety_api import check, compare, manoeuvres, safety
    from shred_studio.stored import load_rollouts, save_rollouts
    from shred_studio.training_api import train
    from shred_studio.world_api import branch, edit_map, set_signal
    from shred_studio.wosac_api import score_wosac

__all__ = [
    "DrivingEnv", "DrivingVectorEnv", "Goal", "InputError", "Quantities", "Rollouts", "Scenario", "ScenarioWarning",
    "TrafficEnv", "TrafficState", "TrainingResult", "add_agent", "add_flow", "add_region", "allow_network", "batched",
    "branch", "check", "check_map", "compare", "draw", "edit_map", "fan_out", "figure", "load", "load_rollouts",
    "manoeuvres", "plot_sweep", "safety", "save", "save_failures", "save_rollouts", "score", "score_traffic",
    "score_wosac", "search", "set_parameter", "set_range", "set_signal", "sweep", "traffic_model", "train",
]  # fmt: skip
_HOMES = {
    "InputError": "shred_sim.errors",
    "ScenarioWarning": "shred_sim.errors",
    "Rollouts": "shred_sim.rollouts",
    "Goal": "shred_sim.scenario.model",
    "Scenario": "shred_sim.scenario.model",
    "DrivingEnv": "shred_studio.environments",
    "DrivingVectorEnv": "shred_studio.environments",
    "TrafficEnv": "shred_studio.environments",
    "Quantities": "shred_sim.engine.quantities",
    "TrainingResult": "shred_learn.training.report",
    "allow_network": "shred_learn.policy.consent",
    "train": "shred_studio.training_api",
    **dict.fromkeys(("draw", "figure"), "shred_studio.drawing_api"),
    **dict.fromkeys(("branch", "edit_map", "set_signal"), "shred_studio.world_api"),
    **dict.fromkeys(("check", "compare", "manoeuvres", "safety"), "shred_studio.safety_api"),
    **dict.fromkeys(("plot_sweep", "save_failures", "search", "sweep"), "shred_studio.experiments_api"),
    **dict.fromkeys(("batched", "traffic_model"), "shred_learn.rollout.marks"),
    **dict.fromkeys(("load_rollouts", "save_rollouts"), "shred_studio.stored"),
    "TrafficState": "shred_learn.rollout.traffic_state",
    "score_wosac": "shred_studio.wosac_api",
}


def __dir__() -> list[str]:
    return sorted(__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'shred_studio' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "shred_studio.api")), name)
