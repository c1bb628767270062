"""What sets vehicles, pedestrians and cyclists apart: their actions, their limits and where they may go.

`kernels.dynamics` has the equations by which each moves.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from shred_sim.formulas import Number, where
from shred_sim.scenario.parameters import SPEED_CAP_MPS
from shred_sim.scene.model import AgentType

Inputs = Annotated[tuple[float, ...], msgspec.Meta(min_length=1, max_length=32)]

WHEELBASE_SHARE = 0.6  # of the length
STEER_CAP_RAD = 0.55
STANDSTILL_GAP_M = 2.0
BEND_SPEED_FACTOR = 1.15  # on a node's `bend_mps`, for whoever wants the limit or more; more leaves no grip to spare
# What a planner may ask of an external agent.
COMMAND_ACCEL_MPS2, COMMAND_TURN_RADPS = (-8.0, 4.0), 2.0


class ActionGrid(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Action k is longitudinal input k // len(lateral) with lateral input k % len(lateral)."""

    longitudinal: Inputs
    lateral: Inputs
    stop: bool = False  # one further action, which sets a pedestrian's speed to zero
    signals: bool = False  # two further actions, with no input, which ask for the lane to the left and to the right

    @property
    def size(self) -> int:
        return len(self.longitudinal) * len(self.lateral) + self.stop + 2 * self.signals

    @property
    def signal_actions(self) -> slice:
        return slice(self.size - 2 * self.signals, self.size)


@dataclass(frozen=True)
class Traits:
    actions: ActionGrid  # of a new policy; a policy file keeps its own
    speed_cap_mps: float
    accel_cap_mps2: float
    comfortable_accel_mps2: float
    comfortable_lateral_mps2: float
    comfortable_jerk_mps3: float
    comfortable_lateral_jerk_mps3: float
    least_room_m: float  # a node with less room is closed to it


TRAITS = {
    AgentType.VEHICLE: Traits(
        ActionGrid((-15.0, -4.0, -1.0, 0.0, 1.0, 4.0), (-4.0, -1.0, 0.0, 1.0, 4.0), signals=True),  # jerk, m/s³
        SPEED_CAP_MPS[AgentType.VEHICLE],
        accel_cap_mps2=2.5,
        comfortable_accel_mps2=3.0,
        comfortable_lateral_mps2=3.0,
        comfortable_jerk_mps3=5.0,
        comfortable_lateral_jerk_mps3=5.0,
        least_room_m=2.2,
    ),
    AgentType.PEDESTRIAN: Traits(
        ActionGrid((-1.5, -0.5, 0.0, 0.5, 1.5), (-2.0, -0.6, -0.15, 0.0, 0.15, 0.6, 2.0), stop=True),  # m/s², rad/s
        SPEED_CAP_MPS[AgentType.PEDESTRIAN],
        accel_cap_mps2=1.5,
        comfortable_accel_mps2=1.5,
        comfortable_lateral_mps2=1.0,
        comfortable_jerk_mps3=12.0,
        comfortable_lateral_jerk_mps3=5.0,
        least_room_m=0.0,
    ),
    AgentType.CYCLIST: Traits(
        ActionGrid((-3.0, -0.5, 0.0, 0.5, 2.0), (-0.5, -0.1, -0.02, 0.0, 0.02, 0.1, 0.5)),  # m/s², rad
        SPEED_CAP_MPS[AgentType.CYCLIST],
        accel_cap_mps2=2.0,
        comfortable_accel_mps2=3.0,
        comfortable_lateral_mps2=1.5,
        comfortable_jerk_mps3=40.0,
        comfortable_lateral_jerk_mps3=18.0,
        least_room_m=1.9,
    ),
}


def trait(kind: Number, name: str) -> Any:
    """In a kernel, a number of the type's `Traits`. An obstacle has a cyclist's."""
    vehicle, pedestrian, cyclist = (getattr(traits, name) for traits in TRAITS.values())
    return where(kind == AgentType.VEHICLE, vehicle, where(kind == AgentType.PEDESTRIAN, pedestrian, cyclist))
