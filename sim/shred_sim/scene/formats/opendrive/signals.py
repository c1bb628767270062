"""Traffic lights. OpenDRIVE has no timings, so their programmes follow from controllers and from paths that cross."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import combinations
from xml.etree.ElementTree import Element

import numpy as np
import scipy
import shapely

from shred_sim.scene.formats.opendrive.codes import turns_of
from shred_sim.scene.formats.opendrive.network import Course
from shred_sim.scene.formats.opendrive.records import identifier, value
from shred_sim.scene.formats.opendrive.stop_lines import Halt, turn_of
from shred_sim.scene.formats.sign_codes import Meaning
from shred_sim.scene.geometry import dot, tangents
from shred_sim.scene.model import Light, Programme, Signal
from shred_sim.scene.phases import CLEAR_S, CROSSING_COS, GREEN_S, YELLOW_S

_PATHS_MEET_M = 1.0


def read_signals(root: Element, starting: dict[Halt, list[Course]], index: dict[Course, int]) -> tuple[Signal, ...]:
    governed = _follow_arrows({halt: lanes for halt, lanes in starting.items() if halt.post.meaning == Meaning.LIGHT})
    controllers = {
        identifier(control, "signalId"): (value(controller, "sequence", 0.0), k)
        for k, controller in enumerate(root.iterfind("controller"))
        for control in controller.iterfind("control")
    }
    places = scipy.cluster.hierarchy.DisjointSet()  # the junctions that one light governs share a cycle
    for halt in governed:
        places.add(halt.post)
        places.add(place := halt.movements[0].road.junction if halt.movements else halt.approach.road)
        places.merge(halt.post, place)
    together = defaultdict(list)
    for halt in governed:
        together[places[halt.post]].append(halt)
    signals = {}
    for halts in together.values():
        phases = _phases(_groups(halts, governed, controllers))
        for k, phase in enumerate(phases):
            programme = _programme(k, max(len(phases), 2))
            for halt in phase:
                for lane in governed[halt]:
                    signals[halt.post, lane] = Signal(index[lane], lane.points[0].copy(), programme, halt.post.id)
    return tuple(signals.values())


def _follow_arrows(starting: dict[Halt, list[Course]]) -> dict[Halt, list[Course]]:
    """A light with arrows governs the movements that they point along, and any that no other light does."""
    pointed = dict(starting)
    for halt, courses in starting.items():
        if not halt.line and (turns := turns_of(halt.post.element)):
            pointed[halt] = [course for course in courses if turn_of(course) in turns]
    lit = {course for courses in pointed.values() for course in courses}
    return {
        halt: [course for course in courses if course in pointed[halt] or course not in lit] or courses
        for halt, courses in starting.items()
    }


def _groups(
    halts: list[Halt], governed: dict[Halt, list[Course]], controllers: dict[str, tuple[float, int]]
) -> list[list[Halt]]:
    """Those that show the same: of one light, one lane, and one controller or else one approach. In their sequence."""
    members = defaultdict(list)
    for halt in (halt for halt in halts if halt.post.id in controllers):
        members[controllers[halt.post.id]].append(halt)
    # Some writers put a whole junction under one controller.
    usable = {key for key, group in members.items() if not any(_cross(*pair) for pair in combinations(group, 2))}
    same = scipy.cluster.hierarchy.DisjointSet(halts)
    first: dict[Hashable, Halt] = {}
    for halt in halts:
        controller = controllers.get(halt.post.id)
        group = controller if controller in usable else (halt.approach.road, halt.approach.way)
        for key in (group, halt.post, *governed[halt]):
            same.merge(halt, first.setdefault(key, halt))
    groups = defaultdict(list)
    for halt in sorted(halts, key=lambda halt: controllers.get(halt.post.id, (np.inf, 0))):
        groups[same[halt]].append(halt)
    return list(groups.values())


def _phases(groups: list[list[Halt]]) -> list[list[Halt]]:
    phases: list[list[Halt]] = []
    for group in groups:
        fitting = next((phase for phase in phases if not any(_meet(a, b) for a in phase for b in group)), None)
        if fitting is None:
            phases.append(group)
        else:
            fitting += group
    return phases


def _alignment(first: Halt, second: Halt) -> float:
    return float(dot(tangents(first.approach.points[-2:])[0], tangents(second.approach.points[-2:])[0]))


def _meet(first: Halt, second: Halt) -> bool:
    if (first.approach.road, first.approach.way) == (second.approach.road, second.approach.way):
        return False
    paths = (shapely.multilinestrings([shapely.linestrings(c.points) for c in h.movements]) for h in (first, second))
    return bool(first.movements and second.movements and shapely.dwithin(*paths, _PATHS_MEET_M))


def _cross(first: Halt, second: Halt) -> bool:
    """Oncoming traffic may share a green, and traffic from the side may not."""
    return abs(_alignment(first, second)) < CROSSING_COS and _meet(first, second)


def _programme(phase: int, phases: int) -> Programme:
    slot_s = GREEN_S + YELLOW_S + CLEAR_S
    steps = (
        (Light.RED, phase * slot_s),
        (Light.GREEN, GREEN_S),
        (Light.YELLOW, YELLOW_S),
        (Light.RED, CLEAR_S + (phases - 1 - phase) * slot_s),
    )
    return tuple(step for step in steps if step[1])
