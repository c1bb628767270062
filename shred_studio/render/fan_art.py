"""Everything that a picture shows of one fan-out, with what has to be worked out for that kept between pictures."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shred_learn.evaluation.incidents import Incident, find_incidents
from shred_learn.evaluation.manoeuvres import Manoeuvres, manoeuvres
from shred_sim.rollouts import Rollouts
from shred_sim.scene.geometry import direction
from shred_sim.scene.model import DT_S, Scene
from shred_sim.scene.units import MPS_PER_KMH
from shred_studio.render.agents import Moment, agent_key_rows
from shred_studio.render.canvas import Canvas
from shred_studio.render.cast import Cast
from shred_studio.render.density import SHARES, density_shades, draw_density
from shred_studio.render.incident_marks import Spots, draw_incidents, incident_key_rows, incident_spots
from shred_studio.render.legend import KeyRow
from shred_studio.render.tags import Tags
from shred_studio.render.theme import THEMES, Colour
from shred_studio.render.trails import Trails, shades, top_speed_mps, top_step, typical

if TYPE_CHECKING:
    from shred_studio.render.picture import Picture

_TAG_ROOM_PX = 16  # beside the key or the caption


class FanArt:
    def __init__(self, rollouts: Rollouts, scene: Scene) -> None:
        self.cast, self._scene = Cast(rollouts, scene.log), scene
        self._manoeuvres: dict[int, Manoeuvres] = {}
        self._time_labels: list[tuple[np.ndarray, str]] = []  # of the paths that were last drawn
        self._spots: tuple[object, Spots] = None, {}

    @cached_property
    def _incidents(self) -> list[Incident]:
        return find_incidents(self.cast.rollouts, near_misses=False)

    def _manoeuvres_of(self, row: int) -> Manoeuvres:
        if row not in self._manoeuvres:
            self._manoeuvres[row] = manoeuvres(self.cast.rollouts, row, self._scene)
        return self._manoeuvres[row]

    def _spots_in(self, p: "Picture") -> Spots:
        if p.hidden & {"incidents", "rollouts"}:
            return {}
        if self._spots[0] != (key := (p.hidden, p.agent, p.rollout)):
            self._spots = key, incident_spots(self.cast, self._incidents, p)
        return self._spots[1]

    def draw_paths(self, canvas: Canvas, p: "Picture") -> None:
        groups = self._manoeuvres_of(p.agent).groups if p.agent is not None and p.manoeuvre else ()
        trails = Trails(self.cast, p, next((group.rollouts for group in groups if group.name == p.manoeuvre), None))
        if p.trails == "density":
            draw_density(canvas, trails)
        else:
            trails.draw(canvas)
        self._time_labels = [] if "spread" in p.hidden or p.trails == "density" else trails.draw_spread(canvas)

    def draw_moment(self, canvas: Canvas, p: "Picture", step: float, covered: list[np.ndarray]) -> None:
        """No text goes into the rectangles that are `covered`."""
        theme, moment = THEMES[p.theme], Moment(self.cast, p, step)
        tags = Tags(canvas, p.view, theme, p.text_scale)
        for corners in covered:
            tags.keep_clear(corners.mean(axis=0), np.ptp(corners, axis=0) / 2)
        moment.draw(canvas)
        moment.keep_selection_clear(tags)
        draw_incidents(canvas, p, theme, self._spots_in(p), tags)
        if "rollouts" not in p.hidden:
            self._tag_manoeuvres(tags, p, covered)
            for at, text in self._time_labels:
                tags.add(at, text, may_move=False)
        if p.labels:
            moment.label(tags)

    def _tag_manoeuvres(self, tags: Tags, p: "Picture", covered: list[np.ndarray]) -> None:
        """At a typical end of each group, or where its paths leave the picture."""
        r = self.cast.rollouts
        if p.agent is None or p.rollout is not None or len(r.valid) == 1 or "manoeuvres" in p.hidden or not r.steps:
            return
        found = self._manoeuvres_of(p.agent)
        for group in found.groups:
            paths = p.view.to_pixels(r.position[group.rollouts, p.agent])
            seen = r.valid[group.rollouts, p.agent] & ((paths > 0) & (paths < (p.view.width, p.view.height))).all(-1)
            for corners in covered:
                reach = np.ptp(corners, axis=0) / 2 + _TAG_ROOM_PX * p.text_scale
                seen &= (np.abs(paths - corners.mean(axis=0)) > reach).any(axis=-1)
            last = r.steps - seen[:, ::-1].argmax(axis=1)
            ends = paths[np.arange(len(paths)), last][seen.any(axis=1)]
            headings = r.heading[group.rollouts, p.agent, last][seen.any(axis=1)]
            if len(ends):
                text, k = str(group) + ", as logged" * (group.name == found.logged), typical(ends)
                tags.point_at(ends[k], text, direction(np.pi / 2 - headings[k]), p.manoeuvre in (None, group.name))

    def key_rows(self, p: "Picture") -> list[KeyRow]:
        theme, r, rows = THEMES[p.theme], self.cast.rollouts, []
        if r.steps and "rollouts" not in p.hidden:
            if p.trails == "speed":
                top = top_speed_mps(self.cast, p)
                rows.append(_shades_row(f"0 to {top:g} m/s ({top / MPS_PER_KMH:.0f} km/h)", shades(p.theme)))
            elif p.trails == "time":
                rows.append(_shades_row(f"0 to {top_step(self.cast, p) * DT_S:g} s", shades(p.theme)))
            elif p.trails == "density":
                shares = f"In {SHARES[0]:.0%} to over {SHARES[-1]:.0%} of rollouts"
                rows.append(_shades_row(shares, density_shades(p.theme)))
        rows += [] if "ego" in p.hidden else agent_key_rows(self.cast, theme)
        return rows + incident_key_rows(theme, self._spots_in(p))


def _shades_row(label: str, colours: list[Colour]) -> KeyRow:
    def draw(canvas: Canvas, at: np.ndarray, scale: float) -> None:
        edges = np.linspace(-12, 12, len(colours) + 1)
        for left, colour in zip(edges, colours, strict=False):
            canvas.lines([at + scale * np.array([(left, 0), (edges[-1], 0)])], colour, 8 * scale)

    return label, draw
