"""Whether a command's rollouts are worth starting a graphics card for."""

from collections.abc import Sequence

from shred_learn.baselines import names_planner, policy_files
from shred_sim.files import asset
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import DT_S

# What a core plays in the ten seconds or so by which a card starts later, since its kernels are traced every time.
_AGENT_STEPS_A_CORE = 2_000_000


def agent_steps_of(scenario: Scenario, rollouts: int | None = None, seconds: float | None = None) -> float:
    """Roughly, and without reading its map. By default, its own number and length of rollouts."""
    seconds = scenario.seconds_or_default if seconds is None else seconds
    agents = scenario.most_agents + sum(flow.per_hour for flow in scenario.flows) / 3600 * seconds
    return (rollouts or scenario.rollouts_or_default) * agents * seconds / DT_S


def is_small(agent_steps: float, cores: int, policies: Sequence[str | None]) -> bool:
    """Only with what comes with the package: the user's own network or code may be of any size."""
    files = (file for name in policies for file in policy_files(name))
    is_ours = not any(map(names_planner, policies)) and all(file.is_relative_to(asset()) for file in files)
    return is_ours and agent_steps < cores * _AGENT_STEPS_A_CORE
