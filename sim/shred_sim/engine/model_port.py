"""Where a traffic model meets the engine: every agent's state as tensors in the source's frame, and its next move."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from shred_sim.engine.compile.compiled_scenario import USUAL_HEIGHT_M, CompiledScenario
from shred_sim.engine.environment import Environment
from shred_sim.engine.observations.planner import FIRST_FLOW_ID
from shred_sim.engine.scenario_tables import Driver, GoalMode
from shred_sim.scene.model import AgentType


class ModelPort:
    """Tensors are (worlds, slots, ...). Call `note_scenarios` for worlds that have been reset."""

    def __init__(self, env: Environment) -> None:
        self._env, self._agents = env, env.agents.columns
        self.shape = worlds, slots = tuple(self._agents.life.present.shape)
        self._origin = torch.zeros(worlds, 1, 3, dtype=torch.float64, device=env.device)
        self._mirror = torch.ones(worlds, 1, 2, dtype=torch.float64, device=env.device)
        self._of_slots = torch.zeros(4, worlds, slots, dtype=torch.float64, device=env.device)
        self._heading_offset, self._lift_m, self._height_m, self._is_sdc = self._of_slots

    def note_scenarios(self, worlds: Sequence[int], scenario: CompiledScenario) -> None:
        rows, frame = list(worlds), scenario.map.frame
        self._origin[rows], self._mirror[rows, :, 1] = torch.from_numpy(frame.origin).to(self._origin), frame.side
        self._of_slots[:, rows] = torch.from_numpy(_of_slots(scenario, self.shape[1])).to(self._of_slots)[:, None]

    def motion(self) -> dict[str, Tensor]:
        """Zeros where nobody is."""
        own, valid = self._agents.kinematics, self._agents.life.present > 0
        return {
            "position": self._out_of(own.xy) * valid[..., None],
            "velocity": (own.speed * valid)[..., None] * own.forward * self._mirror.float(),
            "z": (own.z + self._lift_m + self._origin[..., 2]).float() * valid,
            "heading": (self._mirror[..., 1] * own.heading + self._heading_offset).float() * valid,
            "speed": own.speed * valid,
            "valid": valid,
        }

    def identities(self) -> dict[str, Tensor]:
        life, body, goal, worlds = self._agents.life, self._agents.body, self._agents.goal, self._env.worlds.columns
        present = life.present > 0
        has_goal = present & (goal.mode != GoalMode.NONE)
        of_flow = FIRST_FLOW_ID + (life.number - 1) * worlds.entry_count[:, None] + life.entry
        ids = torch.where(life.number > 0, of_flow, life.slot - worlds.first_slot[:, None])
        return {
            "type": body.type.long() * present,
            "length": body.size[..., 0] * present,
            "width": body.size[..., 1] * present,
            "height": self._height_m.float() * present,
            "id": torch.where(present, ids, -1).long(),
            "controlled": present & (body.driver == Driver.MODEL),
            "is_sdc": present & (self._is_sdc > 0),
            "goal": self._out_of(goal.xy) * has_goal[..., None],
            "has_goal": has_goal,
            "_key": life.key.long(),
        }

    def put_poses(self, xy: Tensor, heading: Tensor, z: Tensor | None) -> None:
        """Of the box centres. Without `z`, each keeps to the height of its road."""
        self._put("has_pose", 1)
        self._put("xy", (xy - self._origin[..., :2]) * self._mirror)
        self._put("heading", (heading - self._heading_offset) * self._mirror[..., 1])
        self._put("has_height", int(z is not None))
        self._put("z", 0.0 if z is None else z - self._lift_m - self._origin[..., 2])

    def put_controls(self, accel: Tensor, steering: Tensor) -> None:
        self._put("accel", accel)
        self._put("steering", steering)

    def _put(self, name: str, values: Tensor | float) -> None:
        column = getattr(self._env.commands.columns, name)[-self.shape[0] * self.shape[1] :]
        column[:] = values.flatten(0, 1) if isinstance(values, Tensor) else values

    def _out_of(self, xy: Tensor) -> Tensor:
        return xy * self._mirror + self._origin[..., :2]


def _of_slots(scenario: CompiledScenario, count: int) -> np.ndarray:
    """(4, count): heading offsets, the centres' heights above the ground, the boxes' heights, and the log's ego."""
    table, log = np.zeros((4, count)), scenario.scene.log if scenario.scene else None
    offset, lift_m, height_m, is_sdc = table[:, : len(scenario.slots)]
    offset[:] = scenario.slots["heading_offset"]
    height_m[:] = [USUAL_HEIGHT_M[AgentType(kind)] for kind in scenario.slots["type"].tolist()]
    lift_m[:] = height_m / 2
    for slot, spec in enumerate(scenario.specs):
        if log and spec.track is not None:
            height_m[slot], is_sdc[slot] = log.size[spec.track, log.current_step, 2], spec.track == log.ego
            lift_m[slot] = spec.lift_m
    return table
