"""Moving boxes: how far apart they are, and when they would overlap.

Points and vectors are complex numbers, so that a change of frame is one multiplication.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shred_sim.rollouts import Rollouts
from shred_sim.scene.model import DT_S

_NO_MOTION = 1e-12
_SAMPLES, _ROUNDS = 9, 4  # of `least_near`: each round narrows the search to a quarter


def as_complex(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    points = np.empty(x.shape, np.complex64)
    points.real, points.imag = x, y
    return points


@dataclass(frozen=True)
class Boxes:
    """All arrays have one shape. A track is a row of boxes, one for each step."""

    centre: np.ndarray
    forward: np.ndarray  # of length 1
    half: np.ndarray  # half the length, and half the width
    speed_mps: np.ndarray  # negative in reverse
    z_m: np.ndarray

    def __getitem__(self, where: Any) -> "Boxes":
        return self._each(lambda values: values[where])

    def take(self, flat: np.ndarray) -> "Boxes":
        return self._each(lambda values: values.take(flat))

    def _each(self, change: Callable[[np.ndarray], np.ndarray]) -> "Boxes":
        return Boxes(*map(change, vars(self).values()))

    @property
    def velocity(self) -> np.ndarray:
        return np.asarray(self.speed_mps * self.forward)

    @property
    def radius_m(self) -> np.ndarray:
        return np.asarray(np.abs(self.half))

    def at(self, tracks: np.ndarray, steps: np.ndarray) -> "Boxes":
        """Between its steps, a box moves and turns evenly."""
        count = self.centre.shape[1]
        whole = steps.astype(int)
        before, after = self.take(tracks * count + whole), self.take(tracks * count + np.minimum(whole + 1, count - 1))
        share = (steps - whole).astype(np.float32)
        centre, forward, half, speed, z = (
            start + share * (end - start)
            for start, end in zip(vars(before).values(), vars(after).values(), strict=True)
        )
        length = np.abs(forward)
        return Boxes(centre, np.divide(forward, length, out=before.forward, where=length > 0), half, speed, z)

    def local(self, vector: np.ndarray) -> np.ndarray:
        """As (ahead, left)."""
        return np.asarray(vector * self.forward.conj())

    def extent(self, forward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far it reaches from its centre, along that direction and across it."""
        turn = self.local(forward)
        cos, sin = np.abs(turn.real), np.abs(turn.imag)
        return self.half.real * cos + self.half.imag * sin, self.half.real * sin + self.half.imag * cos


def tracks_of(r: Rollouts, rollout: np.ndarray, agent: np.ndarray, steps: np.ndarray, origin: np.ndarray) -> Boxes:
    """(N, steps), from `origin` (N, 3), which keeps single precision enough.

    Before an agent appears and after it has gone, it has its first or last pose.
    """
    kept = np.clip(steps, r.first_step[rollout, agent, None], r.last_step[rollout, agent, None])
    flat = (rollout * len(r.type) + agent)[:, None] * (r.steps + 1) + kept
    x, y, z = np.moveaxis(r.position.reshape(-1, 3).take(flat, axis=0) - origin[:, None], -1, 0)
    heading = r.heading.take(flat).astype(np.float32)
    half = as_complex(r.length[rollout, agent], r.width[rollout, agent])[:, None] / 2
    centre, forward, speed = as_complex(x, y), as_complex(np.cos(heading), np.sin(heading)), r.speed.take(flat)
    # A track that follows its log has a positive speed in reverse too.
    backs = (np.diff(centre) * forward[:, 1:].conj()).real < -0.5 * DT_S * np.abs(speed[:, 1:])
    np.negative(speed[:, 1:], out=speed[:, 1:], where=backs & (speed[:, 1:] > 0) & (r.track[agent, None] >= 0))
    return Boxes(centre, forward, half.repeat(flat.shape[1], 1), speed, z.astype(np.float32))


def _along_sides(first: Boxes, second: Boxes, vector: np.ndarray) -> np.ndarray:
    """(4, ...). Two boxes are apart exactly if they are so along one of these directions."""
    own, other = first.local(vector), second.local(vector)
    return np.stack([own.real, own.imag, other.real, other.imag])


def _reaches(first: Boxes, second: Boxes) -> np.ndarray:
    """(4, ...): the distance between the centres at which they touch, along each side."""
    halves = np.stack([first.half.real, first.half.imag, second.half.real, second.half.imag])
    return np.asarray(halves + np.stack([*second.extent(first.forward), *first.extent(second.forward)]))


def separation_m(first: Boxes, second: Boxes) -> np.ndarray:
    """Negative where they overlap. It is their distance unless the nearest points are two corners."""
    offsets = _along_sides(first, second, second.centre - first.centre)
    return np.asarray((np.abs(offsets) - _reaches(first, second)).max(axis=0))


def distance_m(first: Boxes, second: Boxes) -> np.ndarray:
    """Between their nearest points, one of which is a corner."""
    squares = []
    for box, other in ((first, second), (second, first)):
        centre, turn = box.local(other.centre - box.centre), box.local(other.forward)
        diagonals = turn * other.half, turn * other.half.conj()
        for corner in (centre + sign * diagonal for diagonal in diagonals for sign in (1, -1)):
            ahead, aside = np.abs(corner.real) - box.half.real, np.abs(corner.imag) - box.half.imag
            squares.append(np.maximum(ahead, 0) ** 2 + np.maximum(aside, 0) ** 2)
    return np.where(separation_m(first, second) < 0, 0, np.sqrt(np.min(squares, axis=0)))


def overlap_times(first: Boxes, second: Boxes, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When the second, moving so without turning, would come into the first and leave it. Never, if it leaves first."""
    offsets, rates = _along_sides(first, second, second.centre - first.centre), _along_sides(first, second, velocity)
    to_go, reaches, rates = -offsets * np.copysign(1, rates), _reaches(first, second), np.abs(rates) + _NO_MOTION
    return ((to_go - reaches) / rates).max(axis=0), ((to_go + reaches) / rates).min(axis=0)


def least_near(
    figure: Callable[[np.ndarray], np.ndarray], step: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """The least value of a figure within a step either side of each `step`. It is given times (N, samples) in steps."""
    best, rows, offsets = step.astype(float), np.arange(len(step)), np.linspace(-1, 1, _SAMPLES)
    for _ in range(_ROUNDS):
        times = np.clip(best[:, None] + offsets, first[:, None], last[:, None])
        values = figure(times)
        best, offsets = times[rows, values.argmin(axis=1)], offsets * 2 / (_SAMPLES - 1)
    return np.asarray(values.min(axis=1))
