"""A short run through every kernel, by which one back end is checked against another."""

import numpy as np
import torch

from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.compile.training_population import compile_for_training
from shred_sim.engine.environment import Environment, Episode
from shred_sim.engine.observations.layout import Layout
from shred_sim.engine.settings import SimSettings, TrainingRandomization
from shred_sim.scenario.document import Value
from shred_sim.scenario.model import Agent, Controller, Flow, Goal, Scenario
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.model import AgentType

Trace = dict[str, np.ndarray]
TOLERANCE, LEAST_AGREEMENT = 2e-3, 0.97  # rounding can tip a spawn or a choice of neighbour, so a few rows may differ
_WORLDS, _STEPS, _TRAFFIC = 8, 20, (10, 6, 2)  # lavapipe does not finish spawning more agents or obstacles
_GENTLE_ACTIONS = (15, 30)
_ACTIONS = (
    {"when": {"gap_m": 30, "to": "guided"}, "meet": {"point": (-18, 1.65), "with": "guided", "impact_percent": 50}},
    {"when": {"time_s": 0.6}, "path": ((-14, 1.2, 4), (-30, 2))},
    {"when": {"time_s": 1.2}, "ranges": {"speed_factor": 0.5}},
    {"controller": "policy"},
)


def _scenarios(ref: SceneRef) -> list[Scenario]:
    guided = Agent(name="guided", position=(-30, -1.65), speed_mps=5, goal=Goal.at(-1.65, -30, stop=True))
    walker = Agent(name="walker", type=AgentType.PEDESTRIAN, position=(-12, 7), goal=Goal.at(-12, -7))
    scripted = Agent(name="scripted", position=(40, 1.65), speed_mps=5, controller=Controller.IDM)
    flow = Flow(name="flow", origin=(-100, -1.65), per_hour=3600)
    acting = Agent.read(Value({"position": (-8, 1.65), "speed_mps": 5, "actions": _ACTIONS}, line=0), 1)
    agents = guided, walker, scripted, acting
    return [Scenario(map=ref), Scenario(map=ref, agents=agents, flows=(flow,), traffic=(8, 4, 2))]


def trace() -> Trace:
    """States, rewards and observations, one row an agent, on the running back end."""
    ref, training = SceneRef("builtin:crossroads"), TrainingRandomization(episode_spread=1, parked=3, in_bays=3)
    scene = read_scene(ref)
    compiled_map, found = compile_map(scene), Trace()
    for settings in (SimSettings(observation=kind) for kind in ("laptop", "paper", "paper-small")):
        compiled = [compile_for_training(s, scene, compiled_map, settings, training, _TRAFFIC) for s in _scenarios(ref)]
        env = Environment(compiled, [Episode(k, k, k % 2) for k in range(_WORLDS)], settings, training)
        generator, rewards = torch.Generator().manual_seed(0), []
        for _ in range(_STEPS):
            env.step(torch.randint(*_GENTLE_ACTIONS, (env.policy_rows,), generator=generator))
            rewards.append(_of_present(env, env.output.reward[:, None]))
        own, life = env.agents.columns.kinematics, env.agents.columns.life
        results = {
            "states": torch.stack([*own.xy.unbind(-1), own.heading, own.speed, life.events], dim=-1).flatten(0, 1),
            "rewards": torch.cat(rewards, dim=1),
            "observations": _of_present(env, _in_order(env.observe(), env.layout)),
        }
        env.reset({})
        results["respawns"] = life.present.reshape(-1, 1)
        found |= {f"{settings.observation} {name}": values.cpu().numpy() for name, values in results.items()}
    return found


def _in_order(observations: torch.Tensor, layout: Layout) -> torch.Tensor:
    """A set's order means nothing, and rounding decides it among items that are equally near."""
    blocks = list(layout.blocks.values())
    parts = observations.split([block.items * block.numbers for block in blocks], dim=1)
    by_item = (part.unflatten(1, (block.items, -1)) for part, block in zip(parts, blocks, strict=True))
    return torch.cat([items.sort(dim=1).values.flatten(1) for items in by_item], dim=1)


def _of_present(env: Environment, rows: torch.Tensor) -> torch.Tensor:
    """Kernels leave the rows of absent agents unwritten, and on Vulkan those then hold anything."""
    life = env.agents.columns.life
    present = life.row[(life.grid_place >= 0) & (life.row >= 0)].long()
    return torch.zeros_like(rows).index_copy(0, present, rows[present])


def disagreement(reference: Trace, other: Trace) -> str:
    """What differs between two traces, or nothing."""
    shares = {
        name: np.isclose(values, other[name], TOLERANCE, TOLERANCE).all(axis=1).mean()
        for name, values in reference.items()
    }
    return "; ".join(
        f"{name} agree for {share:.0%} of the agents" for name, share in shares.items() if share < LEAST_AGREEMENT
    )
