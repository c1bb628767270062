"""How far an agent had got with its actions at a moment of a rollout, and what is left of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.actions.motions import DEFAULT_LANE_CHANGE_S, MAX_PATH_POINTS
from shred_sim.scenario.model import Agent
from shred_sim.scene.geometry import arc_lengths
from shred_sim.scene.model import DT_S

_AT_SPEED_MPS, _AT_POINT_M = 0.02, 1.5
_PATH_STEPS = 3  # between the points of a lane change that is under way
_LANE_M = 3.5


@dataclass(frozen=True)
class Past:
    """One agent in one rollout. Its arrays run from its first step to its last, and `now` is a place in them."""

    rollouts: Rollouts
    rollout: int
    row: int
    step: int

    @cached_property
    def _span(self) -> tuple[int, int, slice]:
        own = self.rollout, self.row
        return *own, slice(self.rollouts.first_step[own], self.rollouts.last_step[own] + 1)

    @property
    def now(self) -> int:
        return int(self.step - self._span[2].start)

    @property
    def xy(self) -> np.ndarray:
        return self.rollouts.position[self._span][:, :2]

    @property
    def speed(self) -> np.ndarray:
        return self.rollouts.speed[self._span]

    @cached_property
    def fired(self) -> list[tuple[int, str, bool]]:
        """The step, kind and failure of each action that has fired. Whoever has actions is there from the start."""
        own = (report for report in self.rollouts.actions if report.agent == self.row)
        steps = ((report.fired_s[self.rollout] / DT_S, report) for report in own)
        return [(round(step), a.kind, bool(a.failed[self.rollout])) for step, a in steps if step < self.step - 0.5]

    @property
    def events_since_goal(self) -> np.ndarray:
        first = max((step + 1 for step, kind, _ in self.fired if kind == "goal"), default=0)
        return self.rollouts.events[self._span][first : self.now + 1]


def with_progress(agent: Agent, past: Past) -> Agent:
    """What has fired holds from the start, a motion that is under way goes on at once, and times count from now."""
    under_way: dict[str, Action] = {}
    ended = 0
    for action, (step, _, failed) in zip(agent.actions, past.fired, strict=False):
        agent = replace(
            agent,
            controller=action.hands_to or agent.controller,
            goal=action.goal or agent.goal,
            ranges={**agent.ranges, **(action.ranges or {})},
        )
        ended = step if failed else _last_step(action, past, step)
        under_way = {} if action.controller else {kind: a for kind, a in under_way.items() if kind != action.kind}
        if ended > past.now and (rest := _rest_of(action, past, step, ended)):
            under_way[action.kind] = replace(rest, when=None, line=0)
    left = []
    for number, action in enumerate(agent.actions[len(past.fired) :]):
        when = action.when
        if when and when.time_s is not None:
            when = replace(when, time_s=_less(when.time_s, past.now))
        elif when and when.after_s is not None and not number and ended <= past.now:
            time_s = _less(when.after_s, past.now - ended)
            when = replace(when, after_s=None, time_s=time_s)
        left.append(replace(action, when=when, line=0))
    return replace(agent, actions=(*under_way.values(), *left))


def _less(seconds: float, steps: int) -> float:
    return max(round(seconds - steps * DT_S, 3), 0.0)


def _last_step(action: Action, past: Past, fired: int) -> int:
    """As the recording shows it. Past the recording's end if it does not end within that."""
    if action.lane_change:
        peak_mps = action.lane_change.sideways_mps
        seconds = action.lane_change.seconds or (np.pi / 2 * _LANE_M / peak_mps if peak_mps else DEFAULT_LANE_CHANGE_S)
        return fired + round(seconds / DT_S)
    if action.speed:
        done = np.abs(past.speed[fired:] - action.speed.to_mps) < _AT_SPEED_MPS
    elif point := action.meet.point if action.meet else action.path[-1][:2] if action.path else None:
        gaps_m = np.linalg.norm(past.xy[fired:] - point, axis=1)
        done = (gaps_m < _AT_POINT_M) & (np.diff(gaps_m, append=-np.inf) >= 0)
    else:
        return fired
    return fired + int(np.append(done, True).argmax())


def _rest_of(action: Action, past: Past, fired: int, ended: int) -> Action | None:
    """The rest of a lane change is the path that it took in the rollout."""
    if action.speed and action.speed.seconds:
        return replace(
            action, speed=replace(action.speed, seconds=max(_less(action.speed.seconds, past.now - fired), DT_S))
        )
    if action.lane_change:
        points = past.xy[min(ended, len(past.xy) - 1) : past.now : -_PATH_STEPS][::-1].round(2).tolist()
        return Action(path=tuple(map(tuple, points[:MAX_PATH_POINTS]))) if points else None
    if action.path:
        line = np.array([past.xy[fired], *(point[:2] for point in action.path)])
        passed_m = shapely.LineString(line).project(shapely.Point(past.xy[past.now]))
        ahead = action.path[int(np.searchsorted(arc_lengths(line)[1:], passed_m, "right")) :]
        return replace(action, path=ahead) if ahead else None
    return action
