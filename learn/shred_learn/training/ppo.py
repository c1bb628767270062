"""One PPO update from one batch."""

import math
from contextlib import AbstractContextManager
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor

from shred_learn.policy.network import Head, Policy
from shred_learn.training.advantages import moment_sums, prioritise, standardise, vtrace
from shred_learn.training.collector import Batch
from shred_learn.training.config import PpoSettings
from shred_learn.training.process_group import ProcessGroup
from shred_learn.training.replay import Replayed

DIAGNOSTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_BARRIER_SHARE = 0.5  # of the entropy's weight


class Learner:
    def __init__(
        self, policy: Policy, settings: PpoSettings, group: ProcessGroup, mixed: AbstractContextManager[object]
    ) -> None:
        self.policy, self.settings, self.group, self._mixed = policy, settings, group, mixed
        device = next(policy.parameters()).device
        self._replays = policy.can_be_replayed and group.size == 1
        self._rate = torch.tensor(
            settings.learning_rate, device=device
        )  # a tensor, so that a replayed step sees it change
        self.optimiser = torch.optim.Adam(
            policy.parameters(), self._rate, eps=1e-6, fused=True, capturable=self._replays
        )
        self._batch: Batch | None = None

    def forget_batch(self) -> None:
        """So that its memory is free before the next one's is claimed."""
        self._batch = None
        del self._replayed_step

    def restore(self, state: dict[str, Any]) -> None:
        """The optimiser's moments, from whatever device they were saved on."""
        self.optimiser.load_state_dict(state | {"param_groups": self.optimiser.state_dict()["param_groups"]})
        self.optimiser.param_groups[0]["lr"] = self._rate

    def update(self, batch: Batch, progress: float) -> Tensor:
        """Returns the mean of each of DIAGNOSTICS."""
        s = self.settings
        warm_up = min(1.0, 0.1 + progress / s.warm_up)
        self._rate.fill_(s.learning_rate * (1.0 - progress) * warm_up)
        entropy_weight = torch.full_like(self._rate, s.entropy + (s.final_entropy - s.entropy) * progress)
        if batch is not self._batch:
            self._batch, self._ratio = batch, torch.ones_like(batch.reward)
            self._replayed_step = Replayed(partial(self._step, batch, self._ratio), self._replays)
        beta = s.priority_beta + (1 - s.priority_beta) * s.priority_alpha * progress
        ratio, seen = self._ratio.fill_(1.0), []
        for _ in range(s.epochs):
            advantage, returns = self._targets(batch, ratio)
            draws = [self._draw(advantage, span, beta) for span in batch.spans]
            for k in range(s.minibatches):
                rows, weights = ([part[n][k] for part in draws] for n in range(2))
                seen.append(self._replayed_step(torch.cat(weights), advantage, returns, entropy_weight, *rows).clone())
        return torch.stack(seen).mean(dim=0)

    def _targets(self, batch: Batch, ratio: Tensor) -> tuple[Tensor, Tensor]:
        """Advantages standardised by type, and returns. Moves each type's PopArt statistics."""
        s = self.settings
        advantage = vtrace(batch.reward, batch.value, batch.terminated, batch.valid, ratio, s.gamma, s.gae_lambda)
        returns = advantage + batch.value[:-1]
        sums = [[moment_sums(x[:, span], batch.valid[:, span]) for x in (advantage, returns)] for span in batch.spans]
        totals = self.group.total(torch.stack([torch.stack(pair) for pair in sums]))
        for head, span, (of_advantage, of_returns) in zip(self.policy.heads, batch.spans, totals, strict=True):
            assert isinstance(head, Head)
            advantage[:, span] = standardise(advantage[:, span], of_advantage)
            head.value.update(of_returns, s.popart_decay)
        return advantage * batch.valid, returns

    def _draw(self, advantage: Tensor, span: slice, beta: float) -> tuple[Tensor, Tensor]:
        """Rows and weights for each minibatch. A type's share of a minibatch is its share of the rows."""
        s = self.settings
        each = math.ceil((span.stop - span.start) * s.replay_share / s.minibatches)
        if not each:
            return advantage.new_zeros(s.minibatches, 0).long(), advantage.new_zeros(s.minibatches, 0)
        rows, weights = prioritise(advantage[:, span], each * s.minibatches, s.priority_alpha, beta)
        return (rows + span.start).view(s.minibatches, each), weights.view(s.minibatches, each)

    def _step(
        self,
        batch: Batch,
        ratio: Tensor,
        weights: Tensor,
        advantage: Tensor,
        returns: Tensor,
        entropy_weight: Tensor,
        *by_type: Tensor,
    ) -> Tensor:
        s, rows = self.settings, torch.cat(by_type)
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, by_type), initial=0))]
        log_prob, entropy, barrier, value, value_error = self._evaluate(batch, rows, spans, returns[:, rows])
        valid, advantage = batch.valid[:, rows], advantage[:, rows]
        log_ratio = (log_prob - batch.log_prob[:, rows]) * valid
        new_ratio = log_ratio.clamp_max(5.0).exp()
        policy_loss = -torch.minimum(new_ratio * advantage, new_ratio.clamp(1 - s.clip, 1 + s.clip) * advantage)
        share = valid * weights / (valid.numel() * self.group.size)
        loss = ((policy_loss + s.value_weight * value_error - entropy_weight * (entropy + barrier)) * share).sum()
        self.optimiser.zero_grad()
        loss.backward()
        self.group.sum_gradients(self.policy.parameters())
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), s.max_grad_norm, foreach=True)
        self.optimiser.step()
        with torch.no_grad():
            ratio[:, rows], batch.value[:-1, rows] = new_ratio, value
            clipped = ((new_ratio - 1).abs() > s.clip).float()
            figures = torch.stack([policy_loss, value_error, entropy, new_ratio - 1 - log_ratio, clipped])
            return (figures * share).sum(dim=(1, 2)) / share.sum().clamp_min(1e-9)

    def _evaluate(self, batch: Batch, rows: Tensor, spans: list[slice], returns: Tensor) -> list[Tensor]:
        """Under the present weights, each (T, rows): log-probability, entropy, the signals' log barrier, real value and
        its squared normalised error.

        A signal is nearly always a mistake. With entropy alone its probability vanishes before the few moments in which
        it pays have been told apart.
        """
        steps, total = batch.reward.shape
        times = torch.arange(steps, device=rows.device)[:, None] * total
        heads = list(self.policy.by_type(spans))
        places = [(times + rows[span]).ravel() for _, span in heads]  # each type's steps lie together
        parts = []
        with self._mixed:
            features = self.policy.encode(batch.observation.flatten(0, 1).index_select(0, torch.cat(places)))
            for (head, span), own in zip(heads, features.split([len(p) for p in places]), strict=True):
                logits, value = head(own.unflatten(0, (steps, -1)), batch.first_lstm_state[:, rows[span]])
                log_probs = logits.log_softmax(dim=0)
                taken = log_probs.gather(0, batch.action[None, :, rows[span]])[0]
                error = (value - head.value.normalised(returns[:, span])) ** 2
                entropy = -(log_probs.exp() * log_probs).sum(dim=0)
                barrier = _BARRIER_SHARE * log_probs[head.signals].sum(dim=0)
                parts.append((taken, entropy, barrier, head.value.real(value.detach()), error))
        return [torch.cat(column, dim=1) for column in zip(*parts, strict=True)]
