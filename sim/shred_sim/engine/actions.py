"""Each type's discrete actions.

Action k is longitudinal input k // len(lateral) with lateral input k % len(lateral).
"""

from dataclasses import dataclass

from shred_sim.engine.settings import SimSettings


@dataclass(frozen=True)
class ActionGrid:
    longitudinal: tuple[float, ...]
    lateral: tuple[float, ...]
    stop: bool = False  # one further action, which sets the speed to zero

    @property
    def size(self) -> int:
        return len(self.longitudinal) * len(self.lateral) + self.stop


VEHICLE_GRID = ActionGrid((-15.0, -4.0, 0.0, 4.0), (-4.0, 0.0, 4.0))  # jerk, m/s³
PEDESTRIAN_GRID = ActionGrid((-1.5, -0.5, 0.0, 0.5, 1.5), (-2.0, -0.6, 0.0, 0.6, 2.0), stop=True)  # m/s², rad/s
CYCLIST_GRID = ActionGrid((-3.0, -0.5, 0.0, 0.5, 2.0), (-0.5, -0.1, -0.02, 0.0, 0.02, 0.1, 0.5))  # m/s², rad


def action_grids(settings: SimSettings) -> tuple[ActionGrid, ActionGrid, ActionGrid]:
    """For vehicles, pedestrians and cyclists."""
    return (VEHICLE_GRID,) * 3 if settings.homogeneous_dynamics else (VEHICLE_GRID, PEDESTRIAN_GRID, CYCLIST_GRID)
