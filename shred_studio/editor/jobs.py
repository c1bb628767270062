"""What the worker does for each job, and for sweeps and searches."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count

import numpy as np

from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.realism import headline_figures
from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_learn.experiments.results import Search, Sweep
from shred_learn.experiments.trials import measured
from shred_learn.rollout.fanout import episode, play, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim import progress
from shred_sim.engine.inspection import what_it_observes
from shred_sim.errors import InputError
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario, without_planner
from shred_sim.scenario.overlay import scene_of
from shred_sim.table import Table
from shred_studio.editor.figures import log_figures, traffic_figures
from shred_studio.editor.messages import (
    Compared,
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
from shred_studio.editor.wording import counted

_REPORTS = 10  # of a job's progress. The window draws a frame for each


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


def _runner(job: Job) -> RolloutRunner:
    scenario, handle = prepared(job)
    episodes = [episode(job.scenario.seed, k, job.vary_start) for k in range(job.rollouts)]
    return RolloutRunner([scenario], handle, episodes, steps_in(job.seconds))


def _compare(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield Compared(*_runner(job).run(_reporting("Playing an earlier checkpoint", job, check)))


def _fan(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    runner = _runner(job)
    yield Played(runner.rollouts())
    (rollouts,) = runner.run(_reporting(f"Playing {counted(job.rollouts, 'rollout')}", job, check))
    yield Played(rollouts)
    check()
    yield Status("Finding incidents and scoring…", 1.0)
    yield _judged(rollouts, job.scenario)


def _reporting(doing: str, job: Job, check: Callable[[], None]) -> Callable[[], None]:
    """To be called before each step."""
    steps, numbers = steps_in(job.seconds), count()

    def before_step() -> None:
        check()
        if (step := next(numbers)) % max(steps // _REPORTS, 1) == 0:
            progress.tell(doing, step / steps)

    return before_step


def _judged(rollouts: Rollouts, scenario: Scenario) -> Judged:
    scene, figures, unscored = scene_of(scenario), traffic_figures(rollouts), ""
    try:
        figures |= log_figures(headline_figures(scene, rollouts)) if scene.log else {}
    except InputError as error:
        unscored = str(error)
    ego = None
    with suppress(InputError):  # a scenario need not have one
        ego = next((rollouts.source_id[row] for row in _subjects(rollouts, scenario, None)), None)
    return Judged(tuple(find_incidents(rollouts)), figures, unscored, ego)


def _measure(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    assert job.measuring is not None
    (rollouts, agent), total = job.measuring, len(job.measuring[0].valid)
    try:
        subjects = _subjects(rollouts, job.scenario, agent)
    except InputError as error:  # a scenario need not have an ego
        yield Measured(Table(), (), str(error))
        return
    numbers = {"seed": np.full(total, rollouts.seed), "rollout": np.arange(total)}
    yield Measured(Table(measured(rollouts, job.scenario, agent) | numbers), subjects)


def _replay(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    episodes, reporting = [episode(job.scenario.seed, job.first)], _reporting("Playing that rollout", job, check)
    rollouts = play(*prepared(job), episodes, steps_in(job.seconds), before_step=reporting)
    yield Replayed(rollouts, _subjects(rollouts, job.scenario, None), tuple(find_incidents(rollouts)))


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


def _rest(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    """Like any newer job, it ends the one before."""
    return iter(())


JOBS = {
    "preview": _preview,
    "fan": _fan,
    "inspect": _inspect,
    "measure": _measure,
    "replay": _replay,
    "compare": _compare,
    "rest": _rest,
}
