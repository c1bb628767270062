"""The worker's side: runs in its own process, the only one of the window's that loads torch and Taichi."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from shred_learn.actor import load_actor
from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.realism import headline_figures
from shred_learn.fanout import Play, episode, steps_in
from shred_sim.engine import runtime
from shred_sim.engine.layout import Agent
from shred_sim.engine.observation import readable
from shred_sim.engine.simulator import Episode
from shred_sim.errors import InputError, describe
from shred_sim.scenario.model import without_planner
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.geometry import direction, leftward
from shred_sim.scene.model import Scene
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

    def check(*_: object) -> None:
        if jobs.poll():
            raise _Superseded

    while (request := _latest(jobs)) is not None:
        number, job = request
        try:
            for reply in _JOBS[job.kind](job, check):
                replies.send((number, reply))
        except _Superseded:
            continue
        except Exception as error:  # the window must hear of it, and editing goes on
            if not isinstance(error, InputError):
                traceback.print_exc()
            replies.send((number, Failed(describe(error))))
        replies.send((number, Done()))


def _latest(jobs: Connection) -> tuple[int, Job] | None:
    request: tuple[int, Job] | None = jobs.recv()
    while request is not None and jobs.poll():
        request = jobs.recv()
    return request


@lru_cache(maxsize=2)
def _scene(ref: SceneRef, modified: int) -> Scene:
    return read_scene(ref)


def _play(job: Job, episodes: list[Episode]) -> Play:
    scenario, path = job.scenario, Path(job.scenario.map.source)
    scene = _scene(scenario.map, path.stat().st_mtime_ns if path.is_file() else 0)
    actor = load_actor(job.policy)
    return Play(scenario if actor.planner else without_planner(scenario), actor, episodes, scene)


def _preview(job: Job, check: Callable[..., None]) -> Iterator[Reply]:
    yield Played(_play(job, [episode(job.scenario.seed)]).rollouts())


def _fan(job: Job, check: Callable[..., None]) -> Iterator[Reply]:
    yield from _preview(job, check)
    yield Status(f"Playing {job.rollouts} rollouts…")
    play = _play(job, [episode(job.scenario.seed, k, job.vary_start) for k in range(job.rollouts)])
    rollouts = play.run(steps_in(job.seconds), check)
    yield Played(rollouts)
    check()
    yield Judged(find_incidents(rollouts), headline_figures(play.scene, rollouts))


def _search(job: Job, check: Callable[..., None]) -> Iterator[Reply]:
    """Each seed's first rollout, so that a scenario saved with that seed reproduces a hit."""
    for first in range(0, job.rollouts, _SEARCH_BATCH):
        yield Status(f"Searching seeds: {first} of {job.rollouts}", first / job.rollouts)
        seeds = range(first, min(first + _SEARCH_BATCH, job.rollouts))
        rollouts = _play(job, [episode(seed) for seed in seeds]).run(steps_in(job.seconds), check)
        gravest = {incident.rollout: incident for incident in reversed(find_incidents(rollouts, near_misses=False))}
        for k, incident in sorted(gravest.items()):
            yield Hit(
                seeds[k], replace(incident, rollout=0), incident_text(incident, rollouts), job.policy, job.seconds
            )


def _inspect(job: Job, check: Callable[..., None]) -> Iterator[Reply]:
    rollout, agent = job.focus
    play = _play(job, [episode(job.scenario.seed, rollout, job.vary_start)])
    row, frame = int(play.sim.state[0, agent, Agent.ROW]), play.stage.chart.frame
    sight = Sight(job.focus, [], [], [])
    for _ in range(steps_in(job.seconds) if row >= 0 and play.network else 0):
        check()
        x, y, _, heading = play.sim.state[0, agent, :4].tolist()
        play.step()
        readings, *points = readable(play.observation[row].cpu().numpy(), play.actor.settings)
        axes = np.stack([direction(heading), leftward(direction(heading))])
        sight.readings.append(readings)
        for series, local in zip((sight.routes, sight.neighbours), points, strict=True):
            series.append(frame.out_of(local @ axes + (x, y)))
    yield sight


_JOBS = {"preview": _preview, "fan": _fan, "search": _search, "inspect": _inspect}
