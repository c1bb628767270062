"""Paints the timeline's ruler, tracks and plots as one picture, which changes only when they do."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from shred_learn.evaluation.incidents import KINDS, Incident
from shred_sim.scene.geometry import runs_of
from shred_sim.scene.model import DT_S
from shred_studio.editor.figures import Figure
from shred_studio.editor.timeline import Tracks
from shred_studio.editor.traces import Trace
from shred_studio.editor.wording import agent_name, counted, fitted, kmh_text
from shred_studio.render.canvas import PixelCanvas, text_width
from shred_studio.render.incident_marks import draw_incident_mark
from shred_studio.render.pieces import disc
from shred_studio.render.theme import LIGHT_COLOURS, Colour, Theme

RULER, LIGHTS, ACTIONS, INCIDENTS, KEY = "Time", "Lights", "Actions", "Incidents", "Key"
RULER_PX, TRACK_PX, KEY_PX, LEAST_PLOT_PX = 22, 17, 22, 22
_LEFT_PX, _RIGHT_PX, _END_PX, _NARROW_PX = 78, 136, 14, 520
_TEXT_PX, _SMALL_PX, _LINE_PX, _TICK_EVERY_PX, _HATCH_PX = 12.5, 10.5, 14, 48, 5
_LEAST_TRACK_PX = 14
_MOST_CURVES = 64
_MARK_RADIUS_PX = 10.5  # of the largest, with a margin


@dataclass(frozen=True)
class Layout:
    """In pixels."""

    width: int
    height: int
    left: int  # the time axis's ends
    right: int
    span: tuple[int, int]  # their steps
    rows: dict[str, tuple[int, int]]  # by label, the top and the bottom

    def x_of(self, step: float | np.ndarray) -> np.ndarray:
        first, last = self.span
        return np.asarray(self.left + (np.asarray(step) - first) * (self.right - self.left) / max(last - first, 1))

    def step_at(self, x: float) -> float:
        return float(np.interp(x, (self.left, self.right), self.span))

    def row_at(self, y: float) -> str:
        return next((label for label, (top, bottom) in self.rows.items() if top <= y < bottom), "")


def lay_out(tracks: Tracks, width: int, height: int, scale: float) -> Layout:
    """The plots take the height that the tracks leave, if that is enough. The incidents are the last to go."""
    labels = [LIGHTS] * bool(tracks.lights) + [ACTIONS] * bool(tracks.firings) + [INCIDENTS]
    room = height / scale - RULER_PX
    labels = labels[-max(int(room // _LEAST_TRACK_PX), 1) :]
    heights = {RULER: RULER_PX} | dict.fromkeys(labels, min(TRACK_PX, room / len(labels)))
    room -= len(labels) * TRACK_PX + KEY_PX
    if room >= 3 * LEAST_PLOT_PX:
        heights |= {KEY: KEY_PX} | {trace.label: room / len(tracks.traces) for trace in tracks.traces}
    edges = np.round(scale * np.cumsum([0, *heights.values()])).astype(int).tolist()
    right = width - round(scale * (_RIGHT_PX if width > _NARROW_PX * scale else _END_PX))
    rows = {label: (edges[k], edges[k + 1]) for k, label in enumerate(heights)}
    return Layout(width, height, round(scale * _LEFT_PX), right, tracks.question.span, rows)


class TimelineArt:
    def __init__(
        self, tracks: Tracks, layout: Layout, theme: Theme, tones: Mapping[str, tuple[int, ...]], scale: float
    ) -> None:
        self._tracks, self._q, self._at, self._theme, self._scale = tracks, tracks.question, layout, theme, scale
        self._tones = {name: (r, g, b) for name, (r, g, b, *_) in tones.items()}
        self._earlier = theme.pinned if self._q.is_pinned else self._tones["faint"]
        self._canvas = PixelCanvas(Image.new("RGB", (layout.width, layout.height), self._tones["panel"]))

    def image(self) -> Image.Image:
        self._draw_ground()
        painters = {LIGHTS: self._draw_lights, ACTIONS: self._draw_actions, INCIDENTS: self._draw_incidents}
        for label, (top, bottom) in self._at.rows.items():
            if label in painters:
                painters[label](top, bottom)
            if label not in (RULER, KEY):
                self._text(0, (top + bottom) / 2, label)
        if KEY in self._at.rows:
            self._draw_key(sum(self._at.rows[KEY]) / 2)
            before = {trace.label: trace for trace in self._tracks.compared_traces}
            for k, trace in enumerate(self._tracks.traces):
                self._draw_plot(trace, before.get(trace.label), None if k else self._tracks.logged_mps)
        return self._canvas.finish()

    def _text(self, x: float, y: float, text: str, tone: str = "faint", size: float = _TEXT_PX, at: float = 0) -> float:
        """`at` is the share of it that lies left of x. Gives where it ends."""
        width = text_width(text, size * self._scale)
        self._canvas.text(round(x - at * width), round(y), text, self._tones[tone], size * self._scale)
        return x + (1 - at) * width

    def _box(self, left: float, top: float, right: float, bottom: float, colour: Colour, opacity: float = 1.0) -> None:
        corners = np.round([(left, top), (right, top), (right, bottom), (left, bottom)])
        self._canvas.shapes([[corners]], colour, opacity)

    def _draw_ground(self) -> None:
        """The ruler, and behind each row its grid. Where only the log has anything, it is shaded."""
        at, (first, last), px = self._at, self._at.span, self._scale
        played = self._q.rollouts.steps if self._q.rollouts else last
        count = max(1, round((at.right - at.left) / (_TICK_EVERY_PX * px)))
        ticks_s = np.round(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(first * DT_S, max(last, 1) * DT_S), 6)
        apart_s = ticks_s[1] - ticks_s[0]
        fine = np.arange(ticks_s[0], ticks_s[-1], max(apart_s / (4 if apart_s in (2, 20, 200) else 5), DT_S)) / DT_S
        ticks = [step for step in ticks_s / DT_S if first - 0.01 <= step <= last + 0.01]
        for label, (top, bottom) in at.rows.items():
            if label not in (RULER, KEY):
                inset = round(px) * (label not in (LIGHTS, ACTIONS, INCIDENTS))
                top, bottom = top + inset, bottom - inset
                self._box(at.left, top + 1, at.right, bottom - 1, self._tones["window"], 0.7)
                for a, b in ((first, 0), (min(played, last), last)):
                    self._box(float(at.x_of(a)), top + 1, float(at.x_of(b)), bottom - 1, self._tones["hover"], 0.45)
                for x in at.x_of(np.array(ticks)).round():
                    self._box(x, top + 1, x + 1, bottom - 1, self._tones["line"], 0.8)
        foot = at.rows[RULER][1]
        for x in at.x_of(fine[(first <= fine) & (fine <= last)]).round():
            self._box(x, foot - 3 * px, x + 1, foot, self._tones["disabled"])
        for step, x in zip(ticks, at.x_of(np.array(ticks)).round(), strict=True):
            self._box(x, foot - 6 * px, x + 1, foot, self._tones["faint"])
            self._text(x, foot - 14 * px, f"{step * DT_S + 0:g} s".replace("-", "−"), size=11.5, at=0.5)
        for a, b, name in ((first, 0, "history"), (played, last, "log only")):
            if at.x_of(b) - at.x_of(a) > text_width(name, _SMALL_PX * px) + 4 * px:
                self._text(float(at.x_of((a + b) / 2)), sum(at.rows[INCIDENTS]) / 2, name, size=_SMALL_PX, at=0.5)

    def _draw_lights(self, top: int, bottom: int) -> None:
        """A guess is hatched."""
        rows, pitch = self._tracks.lights, _HATCH_PX * self._scale
        for row, (upper, lower) in zip(rows, light_bands(len(rows), top, bottom), strict=True):
            for phase in row.phases:
                left, right = np.clip(self._at.x_of(np.array([phase.first, phase.end])), self._at.left, self._at.right)
                colour = LIGHT_COLOURS[phase.light]
                self._box(left, upper, right, lower, colour, 0.2 if phase.guessed else 0.75)
                for x in np.arange(round(left), right, round(pitch)) if phase.guessed else ():
                    self._box(x, upper, min(x + pitch / 2, right), lower, colour, 0.65)
        if any(phase.guessed for row in rows for phase in row.phases):
            self._remark((top + bottom) / 2, "striped: guessed")

    def _draw_actions(self, top: int, bottom: int) -> None:
        """A pin where each fired in the rollout that is drawn solid, and a tick where it did in any other."""
        middle, radius, free = (top + bottom) / 2, (bottom - top) / 2 - 1, -np.inf
        for firing in self._tracks.firings:
            for x in self._at.x_of(firing.steps).round():
                self._box(x - 1, top + 4, x + 1, bottom - 4, self._theme.of(firing.type), 0.5)
        for firing in sorted((f for f in self._tracks.firings if f.step is not None), key=lambda f: f.step or 0):
            x = float(self._at.x_of(firing.step or 0))
            if x >= free - 2 * radius:  # a second one stands beside the first, and a third is left to the tooltip
                x = max(x, free)
                ring = disc(np.array([x, middle]), radius)
                self._canvas.polygons([ring], self._tones["panel"], 1.0, self._theme.of(firing.type))
                self._text(x, middle, str(firing.number), "text", _SMALL_PX, 0.5)
                free = x + 2 * radius

    def _draw_incidents(self, top: int, bottom: int) -> None:
        """With the map's marks, the gravest on top. A near miss is a tick, the stronger the more there are."""
        counts = Counter((incident.kind, incident.step) for incident in reversed(self._tracks.incidents))
        middle, half = (top + bottom) / 2, (bottom - top) / 2
        for (kind, step), count in counts.items():
            x = round(float(self._at.x_of(step)))
            if kind == "near miss":
                self._box(x - 1, middle - half / 2, x + 1, middle + half / 2, self._tones["faint"], 1 - 0.65**count)
            else:
                draw_incident_mark(self._canvas, kind, np.array([x, middle]), self._theme, half / _MARK_RADIUS_PX)
        if self._q.incidents is not None:
            now, before = (_collisions(found) for found in (self._q.incidents, self._q.compared_incidents))
            before = before if self._q.alone is None else None
            total = sum(incident.kind == KINDS[0] for incident in self._tracks.incidents)
            self._remark(middle, counted(total, "collision"), now, before)

    def _draw_key(self, y: float) -> None:
        q, px, x = self._q, self._scale, float(self._at.width)
        if q.rollouts is None or q.row is None or not self._tracks.traces:
            hint = "Click an agent to plot its speed, gap and time to collision." * (q.rollouts is not None)
            self._text(self._at.left, y, fitted(hint, self._at.width - self._at.left, self._width_of))
            return
        own, several = self._theme.of(q.rollouts.type[q.row]), len(q.rollouts.valid) > 1
        keys = [(f"rollout {q.lead + 1}", own, 2.0, 1.0), ("others", own, 1.0, 0.5)] * several
        keys += [("log", self._theme.ink, 1.3, 1.0)] * (self._tracks.logged_mps is not None)
        before = "pinned" if q.is_pinned else "previous", self._earlier, 5.0, 0.5
        for label, colour, weight, opacity in reversed(keys + [before] * bool(self._tracks.compared_traces)):
            if (start := x - text_width(label, 11.5 * px) - 18 * px) > 90 * px:
                self._text(x, y, label, size=11.5, at=1)
                self._canvas.lines([np.array([(start, y), (start + 14 * px, y)])], colour, weight * px, opacity)
                x = start - 10 * px
        name = agent_name(q.rollouts, q.row)
        self._text(0, y, fitted(name + ", the ego" * (q.is_ego and name != "ego"), x, self._width_of), "text")

    def _width_of(self, text: str) -> float:
        return text_width(text, _TEXT_PX * self._scale)

    def _draw_plot(self, trace: Trace, before: Trace | None, logged: np.ndarray | None) -> None:
        q, px, (top, bottom) = self._q, self._scale, self._at.rows[trace.label]
        assert q.rollouts is not None and q.row is not None
        highest = max(trace.top, before.top if before else 0, 0 if logged is None else np.nanmax(logged))
        highest, own = float(np.ceil(highest)), self._theme.of(q.rollouts.type[q.row])

        def curves(values: np.ndarray, first: int = 0) -> list[np.ndarray]:
            """What lies above the scale is left out."""
            values = values[:, : self._at.span[1] - first + 1]
            y = np.interp(values, (0, highest), (bottom - 3 * px, top + 4 * px))
            points = np.stack(np.broadcast_arrays(self._at.x_of(first + np.arange(values.shape[1])), y), axis=-1)
            runs = [own[run] for own, shown in zip(points, values <= highest, strict=True) for run in runs_of(shown)]
            return [run if len(run) > 1 else run + np.array([(-px, 0), (px, 0)]) for run in runs]

        if before:
            self._canvas.lines(curves(before.values[:_MOST_CURVES]), self._earlier, 2 * px, 0.13)
        others = trace.values[:_MOST_CURVES]
        opacity = float(np.clip(1.8 / np.sqrt(len(others)), 0.2, 0.6)) * (1 if q.alone is None else 0.5)
        self._canvas.lines(curves(others), own, px, opacity)
        if logged is not None:
            self._canvas.lines(curves(logged[None], self._at.span[0]), self._theme.ink, 1.3 * px)
        lead = curves(trace.values[q.lead, None])
        self._canvas.lines(lead, self._tones["panel"], 3.6 * px, 0.6)
        self._canvas.lines(lead, own, 2 * px)
        for value, y in ((highest, top + 7 * px), (0, bottom - 7 * px)):
            self._text(self._at.left - 4 * px, y, f"{value:g}", size=_SMALL_PX - 1, at=1)
        text = f"{trace.summary} {trace.figure}" if trace.figure else "none"
        middle, has_kmh = (top + bottom) / 2, trace.unit == "m/s" and bottom - top >= 2 * _LINE_PX * px
        self._remark(middle - has_kmh * _LINE_PX * px / 2, text, trace.figure, before.figure if before else None)
        if has_kmh and trace.figure:
            self._remark(middle + _LINE_PX * px / 2, kmh_text(trace.figure.value))

    def _remark(self, y: float, text: str, now: Figure | None = None, before: Figure | None = None) -> None:
        """At the right of a row, with the change beside it."""
        if self._at.width - self._at.right > _END_PX * self._scale + 1:
            self._text(self._at.right + 10 * self._scale, y, text, "text" if now else "faint", 12)
            if now:
                self._text(self._at.width, y, now.change_text(before), now.change_tone(before), 12, 1)


def light_bands(count: int, top: int, bottom: int) -> list[tuple[float, float]]:
    """The top and bottom of each row of lights. The first is twice as thick."""
    edges = np.interp([0, *range(2, count + 2)], (0, count + 1), (top + 2, bottom - 1)).round().tolist()
    return [(edges[k], edges[k + 1] - 1) for k in range(count)]


def _collisions(incidents: tuple[Incident, ...] | None) -> Figure | None:
    return None if incidents is None else Figure(sum(i.kind == KINDS[0] for i in incidents), decimals=0, better=-1)
