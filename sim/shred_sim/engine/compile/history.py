"""What a track's history, up to the current step, says about how it goes on: its style, and whether it may stop."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shred_sim.engine.agent_types import STANDSTILL_GAP_M, TRAITS
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.graph import flagged
from shred_sim.engine.map_tables import NodeFlag
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.state import STANDING_MPS
from shred_sim.scenario.parameters import SPEED_CAP_MPS, Range, Ranges
from shred_sim.scene.conflicts import components
from shred_sim.scene.edges import LEVEL_M
from shred_sim.scene.geometry import cross, direction, dot, unit
from shred_sim.scene.model import DT_S, AgentType, Log
from shred_sim.scene.point_index import tree_of

_RECENT_STEPS, _MOST_ACCEL_MPS2 = 10, 3.0
_TURNING_STEPS, _MOST_CURVATURE = 6, 0.2
_UNDER_WAY_MPS, _TREND_MPS2 = 1.0, 0.4  # less speed, or less change of it, tells nothing
_ALONG_COS, _IN_LANE_M = 0.7, 1.8
_QUEUED_M, _QUEUED_S = 5.0, 2.0  # a vehicle this near ahead is reason enough to stand or brake

_TREND_S, _SPREAD = 2.0, 0.15  # its wanted speed is taken to be within this share of what it would reach in this time
_SETTING_OFF_FACTOR, _BRISKEST_FACTOR, _CRUISING_SHARE = 0.5, 1.3, 0.7
_FOLLOWING_MPS, _GAP_SHARES = 4.0, (0.5, 1.0)
_ACCEL_GAINS, _ACCEL_SHARES = Range(0.35, 1.5), (0.8, 1.3)
_ROLLING_STOP_MPS, _TURN_ON_RED_CHANCE = Range(0.0, 3.0), 0.6

_STOPPING_WITHIN_S, _CRAWLING_MPS = 8.0, 5.0
_STOPS_CHANCE, _CRAWLER_STOPS_CHANCE, _WAITS_CHANCE, _WALKER_WAITS_CHANCE = 0.3, 0.1, 0.5, 0.85
_DRIVEWAY_CHANCE = 0.15  # for one who crawls or brakes
_PULLS_OUT_WITHIN_M, _PULL_OUT_CHANCE = 10.0, 0.01  # of a lane
_STIRRING_MPS, _NOISE_FACTOR, _STIRRING_CHANCE = 0.05, 3.0, 0.5
_COMPANY_M, _COMPANY_MPS = 1.5, 0.4


@dataclass(frozen=True)
class Motion:
    speed_mps: float
    accel_mps2: float
    curvature: float = 0.0  # to the left, in 1/m
    has_stood: bool = False

    @property
    def coming_mps(self) -> float:
        return max(self.speed_mps + _TREND_S * self.accel_mps2, 0.0)

    @property
    def speeding_up(self) -> bool:
        return self.accel_mps2 > _TREND_MPS2

    @property
    def crawling(self) -> bool:
        return self.speed_mps > STANDING_MPS and self.coming_mps < _CRAWLING_MPS and not self.speeding_up


def recent_motion(log: Log, track: int) -> Motion:
    steps = np.flatnonzero(log.valid[track, : log.current_step + 1])
    steps = steps[steps >= log.current_step - _RECENT_STEPS]
    speeds = np.linalg.norm(log.velocity[track, steps], axis=1)
    accel = np.polyfit(DT_S * steps, speeds, 1)[0] if len(steps) > _RECENT_STEPS // 2 else 0.0
    accel, curvature = float(np.clip(accel, -_MOST_ACCEL_MPS2, _MOST_ACCEL_MPS2)), 0.0
    if len(steps) >= _TURNING_STEPS and speeds[-1] > _UNDER_WAY_MPS:
        headings = np.unwrap(log.heading[track, steps[-_TURNING_STEPS:]])
        turn_radps = np.polyfit(DT_S * steps[-_TURNING_STEPS:], headings, 1)[0]
        most = min(_MOST_CURVATURE, _MOST_ACCEL_MPS2 / speeds[-1] ** 2)
        curvature = float(np.clip(turn_radps / speeds[-1], -most, most))
    return Motion(float(speeds[-1]), accel, curvature, bool(speeds.min() < STANDING_MPS))


def pause_chance(log: Log, track: int, motion: Motion) -> float:
    """That it waits a while where it stands, or where its braking takes it, for a reason that the log does not show."""
    kind = log.type[track]
    if kind == AgentType.VEHICLE and _is_queued(log, track, motion):
        return 0.0
    if motion.speed_mps < STANDING_MPS:
        return _WALKER_WAITS_CHANCE if kind == AgentType.PEDESTRIAN else _WAITS_CHANCE
    if motion.accel_mps2 < min(-_TREND_MPS2, -motion.speed_mps / _STOPPING_WITHIN_S):
        return _STOPS_CHANCE
    return _CRAWLER_STOPS_CHANCE * (motion.crawling and kind == AgentType.VEHICLE)


@dataclass(frozen=True)
class History:
    """What shows only when the tracks are compared."""

    log: Log

    @cached_property
    def parties(self) -> dict[int, int]:
        """By track, for pedestrians who are side by side at one velocity: the first track of their party."""
        log = self.log
        now, tracks = log.current_step, log.present[log.type[log.present] == AgentType.PEDESTRIAN]
        a, b = tree_of(log.position[tracks, now]).query_pairs(_COMPANY_M, output_type="ndarray").T
        alike = np.linalg.norm(log.velocity[tracks[a], now] - log.velocity[tracks[b], now], axis=1) < _COMPANY_MPS
        party = components(len(tracks), a[alike], b[alike], "weak")
        _, first, sizes = np.unique(party, return_index=True, return_counts=True)
        return {int(track): int(tracks[first[k]]) for track, k in zip(tracks, party, strict=True) if sizes[k] > 1}

    @cached_property
    def noise_mps(self) -> float:
        """The speed that the log gives a typical standing vehicle."""
        cars = self.log.present[self.log.type[self.log.present] == AgentType.VEHICLE]
        standing = [speed for track in cars if (speed := mean_speed_mps(self.log, track)) <= STANDING_MPS]
        return float(np.median(standing or 0.0))

    def pull_out_chance(self, compiled_map: CompiledMap, track: int, pose: np.ndarray) -> float:
        """For one that seems parked. If it stirs more than noise makes the others do, it may well be just waiting."""
        near = compiled_map.nodes[compiled_map.node_tree.query_ball_point(pose["xy"], _PULLS_OUT_WITHIN_M)]
        if track in self.log.static or flagged(near, NodeFlag.WALK | NodeFlag.BIKE).all():
            return 0.0
        stirs = mean_speed_mps(self.log, track) > _STIRRING_MPS + _NOISE_FACTOR * self.noise_mps
        return _STIRRING_CHANCE if stirs else _PULL_OUT_CHANCE


def mean_speed_mps(log: Log, track: int) -> float:
    steps = np.flatnonzero(log.valid[track, : log.current_step + 1])
    return float(np.linalg.norm(log.velocity[track, steps], axis=1).mean())


def fitted_ranges(compiled_map: CompiledMap, settings: SimSettings, log: Log, track: int, pose: np.ndarray) -> Ranges:
    """They take the place of the policy's defaults. Without `traffic_sense` they only allow the logged speed."""
    kind, motion = AgentType(log.type[track]), recent_motion(log, track)
    defaults, lane = settings.resolved(kind), _own_lane(compiled_map, pose) if kind == AgentType.VEHICLE else None
    needed = {"speed_limit_mps": motion.speed_mps, "top_speed": motion.speed_mps / SPEED_CAP_MPS[kind]}
    if lane is not None and lane["flags"] & NodeFlag.ASSUMED_LIMIT:
        needed["speed_factor"] = motion.speed_mps / lane["limit_mps"]
    ranges = {name: defaults[name].at_least(value) for name, value in needed.items()}
    if not settings.traffic_sense or kind not in TRAITS:
        return ranges
    if kind != AgentType.VEHICLE:
        cruising = motion.speed_mps > _CRUISING_SHARE * defaults["speed_limit_mps"].low
        paces = _about(motion.speed_mps, motion.coming_mps if kind == AgentType.CYCLIST else motion.speed_mps)
        return ranges | ({"speed_limit_mps": paces} if cruising else {})
    trained, style = settings.trained(kind), {"acceleration": _acceleration(motion)}
    if lane is not None:
        style["speed_factor"] = _speed_factor(defaults["speed_factor"], motion, float(lane["limit_mps"]))
    gap_s = _gap_ahead_m(log, track) / motion.speed_mps if motion.speed_mps > _FOLLOWING_MPS else np.inf
    if gap_s < defaults["time_gap_s"].high / _GAP_SHARES[0]:
        style["time_gap_s"] = Range(min(_GAP_SHARES[0] * gap_s, defaults["time_gap_s"].low), _GAP_SHARES[1] * gap_s)
    ranges["rolling_stop_mps"] = _ROLLING_STOP_MPS
    if log.turns_on_red:
        ranges["turn_on_red_chance"] = Range(_TURN_ON_RED_CHANCE, _TURN_ON_RED_CHANCE)
    slow = motion.crawling or (motion.accel_mps2 < -2 * _TREND_MPS2 and not _is_queued(log, track, motion))
    if slow and lane is not None and lane["start_mps"] > motion.speed_mps:  # and not for a line or bend ahead
        ranges["driveway_chance"] = Range(_DRIVEWAY_CHANCE, _DRIVEWAY_CHANCE)
    allowing = trained | {"speed_factor": trained["speed_factor"].spanning(ranges.get("speed_factor", Range(1, 1)))}
    return ranges | {name: values.clipped(allowing[name]) for name, values in style.items()}


def _about(*values: float) -> Range:
    return Range((1 - _SPREAD) * min(values), (1 + _SPREAD) * max(values))


def _speed_factor(default: Range, motion: Motion, limit_mps: float) -> Range:
    """Traffic and the road can only hold a driver back, so they may want much more speed, but not much less."""
    now, coming = motion.speed_mps / limit_mps, motion.coming_mps / limit_mps
    setting_off = motion.speeding_up or motion.speed_mps < _UNDER_WAY_MPS
    least = max(_about(max(now, coming)).low, _SETTING_OFF_FACTOR * setting_off)
    return Range(least, max(_about(now, coming).high, default.high, _BRISKEST_FACTOR))


def _acceleration(motion: Motion) -> Range:
    gain = motion.accel_mps2 / TRAITS[AgentType.VEHICLE].accel_cap_mps2
    return Range(max(_ACCEL_GAINS.low, _ACCEL_SHARES[0] * gain), max(_ACCEL_GAINS.high, _ACCEL_SHARES[1] * gain))


def _is_queued(log: Log, track: int, motion: Motion) -> bool:
    return _gap_ahead_m(log, track) < _QUEUED_M + _QUEUED_S * motion.speed_mps


def _gap_ahead_m(log: Log, track: int) -> float:
    """To the vehicle that it follows, less the gap kept at a standstill; infinite if there is none."""
    now, others = log.current_step, log.present[log.type[log.present] == AgentType.VEHICLE]
    offset = log.position[others, now] - log.position[track, now]
    own, theirs = direction(log.heading[track, now]), direction(log.heading[others, now])
    chord = unit(own + theirs)  # on a bend, one who is in the same lane lies half way between the two headings
    ahead = (dot(own, theirs) > _ALONG_COS) & (dot(chord, offset) > 0) & (np.abs(cross(chord, offset)) < _IN_LANE_M)
    ahead &= np.abs(offset[:, 2]) < LEVEL_M
    gaps_m = dot(chord, offset) - (log.size[others, now, 0] + log.size[track, now, 0]) / 2 - STANDSTILL_GAP_M
    return max(float(gaps_m[ahead].min(initial=np.inf)), 0.0)


def _own_lane(compiled_map: CompiledMap, pose: np.ndarray) -> np.ndarray | None:
    """The nearest node of a car's lane. A slow lane that only crosses its path must not count."""
    near = compiled_map.node_tree.query(pose["xy"], k=min(8, len(compiled_map.nodes)))[1].reshape(-1)
    lanes = compiled_map.nodes[near][~flagged(compiled_map.nodes[near], NodeFlag.WALK | NodeFlag.BIKE)]
    own = (dot(lanes["forward"], direction(pose["heading"])) > _ALONG_COS) & (np.abs(lanes["z"] - pose["z"]) < LEVEL_M)
    return next(iter(lanes[own] if own.any() else lanes), None)
