"""When actions fired, from each step's count of those that had."""

import numpy as np

from shred_sim.action_reports import ActionReport
from shred_sim.engine.compile.compiled_scenario import AgentSpec, CompiledScenario
from shred_sim.events import Event
from shred_sim.rollouts import Remark
from shred_sim.scenario.actions.wording import worded
from shred_sim.scene.model import DT_S


def action_reports(
    scenario: CompiledScenario, fired: np.ndarray, events: np.ndarray, failed: np.ndarray, present: np.ndarray
) -> tuple[ActionReport, ...]:
    """`fired` and `events` are (rollouts, agents, 1 + steps), the others (rollouts, agents). `failed` is by bits."""
    reports = []
    for agent, spec in enumerate(scenario.specs):
        for k, owned in enumerate(spec.actions):
            has_fired = fired[:, agent] > k
            fired_s = np.where(has_fired.any(axis=1), np.round((has_fired.argmax(axis=1) - 1) * DT_S, 1), np.nan)
            lost = bool(owned.action.goal) and _finds_no_route(spec, k + 1, fired[:, agent], events[:, agent])
            reports.append(
                ActionReport(
                    agent=agent,
                    owner=spec.group,
                    number=owned.number,
                    label=owned.label,
                    kind=owned.action.kind,
                    text=worded(owned.action),
                    fired_s=fired_s,
                    failed=((failed[:, agent] >> k) & 1 > 0) | lost,
                    present=present[:, agent],
                )
            )
    return tuple(reports)


def script_remarks(scenario: CompiledScenario, fired: np.ndarray, events: np.ndarray) -> list[Remark]:
    """A script's own goal is not routed to at the start, when the others' are checked."""
    lost = (
        spec.group
        for agent, spec in enumerate(scenario.specs)
        if scenario.slots["keeps_goal"][agent] and _finds_no_route(spec, 0, fired[:, agent], events[:, agent]).any()
    )
    return [Remark(name, "goal", "there is no route to its goal") for name in dict.fromkeys(lost)]


def _finds_no_route(spec: AgentSpec, number: int, fired: np.ndarray, events: np.ndarray) -> np.ndarray:
    """By rollout: while it has the goal that the action of that number gave it, or for 0 its own."""
    replaced_by = next((owned.number for owned in spec.actions[number:] if owned.action.goal), np.inf)
    return np.asarray(((events & Event.UNREACHABLE > 0) & (number <= fired) & (fired < replaced_by)).any(axis=1))
