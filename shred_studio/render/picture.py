"""What a picture shows, and the painter that draws it: a still backdrop, and the agents at one step on top."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np
from PIL import Image

from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.overlay import played_scene
from shred_sim.scene.geometry import box_corners, polygons_of, rings_of, runs_of
from shred_sim.scene.lights import any_guessed
from shred_sim.scene.model import DT_S, ROAD_USERS, AgentType, Log, Scene
from shred_studio.render import legend
from shred_studio.render.action_marks import draw_actions, draw_firings
from shred_studio.render.canvas import Canvas, PixelCanvas
from shred_studio.render.cast import poses_at
from shred_studio.render.entries import draw_entries
from shred_studio.render.fan_art import FanArt
from shred_studio.render.goals import draw_goals
from shred_studio.render.lights import LightArt
from shred_studio.render.log_alone import draw_log_alone, logged_lights, ring_track
from shred_studio.render.map_art import MapArt
from shred_studio.render.overlays import RIGHT_OF_WAY, Overlays
from shred_studio.render.shadows import draw_shadows, mark_hidden
from shred_studio.render.theme import THEMES, Theme
from shred_studio.render.trails import TRAILS, Trails
from shred_studio.render.view import View

LAYERS = (
    "markings",
    "lane centres",
    "signals",
    "regions",
    "goals",
    "actions",
    "line of sight",
    "rollouts",
    "ego",
    "spread",
    "manoeuvres",
    "incidents",
    "log",
    "legend",
)
_DIAMOND = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])  # where a logged track ends
_FANS_KEPT = 3  # the picture's own, the pinned and the outdated one


@dataclass(frozen=True)
class Picture:
    view: View
    scenario: Scenario | None = None
    rollouts: Rollouts | None = None
    pinned: Rollouts | None = None  # an earlier fan-out, drawn beneath in a colour of its own
    outdated: Rollouts | None = None  # whose trails stay while `rollouts` has only the start of the next
    theme: str = "dark"
    hidden: frozenset[str] = frozenset({"lane centres"})  # layers, and labels of types
    overlays: frozenset[str] = frozenset()  # those of `OVERLAYS` that are shown
    agent: int | None = None  # show this agent's futures alone
    rollout: int | None = None  # show this rollout alone
    trails: str = TRAILS[0]  # what colours them
    shared_with: tuple[Rollouts, ...] = ()  # other panels' fan-outs, with which it has one scale of colours
    labels: bool = False  # the agents' names
    picked: frozenset[str] | None = None  # the source ids of those who stand out, while the rest recede
    manoeuvre: str | None = None  # of `agent`, whose other futures recede
    viewer: int | None = None  # with occlusion, show what this agent cannot see; by default the followed one
    follow: int | None = None  # keep this agent at the centre
    log_alone: bool = False  # steps then count from the log's current one, and may be negative
    track: str | None = None  # the id of a logged agent to ring where no rollout shows it
    text_scale: float = 1.0
    title: str = ""  # in place of the caption


def showing(now: Picture, rollouts: Rollouts | None) -> Picture:
    """Other rollouts in their own scenario, with the same agent and rollout singled out where they have them."""

    def own_row(row: int | None) -> int | None:
        source_id = None if row is None or now.rollouts is None else now.rollouts.source_id[row]
        return rollouts.source_id.index(source_id) if rollouts and source_id in rollouts.source_id else None

    agent = own_row(now.agent)
    return replace(
        now,
        scenario=(rollouts.scenario if rollouts else None) or now.scenario,
        rollouts=rollouts,
        pinned=None,
        outdated=None,
        agent=agent,
        manoeuvre=None if agent is None else now.manoeuvre,
        viewer=own_row(now.viewer),
        follow=own_row(now.follow),
        rollout=now.rollout if rollouts and (now.rollout or 0) < len(rollouts.valid) else None,
        picked=frozenset() if agent is None and now.agent is not None else now.picked,
    )


def action_view(scene: Scene, rollouts: Rollouts | None, width: int, height: int) -> View:
    """Where things happen: the bulk of the moving agents' paths, or else the whole map."""
    if rollouts is None or not rollouts.valid.any():
        return View.fitting(scene.map.bounds, width, height)
    xy = rollouts.position[..., :2]
    moving = np.abs(rollouts.speed).max(axis=2, keepdims=True) > 0.5
    points = xy[rollouts.valid & (moving if (rollouts.valid & moving).any() else True)]
    bounds = np.clip(np.percentile(points, [3, 97], axis=0), *scene.map.bounds)
    return View.fitting(bounds, width, height, 14.0)


class Painter:
    """Its scene takes on the edits of each picture's scenario, as the rollout that is drawn solid had them."""

    def __init__(self, scene: Scene) -> None:
        self.art = MapArt(scene.map)
        self._show(scene)

    def _show(self, scene: Scene) -> None:
        self.scene, self.overlays = scene, Overlays(scene)
        self.art = self.art if scene.map is self.art.road else self.art.edited(scene.map)
        self._fan_art = lru_cache(_FANS_KEPT)(partial(FanArt, scene=scene))
        self._light_art = cache(partial(LightArt, scene))
        self._map: tuple[object, Image.Image] | None = None
        self._backdrop: tuple[Picture, Image.Image] | None = None

    def scene_in(self, p: Picture) -> Scene:
        return played_scene(self.scene, p.scenario, p.rollouts, p.rollout or 0) if p.scenario else self.scene

    def _follow(self, p: Picture) -> None:
        if (scene := self.scene_in(p)) is not self.scene:
            self._show(scene)

    def image(self, picture: Picture, step: float = 0) -> Image.Image:
        """Between two steps, agents are drawn between their places."""
        picture = _centred(picture, step)
        canvas = PixelCanvas(self.backdrop(picture).copy())
        self._draw_moment(canvas, picture, step)
        return canvas.finish()

    def backdrop(self, p: Picture) -> Image.Image:
        """The map and the paths. Each is redrawn only when what it shows has changed."""
        self._follow(p)
        key = p.view, p.theme, p.hidden & {"markings", "lane centres"}
        if self._map is None or self._map[0] != key:
            canvas = PixelCanvas(Image.new("RGB", (p.view.width, p.view.height), THEMES[p.theme].ground))
            self._draw_map(canvas, p)
            self._map = key, canvas.finish()
        if self._backdrop is None or self._backdrop[0] != p:
            canvas = PixelCanvas(self._map[1].copy())
            self._draw_paths(canvas, p)
            self._backdrop = p, canvas.finish()
        return self._backdrop[1]

    def draw(self, canvas: Canvas, picture: Picture, step: float = 0) -> None:
        """All but the ground, with nothing kept: for vector files."""
        p = _centred(picture, step)
        self._follow(p)
        self._draw_map(canvas, p)
        self._draw_paths(canvas, p)
        self._draw_moment(canvas, p, step)

    def _draw_map(self, canvas: Canvas, p: Picture) -> None:
        self.art.draw(canvas, p.view, THEMES[p.theme], "markings" not in p.hidden, "lane centres" not in p.hidden)

    def _draw_paths(self, canvas: Canvas, p: Picture) -> None:
        theme = THEMES[p.theme]
        if p.scenario and "regions" not in p.hidden:
            for region in p.scenario.regions:
                shapes = [[p.view.to_pixels(ring) for ring in rings_of(part)] for part in polygons_of(region.area)]
                canvas.shapes(shapes, theme.of(region.type), 0.16)
                canvas.lines((ring for shape in shapes for ring in shape), theme.of(region.type), 1.0, 0.7)
        if "rollouts" not in p.hidden and not p.log_alone:
            if p.pinned is not None:
                Trails(self._fan_art(p.pinned).cast, p).draw_pinned(canvas)
            if p.outdated is not None:
                Trails(self._fan_art(p.outdated).cast, p).draw(canvas)
            if p.rollouts is not None:
                self._fan_art(p.rollouts).draw_paths(canvas, p)
        if self._shows_log(p):
            self._draw_log(canvas, p, theme)
        self.overlays.draw(canvas, p.view, theme, p.overlays, p.text_scale)
        if p.scenario and "goals" not in p.hidden:
            draw_goals(canvas, p.view, p.scenario, p.rollouts, p.agent, theme, p.text_scale)
        if p.scenario and "actions" not in p.hidden:
            draw_actions(canvas, p.view, p.scenario, theme, p.text_scale)
        if p.scenario and "regions" not in p.hidden:
            draw_entries(canvas, p.view, p.scenario.flows, theme, p.text_scale)

    def _shows_log(self, p: Picture) -> bool:
        return self.scene.log is not None and "log" not in p.hidden

    def _logged_tracks(self, p: Picture) -> list[int]:
        log, r = self.scene.log, p.rollouts
        assert log is not None
        tracks = log.present if r is None or p.agent is None else r.track[p.agent : p.agent + 1]
        return [int(k) for k in tracks if k >= 0 and AgentType(log.type[k]).label not in p.hidden]

    def _draw_log(self, canvas: Canvas, p: Picture, theme: Theme) -> None:
        log = self.scene.log
        assert log is not None
        span = slice(
            log.current_step, log.current_step + 1 + (p.rollouts.steps if p.rollouts and p.rollouts.steps else 80)
        )
        xy, valid = p.view.to_pixels(log.position[:, span]), log.valid[:, span]
        lines = [xy[k, run] for k in self._logged_tracks(p) for run in runs_of(valid[k])]  # a gap is not motion
        lines = [
            np.vstack([line[:-1:2], line[-1]]) for line in lines if np.ptp(line, axis=0).max() > 0.7 * p.view.scale
        ]
        canvas.lines(lines, theme.ground, 3.0 * p.text_scale, 0.55)
        canvas.lines(lines, theme.ink, 1.3 * p.text_scale)
        if "spread" not in p.hidden:
            ends = xy[[k for k in self._logged_tracks(p) if valid[k, -1]]]
            ends = ends[np.linalg.norm(ends[:, -1] - ends[:, 0], axis=1) > 0.7 * p.view.scale, -1]
            canvas.polygons(ends[:, None] + 4.2 * p.text_scale * _DIAMOND, theme.ink, 1.0, theme.ground)

    def _draw_moment(self, canvas: Canvas, p: Picture, moment: float) -> None:
        theme, r, log = THEMES[p.theme], p.rollouts, self.scene.log
        if log and p.log_alone:
            return self._draw_log_alone(canvas, p, log, int(np.clip(log.current_step + moment, 0, log.steps - 1)))
        moment = min(moment, r.steps) if r else 0
        step = int(moment)
        if "signals" not in p.hidden:
            self._lights(p).draw(canvas, p.view, theme, step, int(r.signal_clock[p.rollout or 0]) if r else 0)
        caption = p.title or (f"{r.caption} · {step * DT_S:.1f} of {r.steps * DT_S:.1f} s" if r and r.steps else "")
        key = [] if p.hidden & {"legend", "key"} else self.key_rows(p)
        covered = [] if "legend" in p.hidden else legend.plates(p.view, p.text_scale, key, caption)
        if r is not None:
            _draw_played(canvas, p, self._fan_art(r), moment, covered)
        if log and self._shows_log(p) and (moment or r is None) and log.current_step + step < log.steps:
            xy, heading, valid = poses_at(log.position, log.heading, log.valid, log.current_step + moment)
            parked = set(r.track[self._fan_art(r).cast.parked].tolist()) if r else set()
            k = [k for k in self._logged_tracks(p) if valid[k] and k not in parked]
            corners = p.view.to_pixels(box_corners(xy[k], heading[k], *log.size[k, log.current_step + step, :2].T))
            canvas.lines(corners[:, [0, 1, 2, 3, 0]], theme.ink, 1.0, 0.85)
        if log and p.agent is None:
            ring_track(canvas, p.view, theme, log, p.track, log.current_step + step)
        if "legend" not in p.hidden:
            legend.draw_key(canvas, theme, p.text_scale, key)
            legend.draw_footer(canvas, p.view, theme, p.text_scale, caption)

    def _draw_log_alone(self, canvas: Canvas, p: Picture, log: Log, step: int) -> None:
        theme = THEMES[p.theme]
        if "signals" not in p.hidden:
            logged_lights(self.scene.unedited or self.scene).draw(canvas, p.view, theme, step, 0)
        draw_log_alone(canvas, p.view, theme, log, step, p.hidden)
        ring_track(canvas, p.view, theme, log, p.track, step)
        if "legend" not in p.hidden:
            legend.draw_footer(canvas, p.view, theme, p.text_scale, p.title or f"The log alone, at {step * DT_S:.1f} s")

    def key_rows(self, p: Picture) -> list[legend.KeyRow]:
        self._follow(p)
        theme = THEMES[p.theme]
        has_agents = (p.rollouts is not None and len(p.rollouts.type)) or (p.scenario and p.scenario.members)
        kinds = (kind for kind in ROAD_USERS if kind.label not in p.hidden)
        rows = [legend.line_row(kind.label.capitalize(), theme.of(kind)) for kind in kinds if has_agents]
        rows += [legend.line_row("Logged", theme.ink, 1.5)] * self._shows_log(p)
        rows += [legend.line_row("Pinned", theme.pinned)] * (p.pinned is not None)
        rows += self._fan_art(p.rollouts).key_rows(p) if p.rollouts is not None else []
        rows += [legend.light_row("Guessed light", True)] * self._shows_guesses(p)
        if RIGHT_OF_WAY in p.overlays:
            rows += self._lights(p).key_rows(theme) if "signals" not in p.hidden else []
            rows += self.art.signs.key_rows(p.view, theme) if "markings" not in p.hidden else []
        return rows + self.overlays.key_rows(theme, p.overlays)

    def _lights(self, p: Picture) -> LightArt:
        return self._light_art(p.rollouts is not None and p.rollouts.goals == "log")

    def _shows_guesses(self, p: Picture) -> bool:
        steps = p.rollouts.steps if p.rollouts else 0
        return "signals" not in p.hidden and any_guessed(self._lights(p).schedules, steps)


def _centred(p: Picture, step: float) -> Picture:
    if p.follow is None or (r := p.rollouts) is None:
        return p
    who = p.rollout or 0, p.follow
    step = float(np.clip(step, r.first_step[who], r.last_step[who]))
    x, y = poses_at(r.position[who], r.heading[who], r.valid[who], step)[0].tolist()
    return replace(p, view=replace(p.view, x=x, y=y))


def _draw_played(canvas: Canvas, p: Picture, art: FanArt, moment: float, covered: list[np.ndarray]) -> None:
    r, theme, step = art.cast.rollouts, THEMES[p.theme], int(moment)
    lead, viewer = p.rollout or 0, p.follow if p.viewer is None else p.viewer
    occluded = p.scenario and p.scenario.occlusion and "line of sight" not in p.hidden
    viewers = [viewer] if occluded and viewer is not None and r.valid[lead, viewer, step] else []
    for row in viewers:
        draw_shadows(canvas, p.view, r, lead, row, step)
    if "actions" not in p.hidden:
        draw_firings(canvas, p.view, r, lead, step, theme, p.text_scale)
    art.draw_moment(canvas, p, moment, covered)
    for row in viewers:
        mark_hidden(canvas, p.view, r, lead, row, step, theme, p.text_scale)
