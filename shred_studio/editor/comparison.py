"""What the map is divided into: the fan-out, and beside it a pinned one or earlier checkpoints."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import lru_cache

from shred_learn.evaluation.changes import changed_agents
from shred_sim.rollouts import Rollouts
from shred_sim.scenario.model import Agent, Scenario
from shred_studio.editor.checkpoints import Checkpoint, Checkpoints
from shred_studio.editor.editing import Editing
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.results import Results
from shred_studio.editor.wording import checkpoint_text, counted
from shred_studio.render.picture import TRAILS, Picture, showing

# What a change of each of a scenario's keys is called. Members are named one by one, and the rest are "settings".
_CHANGES = {"map_edits": "the map", "signals": "the lights", "signal_time_s": "the lights", "log_time_s": "the start"}
_UNNAMED = {"agents", "regions", "flows", "name", "checks", "seconds", "rollouts", "file"}
_ROOM_FOR_KEY_PX, _ROOM_FOR_FOOTER_PX = 420, 300


class Layout(StrEnum):
    BESIDE = "Side by side"
    FLIP = "Flip"
    OVERLAY = "Overlay"


@dataclass(frozen=True)
class Pane:
    picture: Picture
    title: str = ""
    note: str = ""
    earlier: int | None = None  # its place among the earlier fan-outs; None for the one that is edited


class Comparison:
    def __init__(self, editing: Editing, results: Results, checkpoints: Checkpoints) -> None:
        self._editing, self._results, self._checkpoints = editing, results, checkpoints
        self.layout = Layout.BESIDE
        self.picks_changes = True
        self.newest_title = ""  # of the current policy, beside checkpoints
        self._flipped_at: tuple[Scenario, Rollouts | None] | None = None  # any edit or new pin flips it back

    @property
    def active(self) -> bool:
        """Whether a pinned fan-out is being compared."""
        return self._results.pinned is not None and self._results.replay is None and not self._checkpoints.shown

    @property
    def shows_before(self) -> bool:
        at = self._flipped_at
        return at is not None and at[0] is self._editing.scenario and at[1] is self._results.pinned

    @property
    def changed(self) -> frozenset[str] | None:
        """The source ids of the agents whose futures differ, if there are two whole fan-outs."""
        before, after = self._results.pinned, self._results.fan
        return _changed(before, after) if self.active and after and after.steps else None

    @property
    def picked(self) -> frozenset[str] | None:
        return self.changed or None if self.picks_changes else None

    def flip(self) -> None:
        """From another layout, it starts with the earlier fan-out."""
        back = self.shows_before and self.layout == Layout.FLIP
        self._flipped_at = None if back else (self._editing.scenario, self._results.pinned)
        self.layout = Layout.FLIP

    def next_layout(self) -> None:
        layouts = list(Layout)
        self.layout = layouts[(layouts.index(self.layout) + 1) % len(layouts)]

    def panes(self, now: Picture) -> list[Pane]:
        """In reading order."""
        if self._checkpoints.shown and self._results.replay is None:
            earlier = [self._checkpoint_pane(now, k, shown) for k, shown in enumerate(self._checkpoints.shown)]
            return _sharing([*earlier, Pane(replace(now, pinned=None), self.newest_title, "the newest")])
        if not self.active or now.pinned is None:
            is_cramped = now.view.width < _ROOM_FOR_KEY_PX * now.text_scale and now.trails == TRAILS[0]
            return [Pane(replace(now, hidden=now.hidden | {"key"}) if is_cramped and not now.overlays else now)]
        if self.layout == Layout.OVERLAY:
            return [Pane(now, "After, over before", self._after_note(now.pinned))]
        before = Pane(showing(now, now.pinned), "Before", self._before_note(now.pinned), 0)
        after = Pane(replace(now, pinned=None), "After", self._after_note(now.pinned))
        if self.layout == Layout.FLIP:
            return [_on_one_scale([before, after])[0 if self.shows_before else 1]]
        return _sharing([before, after])

    def _checkpoint_pane(self, now: Picture, place: int, checkpoint: Checkpoint) -> Pane:
        title = checkpoint_text(checkpoint.steps)
        note = "" if self._checkpoints.is_current(checkpoint) else "waiting for its rollouts…"
        return Pane(showing(now, checkpoint.rollouts), title, note, place)

    def _before_note(self, pinned: Rollouts) -> str:
        fan = self._results.fan
        return "pinned" if fan is None or fan.policy == pinned.policy else pinned.policy

    def _after_note(self, pinned: Rollouts) -> str:
        fan, changed = self._results.fan, self.changed
        if fan is None or changed is None:
            return ""
        causes = [fan.policy] * (fan.policy != pinned.policy)
        if pinned.scenario and fan.scenario and (edited := _edited(pinned, fan)):
            causes.append(edited)
        if not causes and not changed:
            return "edit here, or change the policy"
        return " · ".join([f"{counted(len(changed), 'agent')} changed", *causes])


def differences(before: Scenario, after: Scenario) -> list[str]:
    """Such as "added van" and "edited the lights"."""
    old, new = ({member.name: member for member in scenario.members} for scenario in (before, after))
    members = [f"{_verb(old.get(name), new.get(name))} {name}" for name in new | old if old.get(name) != new.get(name)]
    keys = [key.name for key in fields(Scenario) if key.name not in _UNNAMED]
    others = [_CHANGES.get(key, "settings") for key in keys if getattr(before, key) != getattr(after, key)]
    return [*members, *(f"edited {what}" for what in dict.fromkeys(others))]


def _verb(old: AnyMember | None, new: AnyMember | None) -> str:
    """A logged agent is there whether or not the scenario names it."""
    if isinstance(new, Agent) and new.removed:
        return "removed"
    if (old and new) or any(isinstance(member, Agent) and member.track is not None for member in (old, new)):
        return "edited"
    return "added" if new else "removed"


@lru_cache(maxsize=1)
def _changed(before: Rollouts, after: Rollouts) -> frozenset[str]:
    return frozenset(changed_agents(before, after))


@lru_cache(maxsize=1)
def _edited(before: Rollouts, after: Rollouts) -> str:
    assert before.scenario and after.scenario
    return ", ".join(differences(before.scenario, after.scenario))


def _on_one_scale(panes: list[Pane]) -> list[Pane]:
    """Of colours, where the trails have one."""
    if panes[0].picture.trails == TRAILS[0]:
        return panes
    played = tuple(pane.picture.rollouts for pane in panes if pane.picture.rollouts)
    return [replace(pane, picture=replace(pane.picture, shared_with=played)) for pane in panes]


def _sharing(panes: list[Pane]) -> list[Pane]:
    """Captions are short. The first pane has the key, given room or a scale of colours. Small ones share a footer."""
    first = panes[0].picture
    width, height = first.view.width / first.text_scale, first.view.height / first.text_scale

    has_key = min(width, height) >= _ROOM_FOR_KEY_PX or first.trails != TRAILS[0]

    def trimmed(pane: Pane) -> Pane:
        p, r = pane.picture, pane.picture.rollouts
        keyed = pane.earlier == 0 and has_key
        bare = pane.earlier is not None and min(width, height) < _ROOM_FOR_FOOTER_PX
        title = f"{counted(len(r.valid), 'rollout')} · seed {r.seed}" if r and r.steps and not p.log_alone else ""
        hidden = p.hidden if keyed else p.hidden | {"legend" if bare else "key"}
        return replace(pane, picture=replace(p, title=title, hidden=hidden))

    return [trimmed(pane) for pane in _on_one_scale(panes)]
