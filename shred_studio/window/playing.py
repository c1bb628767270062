"""The Edit tab's rows for the selection's title, presets, the ego, and how the scenario is played."""

from dataclasses import replace
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from shred_sim.scenario.model import Agent
from shred_sim.scenario.presets import Preset
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.session import Session
from shred_studio.editor.wording import count_form
from shred_studio.window.palette import PRESETS
from shred_studio.window.widgets import Widgets

_TITLE_PX = 211  # what three buttons leave of the panel
_EGO_TIP = "The one whose figures come first, and whom a planner drives."


def build_title(session: Session, ui: Widgets, title: str, removed: bool = False) -> None:
    """Of the selection, with what can be done to it as a whole."""
    selection = session.selection
    with ui.heading_row(title):
        ui.stretch.add(dpg.add_spacer(width=ui.px(_TITLE_PX) - ui.text_width(title, "bold")))
        ui.icon_button("copy", selection.duplicate, "Duplicate (Ctrl+D)", "Duplicate")
        icon, label = ("restore", "Restore") if removed else ("trash", "Delete")
        ui.icon_button(icon, selection.delete, f"{label} (Delete)", label)
        ui.icon_button("x", partial(selection.select, None), "Deselect, and show the scenario (Esc)", "Deselect")


def build_playing(session: Session, ui: Widgets) -> None:
    scenario = session.editing.document.scenario

    def store(label: str, **fields: Any) -> None:
        session.editing.commit(label, replace(session.editing.document.scenario, **fields), label)

    egos: dict[str, str | None] = {"Automatic": None} | {name: name for name in scenario.possible_egos}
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
        count_form(scenario.rollouts_or_default, "rollout"),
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
