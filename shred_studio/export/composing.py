"""Turns fan-outs and options into a page: a still, a strip of moments, a comparison or a lettered figure."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from string import ascii_lowercase

import numpy as np

from shred_learn.evaluation.changes import changed_agents
from shred_learn.evaluation.incidents import find_incidents
from shred_learn.evaluation.manoeuvres import manoeuvres
from shred_learn.evaluation.safety.subjects import chosen_agents
from shred_sim.errors import InputError, unknown
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Scenario
from shred_sim.scene.model import DT_S
from shred_studio.export.picture_options import (
    CHANGES,
    COLLISION,
    END,
    SIDE_BY_SIDE,
    WHOLE_MAP,
    PictureOptions,
    check_size,
)
from shred_studio.render.overlays import OVERLAYS
from shred_studio.render.page import GAP_PX, Page, Panel, clock_text
from shred_studio.render.picture import Painter, Picture, action_view, showing
from shred_studio.render.view import View

_FOLLOWING_HEIGHT_M = 70.0
_SEPARATOR = " · "
_ANY_VIEW = View(0.0, 0.0, 1.0, 1, 1)  # the page gives each panel its own


@dataclass(frozen=True)
class Subject:
    """A fan-out, or a bare scenario, and how it is to be shown. The picture's pinned fan-out is the earlier one."""

    painter: Painter
    picture: Picture
    options: PictureOptions

    @staticmethod
    def of(
        painter: Painter,
        scenario: Scenario | None,
        rollouts: Rollouts | None,
        options: PictureOptions,
        before: Rollouts | None = None,
    ) -> "Subject":
        return Subject(painter, Picture(_ANY_VIEW, scenario, rollouts, before), options)

    @property
    def steps(self) -> int:
        return self.picture.rollouts.steps if self.picture.rollouts else 0

    def styled(self) -> Picture:
        """The picture with all that the options say, but for its view."""
        o, r = self.options, self.picture.rollouts
        if o.pick is not None and o.pick >= (count := len(r.valid) if r else 0):
            raise InputError(f"pick must be under the number of rollouts, {count}")
        agent, before = self._agent(o.select), self.picture.pinned
        changed = changed_agents(before, r) if before and r and r.steps and CHANGES not in o.hide else None
        return replace(
            self.picture,
            theme=o.theme,
            hidden=(Picture.hidden | o.hide) - o.show,
            overlays=o.show & set(OVERLAYS),
            trails=o.trails,
            labels=o.labels,
            agent=agent,
            manoeuvre=self._manoeuvre(agent),
            follow=self._agent(o.follow),
            rollout=o.pick,
            picked=changed or None,
            outdated=None,
        )

    def step_at(self, moment: float | str) -> float:
        """Before the rollouts and after them, a log may still have it."""
        if isinstance(moment, str):
            return self._first_collision() if moment == COLLISION else self.steps
        step, log = round(moment / DT_S, 6), self.painter.scene.log
        r = self.picture.rollouts
        has_log = log is not None and (r is None or r.start == "log")
        first, last = (-log.current_step, log.steps - 1 - log.current_step) if log and has_log else (0, 0)
        last = max(last, self.steps)
        if not first <= step <= last:
            raise InputError(f"there is no moment at {moment:g} s: it runs from {first * DT_S:g} to {last * DT_S:g} s")
        return step

    def clip_steps(self) -> tuple[float, float]:
        first, last = map(self.step_at, self.options.clip)
        if not 0 <= first < last <= self.steps:
            raise InputError(f"a clip must run forwards, between 0 and the {END} at {self.steps * DT_S:g} s")
        return first, last

    def _agent(self, name: str | None) -> int | None:
        """Of a region or flow, the first."""
        r, scenario = self.picture.rollouts, self.picture.scenario
        if name is None:
            return None
        if r is None or scenario is None or not (chosen := chosen_agents(r, scenario, name)).any():
            raise InputError(f"'{name}' is in none of the rollouts")
        return int(chosen.argmax())

    def _first_collision(self) -> int:
        r = self.picture.rollouts
        crashes = [each for each in find_incidents(r, near_misses=False) if each.kind == "collision"] if r else []
        if steps := [each.step for each in crashes if each.rollout == (self.options.pick or 0)]:
            return min(steps)
        others = sorted({each.rollout for each in crashes})
        advice = f"; pick one that has: {', '.join(map(str, others[:10]))}" if others else ", nor has any other"
        raise InputError(f"rollout {self.options.pick or 0} has no collision{advice}")

    def _manoeuvre(self, agent: int | None) -> str | None:
        asked, r = self.options.manoeuvre, self.picture.rollouts
        if asked is None:
            return None
        if r is None or agent is None:
            raise InputError("a manoeuvre is one agent's: select the agent too")
        names = {group.name.lower(): group.name for group in manoeuvres(r, agent, self.painter.scene).groups}
        if asked.lower() not in names:
            raise InputError(unknown("manoeuvre", asked, names))
        return names[asked.lower()]


def single_page(subject: Subject, moving: bool = False) -> Page:
    """For a video, `moving` leaves out the moments of a still, and makes the sides even, as H.264 needs."""
    o = subject.options
    panels = _panels(subject, moving, o.title or "")
    pairs_in_a_strip = len(panels) > len(o.at) > 1 and not moving
    columns = o.columns or (len(o.at) if pairs_in_a_strip else None)
    caption = _caption(subject, panels) if o.caption is None else o.caption
    return Page(panels, _even(o.size) if moving else o.size, caption, columns, o.text_scale)


def figure_size(options: PictureOptions, panels: int) -> tuple[int, int]:
    """Each panel has `options.size`, of which the titles and the band take their share."""
    columns = min(options.columns or panels, panels)
    width, height = columns * (options.size[0] + GAP_PX), -(-panels // columns) * (options.size[1] + GAP_PX)
    check_size(width - GAP_PX, height - GAP_PX)
    return width - GAP_PX, height - GAP_PX


def figure_page(subjects: Sequence[Subject], moving: bool = False) -> Page:
    """The caption says what all share. What a reader must know of only some stands beside their titles."""
    captions = [s.picture.rollouts.caption.split(_SEPARATOR) if s.picture.rollouts else [] for s in subjects]
    shared = [part for part in captions[0] if all(part in caption for caption in captions)]
    o, panels = subjects[0].options, []
    timed = not moving and len({each.options.at for each in subjects}) > 1
    for k, subject in enumerate(subjects):
        r, scenario = subject.picture.rollouts, subject.picture.scenario
        title = f"({_letter(k)}) {subject.options.title or (scenario.title if scenario else '')}"
        caveats = [] if r is None else [r.policy, "logged goals and signals", "guessed lights"]
        own = [part for part in captions[k] if (part in caveats or part.endswith(" scripted")) and part not in shared]
        try:
            own_panels = _panels(subject, moving, title, timed)
        except InputError as error:
            raise InputError(f"{title}: {error}") from None
        panels += [replace(panel, remark=_SEPARATOR.join(filter(None, [panel.remark, *own]))) for panel in own_panels]
    size, caption = figure_size(o, len(panels)), _SEPARATOR.join(shared) if o.caption is None else o.caption
    return Page(panels, _even(size) if moving else size, caption, o.columns or len(panels), o.text_scale)


def _panels(subject: Subject, moving: bool, title: str, timed: bool = False) -> list[Panel]:
    steps = [subject.clip_steps()[0]] if moving else [subject.step_at(moment) for moment in subject.options.at]
    sides, framing, panels = _sides(subject), _framing(subject), []
    for side, picture in sides.items():
        painter = copy(subject.painter) if len(sides) > 1 else subject.painter  # each keeps its own backdrop
        for step in steps:
            alone = not 0 <= step <= subject.steps
            names = [title, side, clock_text(step) * (timed or len(steps) > 1)]
            first, *others = [name for name in names if name] or [""]
            remark = _SEPARATOR.join(others + ["the log alone"] * alone)
            panels.append(Panel(painter, replace(picture, log_alone=alone), framing, step, first, remark))
    return panels


def _sides(subject: Subject) -> dict[str, Picture]:
    after = subject.styled()
    if after.pinned is None or after.rollouts is None or subject.options.compare != SIDE_BY_SIDE:
        return {"": after}
    return {"Before": showing(after, after.pinned), "After": replace(after, pinned=None)}


def _framing(subject: Subject) -> Callable[[int, int], View]:
    scene, wanted = subject.painter.scene, subject.options.view

    @cache
    def framing(width: int, height: int) -> View:
        if isinstance(wanted, str):
            view = action_view(scene, None if wanted == WHOLE_MAP else subject.picture.rollouts, width, height)
            closer = subject.options.follow is not None and wanted != WHOLE_MAP
            return replace(view, scale=max(view.scale, height / _FOLLOWING_HEIGHT_M)) if closer else view
        x, y, *others = wanted
        if len(others) == 1:
            return View.fitting(np.array([(x - others[0] / 2, y), (x + others[0] / 2, y)]), width, height, 1e-9)
        return View.fitting(np.reshape(wanted, (2, 2)), width, height, 0.0)

    return framing


def _caption(subject: Subject, panels: Sequence[Panel]) -> str:
    if all(panel.picture.log_alone for panel in panels):
        return "The log alone"
    picture, pick = subject.picture, subject.options.pick
    if picture.title or not picture.rollouts or not subject.steps:
        return picture.title
    parts = picture.rollouts.caption.split(_SEPARATOR)
    earlier = [part for part in picture.pinned.caption.split(_SEPARATOR) if part not in parts] if picture.pinned else []
    parts[0] = parts[0] if pick is None else f"rollout {pick + 1} of {len(picture.rollouts.valid)} (index {pick})"
    parts += [f"before: {', '.join(earlier)}"] * bool(earlier)
    faded = panels[-1].picture.picked is not None
    return _SEPARATOR.join(parts + ["those whose futures did not change are faded"] * faded)


def _letter(k: int) -> str:
    return ascii_lowercase[k] if k < len(ascii_lowercase) else str(k + 1)


def _even(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] // 2 * 2, size[1] // 2 * 2
