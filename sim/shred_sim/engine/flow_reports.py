"""How flows fared, and what their author should be told."""

from collections.abc import Collection, Sequence

import numpy as np

from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.compile.flows import LONGEST_STAY_S
from shred_sim.rollouts import FlowReport, Remark
from shred_sim.scenario.model import Flow
from shred_sim.scene.model import DT_S

# Arrivals come in bunches, so some always wait a little. More than either of these, on average, is a backlog.
BACKLOG_WAIT_S, BACKLOG_AGENTS = 3.0, 3.0


def flow_reports(scenario: CompiledScenario, queues: np.ndarray) -> tuple[FlowReport, ...]:
    """From the queues (rollouts, entries) of its worlds."""
    origins = scenario.map.frame.out_of(scenario.poses["xy"][scenario.entries["pose"]]).round(2).tolist()
    return tuple(
        FlowReport(
            name=entry.member.name,
            per_hour=entry.per_hour,
            arrived=queue["arrived"],
            entered=queue["entered"],
            longest_backlog=queue["longest"],
            waited_s=queue["waited_steps"] * DT_S,
            out_of_slots=bool(queue["out_of_slots"].any()),
            origin=(x, y),
        )
        for entry, queue, (x, y) in zip(scenario.entry_specs, queues.T, origins, strict=False)
    )


def flow_remarks(
    scenario: CompiledScenario, reports: Sequence[FlowReport], unreachable: Collection[str]
) -> list[Remark]:
    remarks = []
    for entry, report in zip(scenario.entry_specs, reports, strict=True):
        authored = isinstance(entry.member, Flow)
        if report.name in unreachable:
            remarks.append(Remark(report.name, "goal", "its agents cannot reach the goal, and take map goals"))
        if report.mean_wait_s > BACKLOG_WAIT_S or report.backlog.mean() > BACKLOG_AGENTS or report.out_of_slots:
            cause = "there are too few safe gaps"
            if report.out_of_slots:
                cause = f"its agents stay on the map for over {LONGEST_STAY_S / 60:g} minutes"
            text = f"a backlog, since {cause}: {report}"
            owner, key = (report.name, "per_hour") if authored else (None, "keep_populated")
            remarks.append(Remark(owner, key, text if authored else f"{report.name}: {text}"))
    return remarks
