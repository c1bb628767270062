"""A short run through every kernel, by which one back end is checked against another."""

import numpy as np
import torch

from shred_sim.engine.layout import Agent, Feedback
from shred_sim.engine.prepare.casting import practice_stage
from shred_sim.engine.prepare.chart import build_chart
from shred_sim.engine.settings import Practice, SimSettings
from shred_sim.engine.simulator import Episode, Simulator
from shred_sim.scenario import model
from shred_sim.scene.formats import SceneRef, read_scene
from shred_sim.scene.model import AgentType

Trace = dict[str, np.ndarray]
TOLERANCE, LEAST_AGREEMENT = 2e-3, 0.97  # rounding can tip a spawn or a choice of neighbour, so a few rows may differ


def trace() -> Trace:
    """States, rewards and observations, one row an agent, on the running back end."""
    ref = SceneRef("builtin:crossroads")
    scene = read_scene(ref)
    found: Trace = {}
    chart = build_chart(scene)
    guided = model.Agent(name="guided", position=(-30, -1.65), speed_mps=5, goal=model.Goal.at(-1.65, -30, stop=True))
    walker = model.Agent(name="walker", type=AgentType.PEDESTRIAN, position=(-12, 7), goal=model.Goal.at(-12, -7))
    scripted = model.Agent(name="scripted", position=(40, 1.65), speed_mps=5, controller=model.Controller.IDM)
    scenarios = model.Scenario(map=ref), model.Scenario(map=ref, agents=(guided, walker, scripted), traffic=(8, 4, 2))
    for settings in (SimSettings(observation="laptop"), SimSettings(observation="paper")):
        stages = [practice_stage(scenario, scene, chart, settings, Practice(), (16, 8, 4)) for scenario in scenarios]
        sim = Simulator(stages, [Episode(k, k, k % 2) for k in range(8)], settings, Practice())
        generator, rewards = torch.Generator().manual_seed(0), []
        for _ in range(20):
            sim.step(torch.randint(6, 12, (len(sim.feedback),), generator=generator).to(sim.device, torch.int32))
            rewards.append(_of_present(sim, sim.feedback[:, Feedback.REWARD, None]))
        results = {"states": sim.agents[:, : Agent.WIDTH + 1].clone(), "rewards": torch.cat(rewards, dim=1)}
        results["observations"] = _of_present(sim, sim.observe(sim.new_observation()))
        sim.restart({})
        results["respawns"] = sim.agents[:, Agent.ALIVE : Agent.ALIVE + 1]
        found |= {f"{settings.observation} {name}": values.cpu().numpy() for name, values in results.items()}
    return found


def _of_present(sim: Simulator, rows: torch.Tensor) -> torch.Tensor:
    """Kernels leave the rows of absent agents unwritten, and on Vulkan those then hold anything."""
    present = sim.agents[(sim.agents[:, Agent.PLACE] >= 0) & (sim.agents[:, Agent.ROW] >= 0), Agent.ROW].long()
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
