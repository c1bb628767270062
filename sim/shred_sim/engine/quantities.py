"""What a user's reward term may read. docs/own-training.md lists these names, which stay whatever the state becomes."""

import numpy as np
import torch
from torch import Tensor

from shred_sim.engine.environment import Environment
from shred_sim.engine.scenario_tables import GoalMode
from shred_sim.engine.state import OWN
from shred_sim.errors import InputError
from shred_sim.events import Event
from shred_sim.scene.model import DT_S, AgentType

NO_LEADER_M = 1000.0


class Quantities:
    """Of the agents that the policy drove in a step, as they are after it: tensors with one entry for each.

    Make it before the step and read it afterwards. Each is gathered when it is read, so unread ones cost nothing.
    """

    dt_s = DT_S

    def __init__(self, env: Environment) -> None:
        self._env, self._state = env, env.agents.columns
        life = self._state.life
        acts = (life.present != 0) & (life.row >= 0) & (env.output.valid[life.row.clamp_min(0)] != 0)
        self._at = acts.nonzero(as_tuple=True)  # worlds and slots

    def __len__(self) -> int:
        return len(self._at[0])

    def pay(self, amounts: Tensor) -> None:
        """Add to the step's rewards."""
        self._env.output.reward[self._state.life.row[self._at]] += amounts

    @property
    def is_vehicle(self) -> Tensor:
        return self._is(AgentType.VEHICLE)

    @property
    def is_pedestrian(self) -> Tensor:
        return self._is(AgentType.PEDESTRIAN)

    @property
    def is_cyclist(self) -> Tensor:
        return self._is(AgentType.CYCLIST)

    @property
    def length_m(self) -> Tensor:
        return self._state.body.size[self._at][:, 0]

    @property
    def width_m(self) -> Tensor:
        return self._state.body.size[self._at][:, 1]

    @property
    def position_m(self) -> Tensor:
        """(agents, 2) in the scene's frame, and in float64, since that may be a projection's."""
        env, xy = self._env, self._state.kinematics.xy[self._at].double()
        origins = np.array([env.scenarios[episode.scenario].map.frame.origin[:2] for episode in env.episodes])
        xy[:, 1] *= self._side
        return xy + torch.as_tensor(origins, device=xy.device)[self._at[0]]

    @property
    def heading_rad(self) -> Tensor:
        forward = self._state.kinematics.forward[self._at]
        return torch.atan2(self._side * forward[:, 1], forward[:, 0])

    @property
    def speed_mps(self) -> Tensor:
        return self._state.kinematics.speed[self._at]

    @property
    def accel_mps2(self) -> Tensor:
        return self._state.kinematics.accel[self._at]

    @property
    def jerk_mps3(self) -> Tensor:
        return self._state.kinematics.jerk[self._at]

    @property
    def lateral_accel_mps2(self) -> Tensor:
        return self._state.kinematics.lateral_accel[self._at]

    @property
    def lateral_jerk_mps3(self) -> Tensor:
        return self._state.kinematics.lateral_jerk[self._at]

    @property
    def standing_s(self) -> Tensor:
        return self._state.kinematics.standing_s[self._at]

    @property
    def desired_speed_mps(self) -> Tensor:
        return self._state.navigation.desired_speed[self._at]

    @property
    def has_route(self) -> Tensor:
        return self._state.goal.mode[self._at] != int(GoalMode.NONE)

    @property
    def route_speed_mps(self) -> Tensor:
        return self.speed_mps * self._state.navigation.alignment[self._at][:, 0] * self.has_route

    @property
    def route_offset_m(self) -> Tensor:
        return self._state.navigation.offset[self._at] * self.has_route

    @property
    def leader_gap_m(self) -> Tensor:
        return self._of_leader(self._state.lanes.gap_ahead).clamp_max(NO_LEADER_M)

    @property
    def leader_speed_mps(self) -> Tensor:
        return self._of_leader(self._state.lanes.speed_ahead)

    @property
    def edge_distance_m(self) -> Tensor:
        return self._state.conduct.edge_distance[self._at]

    @property
    def on_crosswalk(self) -> Tensor:
        return self._state.conduct.on_crosswalk[self._at] != 0

    @property
    def collision(self) -> Tensor:
        return self._has(Event.COLLISION)

    @property
    def offroad(self) -> Tensor:
        return self._has(Event.OFF_ROAD)

    @property
    def red_light(self) -> Tensor:
        return self._has(Event.RED_LIGHT)

    @property
    def stop_line(self) -> Tensor:
        return self._has(Event.STOP_LINE)

    @property
    def goal(self) -> Tensor:
        return self._has(Event.GOAL)

    @property
    def _side(self) -> Tensor:
        return self._env.worlds.columns.side[self._at[0]]

    def _is(self, kind: AgentType) -> Tensor:
        return self._state.body.type[self._at] == int(kind)

    def _has(self, event: Event) -> Tensor:
        return (self._state.life.events[self._at] & int(event)) != 0

    def _of_leader(self, by_corridor: Tensor) -> Tensor:
        if not self._env.settings.traffic_sense:
            raise InputError("the leader is known only with the setting traffic_sense=true")
        return by_corridor[self._at][:, OWN]


NAMES = tuple(name for name, member in vars(Quantities).items() if isinstance(member, property) and name[0] != "_")
