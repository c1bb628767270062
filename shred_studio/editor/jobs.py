"""What the worker does for each job, and for sweeps and searches."""

from collections.abc import Callable, Iterator

import numpy as np

from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.realism import headline_figures
from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_learn.experiments.results import Search, Sweep
from shred_learn.experiments.trials import measured
from shred_learn.rollout.fanout import episode, play, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.engine.inspection import what_it_observes
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario, without_planner
from shred_sim.scenario.overlay import scene_of
from shred_sim.table import Table
from shred_studio.editor.messages import (
    Job,
    Judged,
    Measured,
    Played,
    Replayed,
    Reply,
    Sight,
    Status,
    StudyJob,
    SweepJob,
)


def prepared(job: Job | StudyJob) -> tuple[Scenario, PolicyHandle]:
    handle = open_policy(job.policy)
    return job.scenario if handle.planner else without_planner(job.scenario), handle


def run_study(job: StudyJob, before_step: Callable[[], None], report: Callable[[Sweep | Search], None]) -> None:
    from shred_learn.experiments.search import search  # its libraries would delay the first fan-out
    from shred_learn.experiments.sweep import sweep

    if isinstance(job, SweepJob):
        sweep(*prepared(job), job.grid, before_step=before_step, report=report, most_at_once=job.most_at_once)
    else:
        search(*prepared(job), job.budget, job.vary, before_step=before_step, report=report)


def _preview(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield Played(play(*prepared(job), [episode(job.scenario.seed)], 0))


def _fan(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield from _preview(job, check)
    yield Status(f"Playing {job.rollouts} rollouts…")
    episodes = [episode(job.scenario.seed, k, job.vary_start) for k in range(job.rollouts)]
    rollouts = play(*prepared(job), episodes, steps_in(job.seconds), before_step=check)
    yield Played(rollouts)
    check()
    yield Judged(find_incidents(rollouts), headline_figures(scene_of(job.scenario), rollouts))


def _measure(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    assert job.measuring is not None
    (rollouts, agent), count = job.measuring, len(job.measuring[0].valid)
    try:
        subjects = _subjects(rollouts, job.scenario, agent)
    except InputError as error:  # a scenario need not have an ego
        yield Measured(Table(), (), str(error))
        return
    numbers = {"seed": np.full(count, rollouts.seed), "rollout": np.arange(count)}
    yield Measured(Table(measured(rollouts, job.scenario, agent) | numbers), subjects)


def _replay(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield Status("Playing that rollout…")
    rollouts = play(*prepared(job), [episode(job.scenario.seed, job.first)], steps_in(job.seconds), before_step=check)
    yield Replayed(rollouts, _subjects(rollouts, job.scenario, None))


def _subjects(rollouts: Rollouts, scenario: Scenario, agent: str | None) -> tuple[int, ...]:
    return tuple(np.flatnonzero(chosen_agents(rollouts, scenario, agent)).tolist())


def _inspect(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    (rollout, source_id), (scenario, handle), steps = job.focus, prepared(job), steps_in(job.seconds)
    runner = RolloutRunner([scenario], handle, [episode(scenario.seed, job.first + rollout, job.vary_start)], steps)
    sight = Sight(job.focus, [], [], [])
    for _ in range(steps if runner.loop.network else 0):
        check()
        readings, route, neighbours = what_it_observes(runner.env, source_id)
        sight.readings.append(readings)
        sight.routes.append(route)
        sight.neighbours.append(neighbours)
        runner.step()
    yield sight if any(sight.readings) else Sight(job.focus, [], [], [])


JOBS = {"preview": _preview, "fan": _fan, "inspect": _inspect, "measure": _measure, "replay": _replay}
