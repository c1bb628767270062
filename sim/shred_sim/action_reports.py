"""When each action fired, as results hold it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

_FAILURES = {
    "lane_change": "found no lane on that side",
    "goal": "found no route to its goal",
    "meet": "missed its meeting: the point is off its way or the other's, or it could not get there in time",
}


@dataclass(frozen=True, eq=False)
class ActionReport:
    """One action of one agent. Each agent of a region has its own. Arrays are by rollout."""

    agent: int  # its row in the rollouts
    owner: str  # the agent or region of the scenario
    number: int  # its place in the owner's list, from 1
    label: str  # that, and its line
    kind: str  # its key, such as "lane_change"
    text: str
    fired_s: np.ndarray  # NaN where it never did
    failed: np.ndarray  # it fired but could not be carried out, as a lane change with no lane there
    present: np.ndarray  # the agent took part

    def __str__(self) -> str:
        return summary([self])


def summary(reports: Sequence[ActionReport]) -> str:
    """Of one action, over all the agents that have it."""
    fired_s = np.concatenate([report.fired_s[report.present] for report in reports])
    times, failures = fired_s[~np.isnan(fired_s)], sum(int(report.failed.sum()) for report in reports)
    if not len(times):
        return "never fired"
    span = f"{times.min():.1f}" + f"–{times.max():.1f}" * bool(times.min() < times.max())
    share = f", {_times(len(times))} of {len(fired_s)}" * (len(times) < len(fired_s))
    return f"fired at {span} s{share}" + f", and failed {_times(failures)}" * bool(failures)


def _times(count: int) -> str:
    return f"{count} time{'s' * (count != 1)}"


def by_action(reports: Sequence[ActionReport]) -> dict[tuple[str, int], list[ActionReport]]:
    """By owner and number."""
    found: dict[tuple[str, int], list[ActionReport]] = {}
    for report in reports:
        found.setdefault((report.owner, report.number), []).append(report)
    return found


def report_lines(reports: Sequence[ActionReport]) -> list[str]:
    return [f"{owner}, {own[0].text} · {summary(own)}" for (owner, _), own in by_action(reports).items()]


def shortfalls(reports: Sequence[ActionReport], seconds: float) -> Iterator[tuple[str, str]]:
    """Each owner and what went wrong: an action that failed, or the first that fired in no rollout."""
    stuck = set[str]()
    for (owner, _), own in by_action(reports).items():
        taking_part, failures = (sum(int(getattr(r, name).sum()) for r in own) for name in ("present", "failed"))
        if failures:
            yield (
                owner,
                f"{own[0].label} {_FAILURES[own[0].kind]}"
                + f" ({_times(failures)} of {taking_part})" * (taking_part > 1),
            )
        if seconds and taking_part and owner not in stuck and all(np.isnan(r.fired_s).all() for r in own):
            stuck.add(owner)
            yield owner, f"{own[0].label} never fired in {seconds:g} s: {own[0].text}"


def action_arrays(reports: Sequence[ActionReport]) -> dict[str, np.ndarray]:
    """As a rollout file holds them."""
    names = ("agent", "number", "text", "fired_s", "failed")
    return {f"action_{name}": np.array([getattr(report, name) for report in reports]).T for name in names}
