"""Rollouts as tidy CSV: one row for each rollout, agent and step at which the agent is present."""

import csv
import io
from pathlib import Path

import msgspec
import numpy as np

from shred_sim.files import replacing
from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S, AgentType
from shred_sim.table import as_text_cell

HEADER = "rollout object_id source_id group type time_s x y z heading speed length width policy seed goals"


def save_csv(r: Rollouts, path: Path) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        file.write(_line([*HEADER.split(), *(f"parameter_{name}" for name in r.parameters)]))
        for k, a in np.argwhere(r.appears).tolist():
            who = [
                k,
                r.object_id[a],
                as_text_cell(r.source_id[a]),
                as_text_cell(r.group[a]),
                AgentType(r.type[a]).label,
            ]
            rest = [round(r.length[k, a], 3), round(r.width[k, a], 3), as_text_cell(r.policy), r.seed, r.goals]
            rest += [values[k] for values in r.parameters.values()]
            there = np.flatnonzero(r.valid[k, a])
            series = np.column_stack(
                [there * DT_S, r.position[k, a, there], r.heading[k, a, there], r.speed[k, a, there]]
            )
            before, after = _line(who).rstrip() + ",", "," + _line(rest)
            rows = msgspec.json.encode(series.round(4).tolist()).decode()[2:-2]  # many times quicker than `csv`
            file.write(before + rows.replace("],[", after + before) + after)


def _line(cells: list[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue()
