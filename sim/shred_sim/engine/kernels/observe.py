"""The kernel that writes a policy's observations, compiled for its own list of features."""

from functools import cache
from typing import Any

from shred_sim.engine.kernels import observe_laptop, observe_paper, observe_paper_small
from shred_sim.engine.kernels.access import parallel
from shred_sim.engine.kernels.common import Static, world_of
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.observations.layout import Layout

_BY_KIND = {"laptop": observe_laptop, "paper": observe_paper, "paper-small": observe_paper_small}


@cache
def observer(layout: Layout) -> Any:
    observe_agent = _BY_KIND[layout.kind].observe_agent

    def observe(s: Static, _: int):
        """Rows of absent agents keep what they held."""
        parallel(128)
        for i in range(s.config.agent_count):
            if s.agents[i].life.grid_place >= 0 and s.agents[i].life.row >= 0:
                observe_agent(s, world_of(s, i), s.agents[i], layout)

    return kernel(observe, [layout.kind, *((block.names, block.items) for block in layout.blocks.values())])
