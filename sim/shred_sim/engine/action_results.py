"""When actions fired, from each step's count of those that had."""

import numpy as np

from shred_sim.action_reports import ActionReport
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.scenario.actions.wording import worded
from shred_sim.scene.model import DT_S


def action_reports(
    scenario: CompiledScenario, fired: np.ndarray, failed: np.ndarray, present: np.ndarray
) -> tuple[ActionReport, ...]:
    """`fired` is (rollouts, agents, 1 + steps). The others are (rollouts, agents), and `failed` has a bit an action."""
    reports = []
    for agent, spec in enumerate(scenario.specs):
        for k, owned in enumerate(spec.actions):
            has_fired = fired[:, agent] > k
            fired_s = np.where(has_fired.any(axis=1), np.round((has_fired.argmax(axis=1) - 1) * DT_S, 1), np.nan)
            reports.append(
                ActionReport(
                    agent=agent,
                    owner=spec.group,
                    number=owned.number,
                    label=owned.label,
                    kind=owned.action.kind,
                    text=worded(owned.action),
                    fired_s=fired_s,
                    failed=(failed[:, agent] >> k) & 1 > 0,
                    present=present[:, agent],
                )
            )
    return tuple(reports)
