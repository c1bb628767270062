"""The training state, and one round of collecting and learning. It touches no files but the scenes."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from shred_learn.policy.own_network import new_policy
from shred_learn.training.collector import Batch, Collector, mixed_precision
from shred_learn.training.config import TrainConfig
from shred_learn.training.metrics import Metrics
from shred_learn.training.own_rewards import OwnRewards, RewardTerm
from shred_learn.training.pool import MOST_CORES, ScenePool
from shred_learn.training.ppo import Learner
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.sizing import rows_per_rank
from shred_sim.engine import runtime
from shred_sim.engine.compile.compiled_scenario import CompiledScenario
from shred_sim.engine.quantities import Quantities
from shred_sim.errors import InputError
from shred_sim.scenario.model import Scenario

_LEAST_SCENES_A_RANK = 16  # with fewer, every rank needs them all for variety
_UPDATES_TO_FLOW_IN = 100  # a world of flows alone starts empty


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` takes it only where the hardware computes it; emulated, it is many times slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


class Trainer:
    def __init__(
        self,
        config: TrainConfig,
        scenarios: Sequence[Scenario],
        group: ProcessGroup,
        terms: Mapping[str, RewardTerm] | None = None,
    ) -> None:
        """`terms` has a function for each of `config.rewards`."""
        self.config, self.group, self.device = config, group, runtime.start().device
        torch.manual_seed(config.seed)  # every rank starts with the same weights
        self.policy = new_policy(config.sim, config.network).to(self.device)
        torch.manual_seed(config.seed * 4096 + group.rank + 1)
        self.bfloat16 = uses_bfloat16(config.precision, self.device)
        self.bfloat16 &= not config.network.own or config.precision != "auto"  # the user's layers may not take it
        self._precision = torch.bfloat16 if self.bfloat16 else torch.float32
        self.learner = Learner(self.policy, config.ppo, group, mixed_precision(self.device, self._precision))
        self.metrics = Metrics(self.device, config.practice.episode_steps, list(config.rewards))
        self.own_rewards = OwnRewards(terms or {}, config.rewards, self.device) if config.rewards else None
        self.steps = self.updates = 0
        self.learning_s = 0.0
        self._scenarios = scenarios

    def start_worlds(self) -> None:
        """Call after any `restore`. The worlds are not saved: a resumed run draws new ones."""
        self._rng = np.random.default_rng([self.config.seed, self.group.rank, self.updates])
        self.pool, count = ScenePool(self._scenarios, self.config, self._rng), len(self._scenarios)
        shared_out = count >= _LEAST_SCENES_A_RANK * self.group.size
        own = range(self.group.rank, count, self.group.size) if shared_out else range(count)
        self._use(self.pool.first(own, min(runtime.available_cores() // self.group.size, MOST_CORES)))
        if self.own_rewards and len(agents := Quantities(self.collector.env)):
            self.own_rewards.amounts(agents)  # so that a faulty term shows before an earlier run is replaced

    def train_once(self, progress: float) -> None:
        ppo = self.config.ppo
        ramp = min(1.0, progress / ppo.penalty_ramp) if ppo.penalty_ramp else 1.0
        batch = self._collect(ppo.first_penalty_scale + (1 - ppo.first_penalty_scale) * ramp)
        self.metrics.add_segment(self.collector.env, batch)
        started = time.perf_counter()
        diagnostics = self.learner.update(batch, progress)
        steps, faults = self.group.total(
            torch.stack([batch.valid.sum(), (~diagnostics.isfinite()).sum()]).double()
        ).tolist()
        self.learning_s += time.perf_counter() - started
        if faults:
            advice = ["Lower ppo.learning_rate"] + ["scale your reward terms down"] * bool(self.config.rewards)
            advice += ["look for a NaN in your network's output or gradient"] * bool(self.config.network.own)
            raise InputError(f"training diverged: a loss is not finite. {', or '.join(advice)}")
        if not steps and not self.steps and self.updates >= _UPDATES_TO_FLOW_IN * self.collector.env.has_flows:
            raise InputError("there is nothing to train: no agent could be placed on these maps")
        self.steps, self.updates = self.steps + int(steps), self.updates + 1
        self.collector.renew()
        self.metrics.add_update(self.collector.env, diagnostics)
        played = (self.updates - self._pool_since) * ppo.segment_steps
        if played >= 4 * self.config.worlds.lifetime_steps and (compiled := self.pool.next_if_ready()):
            self.metrics.add_cut_short(self.collector.env)
            del batch, self.collector
            self.learner.forget_batch()
            self._use(compiled)

    def close(self) -> None:
        if hasattr(self, "pool"):
            self.pool.close()

    def state(self) -> dict[str, Any]:
        return {
            "policy": self.policy.state_dict(),
            "optimiser": self.learner.optimiser.state_dict(),
            "steps": self.steps,
            "updates": self.updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self.learner.restore(state["optimiser"])
        self.steps, self.updates = state["steps"], state["updates"]
        torch.manual_seed(int(np.random.default_rng([self.config.seed, self.group.rank, self.updates]).integers(2**62)))

    def _collect(self, penalty_scale: float) -> Batch:
        if self.own_rewards is None:
            return self.collector.collect(penalty_scale)
        self.group.attempt(lambda: self.collector.collect(penalty_scale))  # a term may fail on one rank alone
        self.metrics.add_own_rewards(self.own_rewards.take_sums())
        return self.collector.batch

    def _use(self, compiled: list[CompiledScenario]) -> None:
        rows = max(1, *(scenario.policy_slots for scenario in compiled))
        worlds = self.config.worlds.count or max(
            1, rows_per_rank(self.config, self.device.type, self.group.size) // rows
        )
        self.collector = Collector(
            compiled, worlds, self.config, self.policy, self._rng, self._precision, self.own_rewards
        )
        self._pool_since = self.updates
