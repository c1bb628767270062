"""Looking over one agent's shoulder."""

import numpy as np

from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.readable import readable
from shred_sim.scene.geometry import leftward


def what_it_observes(env: Environment, source_id: str) -> tuple[dict[str, str], np.ndarray, np.ndarray]:
    """In the first world: some readings, and its route points and neighbours in the source's frame.

    All are empty while the agent is absent, or if the policy does not drive it.
    """
    scenario, agents = env.scenarios[env.episodes[0].scenario], env.agents.read(0)
    for slot in np.flatnonzero(agents["life"]["present"]):
        life, kinematics = agents["life"][slot], agents["kinematics"][slot]
        spec = scenario.entry_specs[life["entry"]].agent(life["number"]) if life["number"] else scenario.specs[slot]
        if spec.source_id == source_id and 0 <= life["row"] < env.policy_rows:
            readings, *points = readable(env.observe()[life["row"]].cpu().numpy(), env.layout)
            axes = np.stack([kinematics["forward"], leftward(kinematics["forward"])])
            route, neighbours = (scenario.map.frame.out_of(local @ axes + kinematics["xy"]) for local in points)
            return readings, route, neighbours
    return {}, np.zeros((0, 2)), np.zeros((0, 2))
