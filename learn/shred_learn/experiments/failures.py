"""Groups a search's failing rollouts into distinct failures, and ranks those."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from shred_sim.records import Record
from shred_sim.table import Table

NEAR_SHARE = 0.2  # of the parameters' ranges, as a root mean square


@dataclass(frozen=True)
class Failure(Record):
    """The worst of some rollouts that fail alike."""

    row: int  # of the search's table
    rollouts: int  # that fail in this way
    checks: tuple[str, ...]  # that it breaks
    collided_with: str  # "" without a collision
    at_fault: bool | None  # of the ego; None without a collision
    impact_speed_mps: float | None

    def __str__(self) -> str:
        broken = f"breaks {', '.join(self.checks)}"
        if self.at_fault is None:
            return broken
        whose = "the ego's fault" if self.at_fault else "not the ego's fault"
        return f"collides with {self.collided_with} at {self.impact_speed_mps:.1f} m/s, {whose}; {broken}"


def near_distance(dimensions: int) -> float:
    return NEAR_SHARE * float(np.sqrt(dimensions))


def distinct_failures(table: Table, margins: Mapping[str, np.ndarray], parameters: np.ndarray) -> list[Failure]:
    """The worst first. `parameters` is (rows, parameters), as shares of their ranges.

    Rollouts fail alike if they end alike, and a chain of near ones leads from one to the other.
    """
    alike: dict[tuple[object, ...], list[int]] = {}
    for row in _worst_first(table, margins):
        ending = (table["collided_with"][row], table["at_fault"][row]) if table["collision"][row] else None
        alike.setdefault(ending or _broken(margins, row), []).append(row)
    groups = [group for rows in alike.values() for group in _chained(np.array(rows), parameters)]
    place = {row: k for k, row in enumerate(_worst_first(table, margins))}
    return [_failure(table, margins, group) for group in sorted(groups, key=lambda group: place[group[0]])]


def _worst_first(table: Table, margins: Mapping[str, np.ndarray]) -> list[int]:
    """Collisions that are the ego's fault, then others, each by impact speed; then by how far each check is missed."""
    rows = np.flatnonzero(table["failed"])
    keys = [~table["at_fault"], ~table["collision"], -np.nan_to_num(table["impact_speed_mps"])]
    keys += [np.minimum(margin, 0) for margin in margins.values()]
    return list(rows[np.lexsort([key[rows] for key in reversed(keys)])].tolist())


def _chained(rows: np.ndarray, parameters: np.ndarray) -> list[list[int]]:
    """Each group starts with the one of its rows that comes first in `rows`."""
    if not parameters.shape[1]:
        return [rows.tolist()]
    left, groups = rows, []
    while len(left):
        joined = newest = left[:1]
        left = left[1:]
        while len(newest) and len(left):
            near = cKDTree(parameters[newest]).query(parameters[left])[0] < near_distance(parameters.shape[1])
            newest, left = left[near], left[~near]
            joined = np.concatenate([joined, newest])
        groups.append(joined.tolist())
    return groups


def _broken(margins: Mapping[str, np.ndarray], row: int) -> tuple[str, ...]:
    return tuple(name for name, margin in margins.items() if margin[row] < 0)


def _failure(table: Table, margins: Mapping[str, np.ndarray], rows: list[int]) -> Failure:
    worst = table.row(rows[0])
    return Failure(
        row=rows[0],
        rollouts=len(rows),
        checks=_broken(margins, rows[0]),
        collided_with=worst["collided_with"],
        at_fault=worst["at_fault"] if worst["collision"] else None,
        impact_speed_mps=worst["impact_speed_mps"] if worst["collision"] else None,
    )
