"""The points of actions and zones that can be dragged on the map."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from shred_sim.errors import InputError
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.areas import Corners
from shred_sim.scenario.model import Point, Region
from shred_studio.editor import edits
from shred_studio.editor.action_edits import Actor, with_action

_MOST_CORNERS = 16  # with more, as a brush leaves them, a zone is only moved whole


@dataclass(frozen=True)
class Handle:
    point: Point
    label: str  # of the undo step
    moved_to: Callable[[Point], Actor]
    action: int | None = None  # its index in its owner's list


def action_handles(actor: Actor) -> Iterator[Handle]:
    for index, action in enumerate(actor.actions):
        for point, what, change in _points_of(action):
            yield Handle(point, f"Move {what}", partial(_moved_action, actor, index, point, change), index)


def _moved_action(actor: Actor, index: int, old: Point, change: Callable[[Point], Action], pointer: Point) -> Actor:
    return with_action(actor, index, change(edits.moved(old, pointer)))


def _points_of(action: Action) -> Iterator[tuple[Point, str, Callable[[Point], Action]]]:
    when, meet = action.when, action.meet
    for k, point in enumerate(action.path or ()):
        yield (point[0], point[1]), "path point", partial(_with_path_point, action, k)
    for k, point in enumerate(action.goal.points if action.goal else ()):
        yield point, "goal", partial(_with_goal_point, action, k)
    if meet:
        yield meet.point, "meeting point", lambda to: replace(action, meet=replace(meet, point=to))
    if meet and meet.other_point:
        yield meet.other_point, "meeting point", lambda to: replace(action, meet=replace(meet, other_point=to))
    if when and when.at:
        yield when.at, "light", lambda to: replace(action, when=replace(when, at=to))


def _with_path_point(action: Action, k: int, to: Point) -> Action:
    path = action.path or ()
    return replace(action, path=(*path[:k], (*to, *path[k][2:]), *path[k + 1 :]))


def _with_goal_point(action: Action, k: int, to: Point) -> Action:
    assert action.goal is not None
    points = action.goal.points
    return replace(action, goal=replace(action.goal, points=(*points[:k], to, *points[k + 1 :])))


def corner_handles(zone: Region) -> list[Handle]:
    parts = edits.corners_of(zone).parts
    ring = parts[0][0] if len(parts) == 1 and len(parts[0]) == 1 and len(parts[0][0]) <= _MOST_CORNERS else ()

    def moved_to(k: int, pointer: Point) -> Region:
        corners = Corners((((*ring[:k], edits.moved(ring[k], pointer), *ring[k + 1 :]),),))
        try:
            return replace(zone, area=corners.area, corners=corners)
        except InputError:  # it would cross itself
            return zone

    return [Handle(corner, "Move corner", partial(moved_to, k)) for k, corner in enumerate(ring)]
