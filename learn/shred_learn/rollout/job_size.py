"""Whether a command's rollouts are worth a graphics card, or several threads."""

from collections.abc import Sequence

from shred_learn.baselines import names_planner, policy_files
from shred_learn.sharing.machine import idle_cores
from shred_sim.files import asset
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import DT_S

# What a core plays in the ten seconds or so by which a card starts later, since its kernels are traced every time.
_AGENT_STEPS_A_CORE = 2_000_000
# Threads pay from so many agents at once, and a long job repays compiling the kernels for them.
_LEAST_THREADED_AGENTS, _LEAST_THREADED_AGENT_STEPS, _MOST_THREADS = 4000, 1_000_000, 4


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


def threads_for(scenarios: Sequence[Scenario], rollouts: int | None, seconds: float | None) -> int:
    """For fan-outs that are played one after another in one process. On a busy core, a thread holds up the rest."""
    crowded = (s for s in scenarios if (rollouts or s.rollouts_or_default) * s.most_agents >= _LEAST_THREADED_AGENTS)
    pays = sum(agent_steps_of(scenario, rollouts, seconds) for scenario in crowded) >= _LEAST_THREADED_AGENT_STEPS
    return min(idle_cores(), _MOST_THREADS) if pays else 1
