"""The Edit tab's rows for presets, the ego, and how long and how often the scenario is played."""

from dataclasses import replace
from typing import Any

from shred_sim.scenario.model import Agent
from shred_sim.scenario.presets import Preset
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.session import Session
from shred_studio.window.left_panel import PRESETS
from shred_studio.window.widgets import Widgets

_EGO_TIP = "The one whose figures come first, and whom a planner drives."


def build_playing(session: Session, ui: Widgets) -> None:
    scenario = session.editing.document.scenario

    def store(label: str, **fields: Any) -> None:
        session.editing.commit(label, replace(session.editing.document.scenario, **fields), label)

    egos: dict[str, str | None] = {"Nobody in particular": None} | {name: name for name in scenario.possible_egos}
    ui.choice("Ego", egos, scenario.ego, lambda name: store("Change ego", ego=name), _EGO_TIP)
    ui.numbers(
        "Plays for",
        (scenario.seconds_or_default,),
        lambda seconds: store("Change length", seconds=round(seconds, 1)),
        "The length of a rollout, saved with the scenario.",
        "%.4g s",
        constant=True,
    )
    ui.numbers(
        "Plays",
        (scenario.rollouts_or_default,),
        lambda count: store("Change rollouts", rollouts=round(count)),
        "The number of rollouts, saved with the scenario.",
        "%.0f rollouts",
        constant=True,
    )


def build_preset(session: Session, ui: Widgets, member: AnyMember) -> None:
    def choose(preset: Preset | None) -> None:
        session.selection.change("Change preset", preset=preset, type=preset.type if preset else member.type)

    logged = isinstance(member, Agent) and member.track is not None  # which keeps its type
    presets = {
        name: preset for name, preset in PRESETS.items() if not (logged and preset and preset.type != member.type)
    }
    ui.choice("Preset", presets, member.preset, choose, "A kind of road user: its type, size and pace.")


def build_ego_switch(session: Session, ui: Widgets, member: AnyMember) -> None:
    if member.can_be_ego:
        ui.check(
            "Is the ego", session.editing.document.scenario.ego == member.name, session.selection.set_ego, _EGO_TIP
        )
