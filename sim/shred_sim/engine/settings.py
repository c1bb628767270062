"""How the simulator behaves. A policy file stores these with no default left open, so it always runs as trained."""

from collections.abc import Mapping
from typing import Annotated, Literal, cast

import msgspec

from shred_sim.engine.agent_types import TRAITS, ActionGrid
from shred_sim.scenario.parameters import PARAMETERS, Range, Ranges, parameter, resolve
from shred_sim.scene.model import AgentType

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
TypeName = Literal["vehicle", "pedestrian", "cyclist"]
RangeTable = dict[TypeName, dict[str, tuple[float, float]]]


class SimSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    observation: Literal["laptop", "paper", "paper-small"] = "laptop"
    neighbours: Annotated[int, msgspec.Meta(ge=1, le=8)] = 6  # in the laptop observation
    reverse_mps: Annotated[float, msgspec.Meta(ge=0, le=10)] = 2.0  # how fast a vehicle can back up
    braking_cap_mps2: Annotated[float, msgspec.Meta(gt=0, le=12)] = 8.0  # of a vehicle
    goal_max_speed_mps: Annotated[float, msgspec.Meta(gt=0)] = 100.0  # map goals count only below this speed
    shaping: bool = True  # graded comfort, braking for stop lines, passing obstacles, and crossing where the route does
    traffic_sense: bool = True  # right of way, following, pedestrians' lights and the choice of lane are seen and paid
    manoeuvres: bool = True  # so are joining a lane and parking; a vehicle reverses only for those, or when stuck
    homogeneous_dynamics: bool = False  # every type has the vehicle's equations, actions, coefficients and speed cap
    homogeneous_rewards: bool = False  # every type has the vehicle's reward weights, comfort limits and wanted speed
    own_pace: bool = False  # those two leave each type its own coefficients, speeds and comfort limits
    scripted_pedestrians: bool = False  # the policy drives vehicles alone
    ranges: RangeTable = {}  # where they differ from the declared defaults
    trained_ranges: RangeTable = {}  # the wider ones that training now and then draws from, where not the declared ones
    observed_ranges: RangeTable = {}  # what the paper observation maps to [-1, 1], if not the ranges above
    features: dict[str, tuple[str, ...]] = {}  # by part of the observation, in order; by default all that are declared
    actions: dict[str, ActionGrid] = {}  # by type, where they differ from the declared ones

    def __post_init__(self) -> None:
        for ranges in (*self.ranges.values(), *self.trained_ranges.values()):
            for name, ends in ranges.items():
                parameter(name).check(Range(*ends))

    def resolved(self, kind: AgentType) -> dict[str, Range]:
        """Every range of a type, before a scenario changes any."""
        ranges = resolve(kind, _ranges_of(self.ranges, kind))
        if shared := self._from_vehicles(kind):
            ranges |= {name: values for name, values in self.resolved(AgentType.VEHICLE).items() if name in shared}
        return ranges

    def _from_vehicles(self, kind: AgentType) -> set[str]:
        """The parameters that an ablation takes from the vehicle. Nobody is charged for walking on the pavement."""
        if kind == AgentType.VEHICLE or not (self.homogeneous_dynamics or self.homogeneous_rewards):
            return set()
        groups = {"rewards": self.homogeneous_rewards, "dynamics": self.capped_as_vehicles}
        names = {name for name, p in PARAMETERS.items() if groups.get(p.group)}
        names |= {"speed_limit_mps", "speed_factor"} if self.paid_as_vehicles else set()
        return names - {"offroad_weight"} if kind == AgentType.PEDESTRIAN else names

    @property
    def capped_as_vehicles(self) -> bool:
        return self.homogeneous_dynamics and not self.own_pace

    @property
    def paid_as_vehicles(self) -> bool:
        return self.homogeneous_rewards and not self.own_pace

    def trained(self, kind: AgentType) -> dict[str, Range]:
        """The widest of each range that training draws from."""
        declared = {name: p.trained[kind] for name, p in PARAMETERS.items() if kind in p.trained}
        wider = _ranges_of(self.trained_ranges, kind) if kind.label in self.trained_ranges else declared
        own = {name: values.spanning(wider.get(name, values)) for name, values in self.resolved(kind).items()}
        vehicle = self.trained(AgentType.VEHICLE) if (shared := self._from_vehicles(kind)) else {}
        return own | {name: vehicle[name] for name in shared}

    def action_grid(self, kind: AgentType) -> ActionGrid:
        moves_as = AgentType.VEHICLE if self.homogeneous_dynamics else kind
        return self.actions.get(moves_as.label, TRAITS[moves_as].actions)

    def observed(self, kind: AgentType) -> dict[str, Range]:
        return self.resolved(kind) | _ranges_of(self.observed_ranges, kind)


def _ranges_of(table: RangeTable, kind: AgentType) -> dict[str, Range]:
    by_label = {str(label): ranges for label, ranges in table.items()}
    return {name: Range(*ends) for name, ends in by_label.get(kind.label, {}).items()}


def range_table(ranges: Mapping[AgentType, Ranges]) -> RangeTable:
    return {
        cast(TypeName, kind.label): {name: (r.low, r.high) for name, r in own.items()} for kind, own in ranges.items()
    }


class TrainingRandomization(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What differs in training worlds. Rollouts have none of it."""

    episode_steps: Annotated[int, msgspec.Meta(ge=8)] = 256
    episode_spread: Annotated[float, msgspec.Meta(ge=1, le=100)] = 5.0  # some episodes are up to this many times longer
    wide_share: Share = 0.12  # draws that are from a parameter's trained range, in place of its default one
    crash_ends_episode: bool = True  # that needs pay for going on, or a crash is a way out of the costs to come
    pedestrians_go_on: bool = False  # after a crash all the same, since the roadway may cost them more than one
    masked_share: Share = 0.1  # agents that do not see their goal
    no_goal_share: Share = 0.03  # agents that are to stay where they are
    hidden_route_share: Share = 0.03  # agents whose routes others do not know, like those of replayed ones
    occlusion_share: Share = 0.08  # worlds with occlusion
    stop_share: Share = 0.015  # map goals at which the agent is to stop
    jaywalk_share: Share = 0.05  # pedestrians' goals that lie straight across the road
    start_jitter: Share = 0.3  # spawns that are off-centre and skewed
    companion_share: Share = 0.3  # pedestrians that start shoulder to shoulder with another, and obstacles in a cluster
    parked: Annotated[int, msgspec.Meta(ge=0, le=256)] = 10  # most cars parked at the kerb
    blockers: Annotated[int, msgspec.Meta(ge=0, le=256)] = 2  # most cars stopped partly or wholly in a lane
    cones: Annotated[int, msgspec.Meta(ge=0, le=256)] = 3  # most small obstacles in a lane
    in_bays: Annotated[int, msgspec.Meta(ge=0, le=256)] = 24  # most cars parked in one group of bays
    parking_share: Share = 0.3  # vehicles that start in or near those bays, where there are any, to leave or to park
    bound_share: Share = 0.2  # vehicles that have an authored goal somewhere on the map
    stream_share: Share = 0.15  # maps whose pedestrians all set off close together for one goal
    scripted: Annotated[int, msgspec.Meta(ge=0, le=256)] = 2  # most IDM vehicles, which know no right of way
    logged_starts: bool = False  # the ablation: logged starts and goals in place of random ones
