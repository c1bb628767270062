"""Scores the rollouts of one scene against its log."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shred_learn.evaluation.wosac import motion
from shred_learn.evaluation.wosac.editions import BUCKETS, EDITIONS, KINEMATIC, Feature
from shred_learn.evaluation.wosac.roads import Z_STRETCH, EdgeDistance, as_official, red_light_violations
from shred_sim.errors import InputError
from shred_sim.scene.model import ROAD_USERS, AgentType, Log, Scene

HISTORY, FUTURE, ROLLOUTS = 11, 80, 32
Figures = dict[str, float]
_RATES = {
    "collision": "collision_indication",
    "offroad": "offroad_indication",
    "traffic_light_violation": "traffic_light_violation",
}


@dataclass(frozen=True)
class SceneScore:
    figures: Figures
    by_type: dict[str, Figures]
    official: bool  # whether the scene allows the realism metric; otherwise it has displacements and rates alone


def is_official(log: Log) -> bool:
    whole = log.current_step >= HISTORY - 1 and log.steps > log.current_step + FUTURE
    return whole and bool(log.evaluated) and bool(log.valid[list(log.evaluated), log.current_step].all())


def score_scene(scene: Scene, poses: np.ndarray, edition: int = 2024, device: torch.device | None = None) -> SceneScore:
    """`poses` is (rollouts, tracks, steps, 4), for the tracks that are valid at the current step, in the log's
    order.
    """
    log = scene.log
    if log is None or log.steps <= log.current_step + 1 or not len(log.present):
        raise InputError("the scene has no logged future to compare with")
    if not np.isfinite(poses).all():
        raise InputError("the rollouts hold a value that is not a finite number")
    official = is_official(log) and poses.shape[2] == FUTURE
    comparison = _Comparison(scene, log, poses, edition, official, device or torch.device("cpu"))
    kinds = comparison.kinds
    by_type = {kind.label: comparison.figures(kinds == kind, True) for kind in ROAD_USERS if (kinds == kind).any()}
    return SceneScore(comparison.figures(torch.ones_like(kinds, dtype=torch.bool), False), by_type, official)


def features(scene: Scene, poses: np.ndarray, edition: int = 2024) -> dict[str, Tensor]:
    """Each feature at each future step, as (1 + rollouts, evaluated agents in the log's order, steps).

    Row 0 is the log.
    """
    assert scene.log is not None
    return _Comparison(scene, scene.log, poses, edition, True, torch.device("cpu")).values


class _Comparison:
    def __init__(
        self, scene: Scene, log: Log, future: np.ndarray, edition: int, official: bool, device: torch.device
    ) -> None:
        self.edition, self.official, self.recent = edition, official, edition > 2023
        tracks, now = log.present, log.current_step
        steps = slice(max(0, now + 1 - HISTORY), min(log.steps, now + 1 + future.shape[2]))
        self.past = now + 1 - steps.start
        logged = np.concatenate([log.position[tracks, steps], log.heading[tracks, steps, None]], axis=-1)
        poses = np.repeat(logged[None], 1 + len(future), axis=0)
        poses[1:, :, self.past :] = future[:, :, : logged.shape[1] - self.past]
        self.poses, self.size = as_official(poses, device), as_official(log.size[tracks, now], device)
        self.logged_valid = torch.from_numpy(log.valid[tracks, steps]).to(device)
        self.egos = np.flatnonzero(
            np.isin(tracks, log.evaluated) if official else log.type[tracks] != AgentType.OTHER
        ).tolist()
        self.kinds = torch.from_numpy(log.type[tracks][self.egos]).to(device)
        self.mask = self.logged_valid[self.egos, self.past :]
        self.values = self._measure(scene, steps)

    def _measure(self, scene: Scene, steps: slice) -> dict[str, Tensor]:
        past, egos = self.past, self.egos
        future = self.poses[:, :, past:]
        valid = torch.ones_like(future[..., 0], dtype=torch.bool)
        valid[0] = self.logged_valid[:, past:]
        gaps = torch.stack([motion.nearest_object(future, valid, self.size, ego, self.recent) for ego in egos], dim=1)
        values = {"distance_to_nearest_object": gaps, "collision_indication": gaps < 0}
        if self.official or scene.map.road_edges:
            edges = EdgeDistance(scene.map.road_edges, future.device, Z_STRETCH * self.recent)
            shown = valid[:, egos]
            placed = torch.where(shown[..., None], future[:, egos], self.poses[:1, egos, past - 1, None])
            beyond = torch.where(shown, edges.of_boxes(placed, self.size[egos]), -motion.NOTHING_NEAR_M)
            values |= {"distance_to_road_edge": beyond, "offroad_indication": beyond > 0}
        if self.official:
            single = self.poses.float()  # differences of float32 values decide bins, so take them as the original does
            values |= {
                name: v[..., past:]
                for name, v in zip(KINEMATIC, motion.kinematics(single[:, egos], self.recent), strict=True)
            }
            speed = motion.speeds(single, 2, self.recent)[..., past:]
            times = [
                motion.time_to_collision(single[:, :, past:], speed, valid, self.size.float(), ego) for ego in egos
            ]
            values["time_to_collision"] = torch.stack(times, dim=1)
            lights = red_light_violations(
                scene, self.poses[:, egos, past - 1 :, :2], slice(steps.start + past - 1, steps.stop)
            )
            values["traffic_light_violation"] = lights & valid[:, egos]
        return values

    def figures(self, among: Tensor, partial: bool) -> Figures:
        """A `partial` total leaves out features that these agents do not have, and scales the other weights up."""
        figures = self._displacements(among)
        for rate, name in _RATES.items():
            if name in self.values:
                figures[f"simulated_{rate}_rate"] = float(self._indicators(name)[1:, among].double().mean())
        if not self.official:
            return figures
        listed = EDITIONS[self.edition]
        likelihoods = {feature: self._likelihood(feature, among) for feature in listed}
        counted = [f for f in listed if f.weight and not (partial and math.isnan(likelihoods[f]))]
        scale = sum(f.weight for f in listed) / sum(f.weight for f in counted)
        totals = {"metametric": scale * sum(f.weight * likelihoods[f] for f in counted)}
        for bucket in BUCKETS:
            own = [f for f in counted if f.bucket == bucket]
            totals[f"{bucket}_metrics"] = sum(f.weight * likelihoods[f] for f in own) / (
                sum(f.weight for f in own) or math.nan
            )
        return totals | {f"{f.name}_likelihood": value for f, value in likelihoods.items()} | figures

    def _indicators(self, name: str) -> Tensor:
        return (self.values[name] & self.mask if self.recent else self.values[name]).any(dim=-1)

    def _likelihood(self, feature: Feature, among: Tensor) -> float:
        vehicle = self.kinds == AgentType.VEHICLE
        if feature.bins is None:
            happened = self._indicators(feature.name) & (vehicle | (feature.name != "traffic_light_violation"))
            agreeing = (happened[1:] == happened[0]).sum(dim=0).double()
            return float(((agreeing + 0.001) / (len(happened) - 1 + 0.002))[among].log().mean().exp())
        low, high, count = feature.bins
        values = self.values[feature.name].float().nan_to_num(nan=high)  # Quirk: NaNs count, in the last bin
        edges = torch.tensor(low) + torch.arange(1, count) * torch.tensor((high - low) / count)
        bins = torch.bucketize(values.contiguous(), edges.to(values.device), right=True)
        simulated = bins[1:].transpose(0, 1).flatten(1)
        counts = self.size.new_full((len(simulated), count), 0.1).scatter_add_(
            1, simulated, torch.ones_like(simulated).double()
        )
        chance = (counts / counts.sum(dim=1, keepdim=True)).gather(1, bins[0])
        mask = self.mask
        for _ in range(feature.name.endswith("speed") + 2 * feature.name.endswith("acceleration")):
            mask = motion.both_neighbours(mask, self.recent)
        if feature.name == "time_to_collision" and self.recent:
            mask = mask & vehicle[:, None]
        return float(chance[mask & among[:, None]].log().mean().exp())

    def _displacements(self, among: Tensor) -> Figures:
        places = self.poses[:, self.egos][:, among, :, :3]
        seen = self.logged_valid[self.egos][among].clone()
        seen[:, : self.past] &= self.official  # Quirk: the history adds no error but counts in the divisor
        errors = (((places[1:] - places[0]).norm(dim=-1) * seen).sum(dim=-1) / seen.sum(dim=-1)).nanmean(dim=1)
        future = places[1:, :, self.past :]
        apart = sum(
            float((future[k + 1 :] - future[k]).norm(dim=-1).mean(dim=(1, 2)).sum()) for k in range(len(future) - 1)
        )
        return {
            "average_displacement_error": float(errors.mean()),
            "min_average_displacement_error": float(errors.min()),
            "diversity": apart / max(len(future) * (len(future) - 1) / 2, 1),
        }
