"""Throughput and latency. Every rate counts live agents that the policy drives, and nothing else."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from msgspec import structs

from shred_learn.policy.network import first_probabilities
from shred_learn.rollout.fanout import episode, fan_out
from shred_learn.rollout.policy_handle import open_policy
from shred_learn.training.config import TrainConfig
from shred_learn.training.process_group import ProcessGroup, assemble
from shred_learn.training.trainer import Trainer
from shred_sim.engine import runtime
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.population import compile_scenario
from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.layout import pinned
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.scenario.model import Scenario, Start
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.model import ROAD_USERS, Scene

SEGMENT_STEPS = 32
_PLAIN = TrainingRandomization(  # crashed and exited agents are respawned, and that is all
    episode_spread=1,
    masked_share=0,
    no_goal_share=0,
    stop_share=0,
    jaywalk_share=0,
    start_jitter=0,
    companion_share=0,
    hidden_route_share=0,
    occlusion_share=0,
)


@dataclass(frozen=True)
class SimulatorSpeed:
    agent_steps_per_s: float  # each is one decision and one physics tick of 0.1 s
    agent_steps_per_cpu_s: float
    live_agents: float


@dataclass(frozen=True)
class TrainingSpeed:
    agent_steps_per_s: float
    ranks: int
    bfloat16: bool
    time_share: dict[str, float]
    bare_network_steps_per_s: float  # inference, forward and backward passes alone, on as many ranks
    share_of_bare_network: float


def _now() -> float:
    if runtime.start().name == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def spawned_simulator(
    scenes: Sequence[Scene], settings: SimSettings, worlds: int, traffic: tuple[int, int, int] = (20, 8, 4)
) -> Environment:
    scenario = Scenario(map=SceneRef(""), start=Start.SPAWN, traffic=traffic)
    compiled = [compile_scenario(scenario, scene, compile_map(scene), settings) for scene in scenes]
    return Environment(compiled, [episode(k, scenario=k % len(compiled)) for k in range(worlds)], settings, _PLAIN)


def simulator_speed(env: Environment, seconds: float) -> SimulatorSpeed:
    """Steps, rewards, observations and respawns, under random actions that favour rolling forward."""
    generator, parts = torch.Generator().manual_seed(0), []
    for kind, span in zip(ROAD_USERS, env.row_spans, strict=True):
        chances = torch.tensor(first_probabilities(env.settings.action_grid(kind))).cumsum(dim=0)[:-1]
        parts.append(torch.bucketize(torch.rand(SEGMENT_STEPS, span.stop - span.start, generator=generator), chances))
    actions = torch.cat(parts, dim=1).to(env.device, torch.int32)
    rounds: list[tuple[float, float, float]] = []
    live = torch.zeros(env.policy_rows, device=env.device)
    while sum(wall for _, wall, _ in rounds[2:]) < seconds:  # the first two warm up
        live.zero_()
        started, cpu = _now(), time.process_time()
        for step in actions:
            live += env.output.valid
            env.step(step)
            env.observe()
        env.reset({})
        rounds.append((float(live.sum()), _now() - started, time.process_time() - cpu))
    steps, wall, cpu = np.sum(rounds[2:], axis=0).tolist()
    return SimulatorSpeed(steps / wall, steps / cpu, steps / len(rounds[2:]) / SEGMENT_STEPS)


def training_speed(
    config: TrainConfig, scenarios: list[Scenario], device: str, threads: int | None, seconds: float
) -> TrainingSpeed:
    work = partial(_time_training, config, scenarios, seconds)
    with assemble(device, threads, work) as group:
        return work(group)


def _time_training(
    config: TrainConfig, scenarios: list[Scenario], seconds: float, group: ProcessGroup
) -> TrainingSpeed:
    """With the bundled policy's weights where they fit, so that the traffic is that of a run in progress."""
    trainer, bundled = (
        Trainer(structs.replace(config, ppo=structs.replace(config.ppo, learning_rate=1e-5)), scenarios, group),
        open_policy().network,
    )
    if bundled and (bundled.sim, bundled.settings) == (pinned(config.sim), config.network):
        trainer.policy.load_state_dict(bundled.state_dict())
    trainer.start_worlds()
    trainer.train_once(0.5)
    collector, first = trainer.collector, trainer.steps
    collector.timed_exactly, collector.simulation_s, collector.inference_s, trainer.learning_s = True, 0.0, 0.0, 0.0
    wall = bare = rounds = 0.0
    while float(group.total(torch.tensor(wall, device=trainer.device))) < seconds * group.size:
        started = _now()
        trainer.train_once(0.5)
        wall, rounds = wall + _now() - started, rounds + 1
        bare += _bare_network_s(trainer)  # in turn, so that both see the same machine
    trainer.close()
    parts = {"simulation": collector.simulation_s, "inference": collector.inference_s, "learning": trainer.learning_s}
    rate = (trainer.steps - first) / wall
    bare_rate = group.size * rounds * config.ppo.segment_steps * collector.env.policy_rows / bare
    shares = {name: spent / wall for name, spent in parts.items()}
    return TrainingSpeed(rate, group.size, trainer.bfloat16, shares, bare_rate, rate / bare_rate)


def _bare_network_s(trainer: Trainer) -> float:
    """One update's passes through the network, on rows that are all live: no sampling, loss, optimiser or simulator."""
    policy, env, ppo = trainer.policy, trainer.collector.env, trainer.config.ppo
    observation, steps = env.observe(), ppo.segment_steps
    observation = observation.bfloat16() if trainer.bfloat16 else observation
    counts = [int(np.ceil((span.stop - span.start) * ppo.replay_share / ppo.minibatches)) for span in env.row_spans]
    segments = observation[torch.arange(steps * sum(counts), device=env.device) % len(observation)]
    lstm_state, mixed = (
        policy.blank_lstm_state(len(observation)),
        torch.autocast(env.device.type, torch.bfloat16, trainer.bfloat16),
    )
    started = _now()
    with mixed, torch.no_grad():
        for _ in range(steps):
            features = policy.encode(observation)
            for head, span in policy.by_type(env.row_spans):
                head.step(features[span], lstm_state[:, span])
    for _ in range(ppo.epochs * ppo.minibatches):
        with mixed:
            parts = policy.encode(segments).split([steps * count for count in counts])
            outputs = [
                head(part.unflatten(0, (steps, -1)), lstm_state[:, :n])
                for head, part, n in zip(policy.heads, parts, counts, strict=True)
                if n
            ]
        torch.stack([logits.sum() + values.sum() for logits, values in outputs]).sum().backward()
        policy.zero_grad()
    return _now() - started


def fan_out_seconds() -> float:
    """The median of three warm fan-outs of 32 rollouts, 64 agents and 8 s, from the scenario to the arrays."""
    scenario = Scenario(map=SceneRef("builtin:boulevard"), traffic=(40, 16, 8))
    scene, times = read_scene(scenario.map), []
    for _ in range(4):
        started = _now()
        fan_out(scenario, scene=scene)
        times.append(_now() - started)
    return float(np.median(times[1:]))


def peak_memory_mb() -> float | None:
    """Of this process. Each further rank needs about as much."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
