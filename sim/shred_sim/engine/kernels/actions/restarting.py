"""In training, agents start anew one by one. Those whom actions tie together have to do so all at once."""

from shred_sim.engine.kernels.access import parallel
from shred_sim.engine.kernels.common import Static, agent_range, mix
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.kernels.spawning import retires
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, Placing

_SEED_BITS = 2**31 - 1


@kernel
def restart_casts(s: Static, _: int):
    """Call before `spawn`. A world starts anew once a placed learner of its cast has ended, or all who move have."""
    parallel(4)
    for w in range(s.config.world_count):
        world, ended, playing, learner_ended = s.worlds[w], 0, 0, False
        first, end = agent_range(s, world)
        for i in range(first, ti.select(world.unsettled, first, end)):
            agent = s.agents[i]
            slot = s.slots[agent.life.slot]
            if slot.in_cast and agent.life.age > 0 and agent.body.driver != Driver.STILL:
                if agent.life.present and not retires(s, agent):
                    playing += 1
                else:
                    ended += 1
                    learner_ended = learner_ended or (slot.row >= 0 and slot.placing == Placing.EXACT)
        if learner_ended or (ended > 0 and playing == 0):
            world.seed = mix(world.seed, world.tick) & _SEED_BITS
            world.start_seed = mix(world.start_seed, world.tick) & _SEED_BITS
            world.tick, world.unsettled = 0, 1
