"""The worker's side: runs in its own process, the only one of the window's that loads torch and Taichi."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection

from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.realism import headline_figures
from shred_learn.rollout.fanout import episode, play, play_seeds, steps_in
from shred_learn.rollout.policy_handle import PolicyHandle, open_policy
from shred_learn.rollout.runner import RolloutRunner
from shred_sim import progress
from shred_sim.engine import runtime
from shred_sim.engine.inspection import what_it_observes
from shred_sim.errors import InputError, describe
from shred_sim.scenario.model import Scenario, without_planner
from shred_sim.scenario.overlay import scene_of
from shred_sim.scene.formats.kept import hand_over
from shred_studio.editor.messages import (
    Done,
    Failed,
    Hit,
    Job,
    Judged,
    Played,
    Ready,
    Reply,
    Sight,
    Status,
    incident_text,
)

_SEARCH_BATCH = 32


class _Superseded(Exception):
    """A newer job is waiting."""


def serve(jobs: Connection, replies: Connection) -> None:
    backend = runtime.start()
    replies.send((0, Ready(backend.name.upper() + f" ({backend.note})" * backend.passed_over_gpu)))

    def check() -> None:
        if jobs.poll():
            raise _Superseded

    while (request := _latest(jobs)) is not None:
        number, job = request
        try:
            with progress.listening(partial(_tell, replies, number)):
                for reply in _JOBS[job.kind](job, check):
                    replies.send((number, reply))
        except _Superseded:
            continue
        except Exception as error:  # the window must hear of it, and editing goes on
            if not isinstance(error, InputError):
                traceback.print_exc()
            replies.send((number, Failed(describe(error))))
        replies.send((number, Done()))


def _tell(replies: Connection, number: int, doing: str, share: float) -> None:
    replies.send((number, Status.of_stage(doing, share)))


def _latest(jobs: Connection) -> tuple[int, Job] | None:
    while (request := jobs.recv()) is not None:
        number, job = request
        if job.scene:
            hand_over(*job.scene)
        if not jobs.poll():
            return number, job
    return None


def _prepared(job: Job) -> tuple[Scenario, PolicyHandle]:
    handle = open_policy(job.policy)
    return job.scenario if handle.planner else without_planner(job.scenario), handle


def _preview(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield Played(play(*_prepared(job), [episode(job.scenario.seed)], 0))


def _fan(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield from _preview(job, check)
    yield Status(f"Playing {job.rollouts} rollouts…")
    episodes = [episode(job.scenario.seed, k, job.vary_start) for k in range(job.rollouts)]
    rollouts = play(*_prepared(job), episodes, steps_in(job.seconds), before_step=check)
    yield Played(rollouts)
    check()
    yield Judged(find_incidents(rollouts), headline_figures(scene_of(job.scenario), rollouts))


def _search(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    yield Status(f"Searching seeds: 0 of {job.rollouts}", 0.0)
    for seeds, r in play_seeds(*_prepared(job), range(job.rollouts), steps_in(job.seconds), _SEARCH_BATCH, check):
        gravest = {incident.rollout: incident for incident in reversed(find_incidents(r, near_misses=False))}
        for k, incident in sorted(gravest.items()):
            names = tuple(r.source_id[agent] for agent in incident.agents)
            yield Hit(
                seeds[k], replace(incident, rollout=0), incident_text(incident, r), job.policy, job.seconds, names
            )
        yield Status(f"Searching seeds: {seeds[-1] + 1} of {job.rollouts}", (seeds[-1] + 1) / job.rollouts)


def _inspect(job: Job, check: Callable[[], None]) -> Iterator[Reply]:
    (rollout, source_id), (scenario, handle), steps = job.focus, _prepared(job), steps_in(job.seconds)
    runner = RolloutRunner([scenario], handle, [episode(scenario.seed, rollout, job.vary_start)], steps)
    sight = Sight(job.focus, [], [], [])
    for _ in range(steps if runner.loop.network else 0):
        check()
        readings, route, neighbours = what_it_observes(runner.env, source_id)
        sight.readings.append(readings)
        sight.routes.append(route)
        sight.neighbours.append(neighbours)
        runner.step()
    yield sight if any(sight.readings) else Sight(job.focus, [], [], [])


_JOBS = {"preview": _preview, "fan": _fan, "search": _search, "inspect": _inspect}
