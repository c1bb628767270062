"""Draw the start screen's thumbnails of the examples and the built-in maps: `python -m tools.thumbnails`."""

import numpy as np

import shred_studio as studio
from shred_sim.rollouts import Rollouts
from shred_sim.scene.formats import BUILTIN, builtin_names, read_scene
from shred_sim.scene.model import Scene
from shred_studio.editor import thumbnails
from shred_studio.editor.examples import examples
from shred_studio.render.picture import Painter, Picture, action_view
from shred_studio.render.theme import THEMES
from shred_studio.render.view import View

_ROLLOUTS = 16
_WIDEST_MAP_M, _WIDEST_EXAMPLE_M, _MARGIN_M = 120.0, 80.0, 5.0
_FEW_AGENTS, _BEFORE_CLOSEST_STEPS = 5, 14


def map_view(scene: Scene) -> View:
    """Round the place where most lanes join, or else the middle of a lane."""
    lanes = scene.map.lanes
    middle = lanes[0].points[len(lanes[0].points) // 2, :2]
    points = np.array([lane.points[-1, :2] for lane in lanes if lane.successors] or [middle])
    near = np.linalg.norm(points[:, None] - points, axis=-1) < _WIDEST_MAP_M / 3
    x, y = points[near[near.sum(axis=1).argmax()]].mean(axis=0).tolist()
    whole = View.fitting(scene.map.bounds, *thumbnails.SIZE)
    return View(x, y, max(whole.scale, thumbnails.SIZE[0] / _WIDEST_MAP_M), *thumbnails.SIZE)


def example_view(scene: Scene, r: Rollouts) -> tuple[View, int]:
    """And the step to show. A few agents are shown just before the first of them comes closest to another."""
    least = thumbnails.SIZE[0] / _WIDEST_EXAMPLE_M
    if len(r.type) > _FEW_AGENTS:
        view = action_view(scene, r, *thumbnails.SIZE)
        x, y = np.median(r.position[r.valid][:, :2], axis=0).tolist()
        return View(x, y, max(view.scale, least), *thumbnails.SIZE), 0
    xy = np.where(r.valid[0, :, :, None], r.position[0, :, :, :2], np.nan)
    gaps = np.nan_to_num(np.linalg.norm(xy[1:] - xy[0], axis=-1), nan=np.inf)
    step = max(int(gaps.min(axis=0).argmin()) - _BEFORE_CLOSEST_STEPS, 0)
    points = xy[:, step : step + _BEFORE_CLOSEST_STEPS].reshape(-1, 2)
    return View.fitting(points[~np.isnan(points[:, 0])], *thumbnails.SIZE, _MARGIN_M), step


def main() -> None:
    for name in builtin_names():
        scene = read_scene(BUILTIN + name)
        for theme in THEMES:
            picture = Picture(map_view(scene), theme=theme)
            thumbnails.write(Painter(scene), picture, thumbnails.shipped("map", name, theme))
    for example in examples():
        scenario = studio.load(example.path)
        scene, rollouts = read_scene(scenario.map), studio.fan_out(scenario, rollouts=_ROLLOUTS)
        view, step = example_view(scene, rollouts)
        for theme in THEMES:
            picture = Picture(view, scenario, rollouts, theme=theme)
            thumbnails.write(Painter(scene), picture, thumbnails.shipped("example", example.path.stem, theme), step)


if __name__ == "__main__":
    main()
