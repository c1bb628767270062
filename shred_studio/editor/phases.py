"""What the lights of one junction show along the timeline."""

from dataclasses import dataclass

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.overlay.retiming import REACH_M, Timing
from shred_sim.scene.junction_lights import AnyLight, Junction, LaneLight, lights_of
from shred_sim.scene.lights import Schedule, ScheduleTable, signal_schedules
from shred_sim.scene.model import DT_S, AgentType, Light, Scene
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.walk_lights import walk_schedules
from shred_studio.editor.map_edits import LightPlace

MOST_ROWS = 4
_ITS_JUNCTION_M = 150.0  # from an agent's path


@dataclass(frozen=True)
class Phase:
    first: int  # steps of the timeline
    end: int
    light: Light
    guessed: bool

    def __str__(self) -> str:
        shows = self.light.name.lower().replace("_", " ")
        return f"{shows} from {self.first * DT_S:.1f} to {self.end * DT_S:.1f} s" + ", a guess" * self.guessed


@dataclass(frozen=True)
class PhaseRow:
    """Lights that show the same all the while."""

    names: tuple[str, ...]
    phases: tuple[Phase, ...]


def phase_rows(scene: Scene, r: Rollouts, rollout: int, row: int | None, place: LightPlace | None) -> list[PhaseRow]:
    """Of the junction at `place`, or else of the one that the agent comes nearest to. Its own light is first."""
    if (found := _junction(scene, r, rollout, row, place)) is None:
        return []
    junction, nearest = found
    numbers = list(dict.fromkeys([nearest, *range(len(junction.lanes))]))
    schedules = _schedules(scene, junction, r.goals == "log")
    numbers, steps = [k for k in numbers if k in schedules], np.arange(r.steps + 1)
    table = ScheduleTable([schedules[k] for k in numbers])
    shown = dict(zip(numbers, table.at(np.arange(len(numbers))[:, None], steps, r.signal_clock[rollout]), strict=True))
    if place is None and row is not None:
        numbers.sort(key=lambda k: -np.count_nonzero(shown[k] == r.light[rollout, row]))
    rows: dict[tuple[Phase, ...], dict[str, None]] = {}
    for k in numbers:
        history = _history(scene, junction.lights[k]) if r.start == "log" else np.zeros(0, int)
        guessed = np.append(np.zeros(len(history), bool), steps >= schedules[k].known_steps)
        phases = _phases(np.append(history, shown[k]), guessed, -len(history))
        rows.setdefault(phases, {})[Timing(junction).name_of(k)] = None
    return [PhaseRow(tuple(names), phases) for phases, names in rows.items() if phases][:MOST_ROWS]


def _junction(
    scene: Scene, r: Rollouts, rollout: int, row: int | None, place: LightPlace | None
) -> tuple[Junction, int] | None:
    lights = lights_of(scene)
    if place is None and row is not None and r.appears[rollout, row]:
        walks = r.type[row] == AgentType.PEDESTRIAN and len(lights.posts) > 0
        points = lights.posts.reshape(-1, 2) if walks else lights.stops
        gaps_m = tree_of(r.position[rollout, row, r.valid[rollout, row], :2]).query(points)[0]
        if gaps_m.min(initial=np.inf) < _ITS_JUNCTION_M:
            place = LightPlace(tuple(points[gaps_m.argmin()]), AgentType.PEDESTRIAN if walks else AgentType.VEHICLE)
    return lights.nearest(np.array(place.point, float), place.users, REACH_M) if place else None


def _schedules(scene: Scene, junction: Junction, logged: bool) -> dict[int, Schedule]:
    """With the log's own signals, there are none that it missed."""
    if not logged:
        return {k: light.schedule for k, light in enumerate(junction.lights)}
    lanes = signal_schedules(scene, logged=True)
    of_lanes, of_walks = dict(enumerate(schedule for _, schedule in lanes)), walk_schedules(scene, lanes)
    found = (
        of_lanes.get(light.number) if isinstance(light, LaneLight) else of_walks.get(light.crosswalk)
        for light in junction.lights
    )
    return {k: schedule for k, schedule in enumerate(found) if schedule}


def _history(scene: Scene, light: AnyLight) -> np.ndarray:
    log = scene.log
    if log is None or not isinstance(light, LaneLight) or light.number >= len(log.lights):
        return np.zeros(0, int)
    return np.asarray(log.lights[light.number, : log.current_step])


def _phases(states: np.ndarray, guessed: np.ndarray, first_step: int) -> tuple[Phase, ...]:
    firsts = np.flatnonzero(np.diff(2 * states + guessed, prepend=-1)).tolist()
    ends = [*firsts[1:], len(states) - 1]
    phases = (
        Phase(first_step + first, first_step + end, Light(states[first]), bool(guessed[first]))
        for first, end in zip(firsts, ends, strict=True)
    )
    return tuple(phase for phase in phases if phase.light != Light.UNKNOWN and phase.end > phase.first)
