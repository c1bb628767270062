"""The shape of an observation: one flat row of the ego's numbers, then sets of items padded with zeros."""

from dataclasses import dataclass

from shred_sim.engine.layout import PAPER_NEIGHBOURS, ROAD_SEGMENTS, ROAD_SIGNALS
from shred_sim.engine.settings import SimSettings

LAPTOP_EGO, LAPTOP_OTHER, MOST_NEIGHBOURS = 80, 24, 8
PAPER_EGO, PAPER_OTHER, PAPER_SEGMENT, PAPER_SIGNAL = 41, 8, 7, 12


@dataclass(frozen=True)
class ObservationShape:
    ego: int
    sets: tuple[tuple[int, int], ...]  # (items, numbers per item)

    @property
    def width(self) -> int:
        return self.ego + sum(items * numbers for items, numbers in self.sets)


def observation_shape(settings: SimSettings) -> ObservationShape:
    if settings.observation == "laptop":
        return ObservationShape(LAPTOP_EGO, ((settings.neighbours, LAPTOP_OTHER),))
    sets = ((PAPER_NEIGHBOURS, PAPER_OTHER), (ROAD_SEGMENTS, PAPER_SEGMENT), (ROAD_SIGNALS, PAPER_SIGNAL))
    return ObservationShape(PAPER_EGO, sets)
