"""How the simulator behaves. A checkpoint stores these, so that a policy is always run as it was trained."""

from typing import Annotated, Literal

import msgspec

from shred_sim.scenario.parameters import Range, Ranges, parameter
from shred_sim.scene.model import AgentType

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
TypeName = Literal["vehicle", "pedestrian", "cyclist"]


class SimSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    observation: Literal["laptop", "paper"] = "laptop"
    neighbours: Annotated[int, msgspec.Meta(ge=1, le=8)] = 6  # in the laptop observation
    reverse_mps: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.0  # how fast a vehicle can back up
    goal_max_speed_mps: Annotated[float, msgspec.Meta(gt=0)] = 100.0  # map goals count only below this speed
    shaping: bool = True  # graded comfort, braking for stop lines, passing obstacles, and crossing where the route does
    homogeneous_dynamics: bool = False  # every type moves as a vehicle does, within its own speed cap
    homogeneous_rewards: bool = False  # every type draws the vehicle's reward weights
    scripted_pedestrians: bool = False  # the policy drives vehicles alone
    ranges: dict[TypeName, dict[str, tuple[float, float]]] = {}

    def __post_init__(self) -> None:
        for ranges in self.ranges.values():
            for name, ends in ranges.items():
                parameter(name).check(Range(*ends))

    def default_ranges(self, kind: AgentType) -> Ranges:
        """The ranges that these settings change from the declared defaults."""
        given: dict[str, dict[str, tuple[float, float]]] = {str(k): v for k, v in self.ranges.items()}
        return {name: Range(*ends) for name, ends in given.get(kind.label, {}).items()}


class Practice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What differs in training worlds. Rollouts have none of it."""

    episode_steps: Annotated[int, msgspec.Meta(ge=8)] = 256
    masked_share: Share = 0.1  # agents that do not see their goal
    no_goal_share: Share = 0.03  # agents that are to stay where they are
    stop_share: Share = 0.015  # map goals at which the agent is to stop
    jaywalk_share: Share = 0.05  # pedestrians' goals that lie straight across the road
    start_jitter: Share = 0.3  # spawns that are off-centre and skewed
    companion_share: Share = 0.3  # pedestrians that start shoulder to shoulder with another, and obstacles in a cluster
    parked: Annotated[int, msgspec.Meta(ge=0, le=256)] = 10  # most cars parked at the kerb
    blockers: Annotated[int, msgspec.Meta(ge=0, le=256)] = 3  # most cars stopped partly or wholly in a lane
    cones: Annotated[int, msgspec.Meta(ge=0, le=256)] = 4  # most small obstacles in a lane
    logged_starts: bool = False  # the ablation: logged starts and goals in place of random ones
