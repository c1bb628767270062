"""What `shred-studio rollout` says of each fan-out, as text or JSON, and its table of safety figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shred_sim.action_reports import report_lines
from shred_sim.batch import Batch
from shred_sim.table import Table
from shred_studio.cli import options
from shred_studio.cli.safety import summary_lines

if TYPE_CHECKING:
    from shred_sim.rollouts import Rollouts
    from shred_sim.scenario.model import Scenario


@dataclass(frozen=True)
class Told:
    text: str
    facts: dict[str, Any]
    table: Table | None


def told(scenario: "Scenario", r: "Rollouts", written: list[Path], agent: str | None, pick: int | None) -> Told:
    from shred_learn.evaluation.safety.summary import has_ego, safety_rows, summarise_safety

    files, authored = list(map(str, written)), {flow.name for flow in scenario.flows}
    lines = [f"{r.caption} · {_placed(r)}" + f" · wrote {', '.join(files)}" * bool(files)]
    lines += [f"{flow.name}: {flow}" for flow in r.flows if flow.name in authored] + report_lines(r.actions)
    facts = {"source": scenario.describe(), "policy": r.policy, "seed": r.seed, "rollouts": len(r.valid)}
    facts |= {"written": files, "warnings": r.warnings, "safety": None}
    if agent is None and not has_ego(r, scenario):
        return Told("\n  ".join(lines), facts, None)
    table = safety_rows(r, scenario, agent, rollout=np.arange(len(r.valid)))
    summary = summarise_safety(table)
    lines += summary_lines(agent, summary)
    if pick is not None and table["collision"][pick]:
        row = table.row(pick)
        impact = f"at {row['collision_time_s']:.1f} s and {row['impact_speed_mps']:.1f} m/s"
        lines.append(
            f"rollout {pick}: collides with {row['collided_with']} {impact}, {'not ' * (not row['at_fault'])}at fault"
        )
    return Told("\n  ".join(lines), facts | {"safety": summary}, table)


def report(played: Iterable[Told], table_path: Path | None, as_json: bool, batch: Batch) -> None:
    from shred_learn.evaluation.safety.summary import pooled

    facts, tables = [], []
    for each in played:
        if as_json:
            facts.append(each.facts | {"table": list(each.table.rows()) if each.table else []})
        else:
            options.out.print(each.text)
        if table_path and each.table:
            tables.append((each.facts["source"], each.table))
    if table_path:
        pooled(tables).save_csv(table_path)
    if as_json:
        options.print_json({"scenarios": facts, "skipped": batch.skipped})


def _placed(r: "Rollouts") -> str:
    placed, requested = sum(p.placed for p in r.placements), sum(p.requested for p in r.placements)
    badly = int((r.bad_start[0] > 0).sum())
    return f"placed {placed} of {requested} agents" + f", {badly} of them overlapping or off the road" * bool(badly)
