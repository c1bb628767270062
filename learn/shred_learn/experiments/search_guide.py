"""Chooses where to look next for a failure. It knows points of the unit cube, and how near each came.

This is the cross-entropy method with a screen. Candidates are drawn around the elite and over the whole cube. For each
measure of nearness a Gaussian process then gives the chance that it falls to zero there, and the likeliest are played.
A measure that stays level, such as the gap to a car in the next lane, promises nothing and so is ignored.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc, rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

NO_PARENT = -1
_ELITE_SHARE, _FEWEST_ELITE = 0.1, 3
_SPREADS = (0.05, 0.15, 0.4)  # of candidates around their parent
_CANDIDATES, _CANDIDATES_PER_PICK = 1000, 10
_MOST_MODELLED = 96  # points; fitting takes a time that grows with the cube of their number
_FITTING_STEPS = 12
_EXPLORING_SHARE = 0.15
_APART = 0.2  # the picks of one generation, as a share of the distance between random points

Allowed = Callable[[np.ndarray], np.ndarray]  # which of some points may be played


@dataclass(frozen=True)
class Proposals:
    points: np.ndarray  # (n, dimensions)
    parents: np.ndarray  # (n,) the played point that each is a variation of


def propose(
    points: np.ndarray, distances: np.ndarray, count: int, allowed: Allowed, rng: np.random.Generator
) -> Proposals:
    """`distances` is (played, measures): how far each point stayed from failing, where 0 or less is a failure."""
    dimensions = points.shape[1]
    telling = [_squashed(column) for column in distances.T if len(np.unique(column)) > 1]
    exploring = int(_EXPLORING_SHARE * count) if telling and dimensions else count
    spread_out = qmc.LatinHypercube(dimensions, rng=rng).random(exploring) if dimensions else np.zeros((count, 0))
    if exploring == count:
        return Proposals(spread_out, np.full(count, NO_PARENT))
    nearness = np.min([rankdata(column) for column in telling], axis=0) + np.mean(telling, axis=0)
    order = np.lexsort((nearness, ~allowed(points)))
    elite = order[: max(_FEWEST_ELITE, int(_ELITE_SHARE * len(points)))]
    candidates = _candidates(points, elite, _CANDIDATES + _CANDIDATES_PER_PICK * count, rng)
    modelled = _modelled(np.argsort(nearness, kind="stable"), rng)
    promise = [_promise(points[modelled], column[modelled], candidates.points) for column in telling]
    picks = _best_apart(candidates.points, np.max(promise, axis=0), allowed(candidates.points), count - exploring)
    return Proposals(
        np.concatenate([candidates.points[picks], spread_out]),
        np.concatenate([candidates.parents[picks], np.full(exploring, NO_PARENT)]),
    )


def around(points: np.ndarray, parents: np.ndarray, rng: np.random.Generator) -> Proposals:
    """One near each parent. What falls outside the cube is put on its face, where failures often lie."""
    steps = rng.choice(_SPREADS, (len(parents), 1)) * rng.standard_normal((len(parents), points.shape[1]))
    return Proposals(np.clip(points[parents] + steps, 0.0, 1.0), parents)


def _candidates(points: np.ndarray, elite: np.ndarray, count: int, rng: np.random.Generator) -> Proposals:
    near, far = around(points, rng.choice(elite, count // 2), rng), count - count // 2
    anywhere = np.clip(rng.uniform(-0.2, 1.2, (far, points.shape[1])), 0.0, 1.0)
    return Proposals(np.concatenate([near.points, anywhere]), np.concatenate([near.parents, np.full(far, NO_PARENT)]))


def _squashed(distances: np.ndarray) -> np.ndarray:
    """Into -1 to 1, with the sign kept, so that points that came nowhere near do not outweigh the rest."""
    sizes = np.abs(distances[np.isfinite(distances) & (distances != 0)])
    return np.asarray(np.arctan(distances / (np.median(sizes) if len(sizes) else 1.0)) * 2 / np.pi)


def _modelled(nearest_first: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The nearest misses, and as many of the others."""
    nearest, others = np.split(nearest_first, [_MOST_MODELLED // 2])
    return np.concatenate([nearest, rng.permutation(others)[: _MOST_MODELLED // 2]])


def _promise(points: np.ndarray, distances: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """By how many standard deviations the distance is expected to lie below zero."""
    if np.ptp(distances) == 0:
        return np.full(len(candidates), -np.inf)
    smooth = Matern(np.full(points.shape[1], 0.5 * np.sqrt(points.shape[1])), (0.2, 8.0), nu=2.5)
    kernel = ConstantKernel(1.0, (0.3, 10.0)) * smooth + WhiteKernel(0.05, (0.003, 1.0))
    model = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=_fitted_briefly)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a scale at its bound is no fault
        mean, deviation = model.fit(points, distances).predict(candidates, return_std=True)
    return np.asarray(-mean / deviation)


def _fitted_briefly(loss: Callable[..., object], start: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
    found = minimize(loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": _FITTING_STEPS})
    return found.x, found.fun


def _best_apart(candidates: np.ndarray, promise: np.ndarray, allowed: np.ndarray, count: int) -> list[int]:
    """The most promising, each at a distance from those before it for as long as there are such."""
    picks: list[int] = []
    least = _APART * np.sqrt(candidates.shape[1] / 6)
    score = rankdata(promise) - 2 * len(promise) * ~allowed
    crowded = np.zeros(len(candidates), bool)
    for _ in range(count):
        picks.append(int((score - len(promise) * crowded).argmax()))
        score[picks[-1]] = -np.inf
        crowded |= np.linalg.norm(candidates - candidates[picks[-1]], axis=1) < least
    return picks
