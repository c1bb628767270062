"""The controls for every randomization range of a type, region or agent."""

import re
from collections.abc import Callable

import dearpygui.dearpygui as dpg

from shred_sim.errors import InputError
from shred_sim.scenario.expressions import Expression
from shred_sim.scenario.model import Agent, Controller
from shred_sim.scenario.parameters import PARAMETERS, Parameter, Range, resolve
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session
from shred_studio.window.icons import with_icon
from shred_studio.window.widgets import Widgets, range_between

_GROUPS = {
    "speed": "Speed",
    "style": "Style",
    "dynamics": "Dynamics",
    "size": "Size",
    "goals": "Goals",
    "rewards": "Reward weights",
    "scripted": "Scripted agents",
}
_LABEL_PX, _FIELDS_PX = 128, 159
Owner = edits.AnyMember | AgentType


def build_ranges(session: Session, ui: Widgets, owner: Owner, open_groups: set[str]) -> None:
    kind = owner if isinstance(owner, AgentType) else owner.type
    by_type, defaults = session.editing.scenario.ranges.get(kind, {}), session.options.settings.resolved(kind)
    own = by_type if isinstance(owner, AgentType) else owner.ranges
    styled = {} if isinstance(owner, AgentType) else owner.implied_ranges
    values = resolve(kind, defaults | _start_speed(owner), by_type, _logged_size(session, owner), styled, own)
    trained = session.options.settings.trained(kind)
    for group, title in _GROUPS.items():
        scripted = isinstance(owner, AgentType) or owner.controller in (Controller.IDM, Controller.CONSTANT_VELOCITY)
        unused = (kind == AgentType.OTHER and group != "size") or (group == "scripted" and not scripted)
        if unused and not any(PARAMETERS[name].group == group for name in own):
            continue
        opened = group in open_groups
        changed = sum(PARAMETERS[name].group == group for name in own)
        title += f"  ({changed} set)" * bool(changed)
        fold = ui.button(
            _folded(title, opened), _toggler(open_groups, group, title, ui), name=f"group {group}", width=-1
        )
        dpg.bind_item_theme(fold, ui.style.fold)
        with dpg.group(show=opened) as ui.named[f"rows {group}"]:
            ui.captions(("min", "max"), _FIELDS_PX, _LABEL_PX)
            for parameter in (p for p in PARAMETERS.values() if p.group == group):
                applies = kind in parameter.types and (kind == AgentType.VEHICLE or "truck" not in parameter.name)
                if applies or parameter.name in own:
                    _build_row(
                        session,
                        ui,
                        owner,
                        parameter,
                        values[parameter.name],
                        (defaults[parameter.name], trained[parameter.name]),
                        parameter.name in own,
                    )


def _folded(title: str, opened: bool) -> str:
    return with_icon("chevron-down" if opened else "chevron-right", title)


def _toggler(open_groups: set[str], group: str, title: str, ui: Widgets) -> Callable[[], None]:
    def toggle() -> None:
        open_groups.symmetric_difference_update({group})
        dpg.configure_item(ui.named[f"rows {group}"], show=group in open_groups)
        dpg.set_item_label(ui.named[f"group {group}"], _folded(title, group in open_groups))

    return toggle


def _start_speed(owner: Owner) -> dict[str, Range]:
    """A placed agent draws none, unless the range is authored."""
    if not isinstance(owner, Agent) or owner.track is not None:
        return {}
    return {"start_speed_mps": Range(owner.speed_mps or 0.0, owner.speed_mps or 0.0)}


def _logged_size(session: Session, owner: Owner) -> dict[str, Range]:
    log = session.editing.document.scene.log
    if not (isinstance(owner, Agent) and log and owner.track in log.source_id):
        return {}
    length, width, _ = log.size[log.source_id.index(owner.track), log.current_step].round(2).tolist()
    return {"length_m": Range(length, length), "width_m": Range(width, width)}


def _build_row(
    session: Session,
    ui: Widgets,
    owner: Owner,
    p: Parameter,
    values: Range,
    policys: tuple[Range, Range],
    changed: bool,
) -> None:
    """`policys` are its default range, and the widest that it was trained on."""
    default, trained = policys

    def store(new: Range | None) -> None:
        current = owner if isinstance(owner, AgentType) else session.selection.member() or owner
        session.editing.commit(
            f"Change {p.name}", edits.set_range(session.editing.document.scenario, current, p.name, new), p.name
        )

    def change(low: float, high: float) -> None:
        try:
            if values.low == values.high == high and low > high:  # a fixed value stays one
                dpg.set_value(ui.named[f"{p.name} 1"], high := low)
            varies = isinstance(low, Expression) or isinstance(high, Expression)
            store(p.check(range_between(low, high, values) if varies else Range(low, high)))
            dpg.hide_item(problem)
        except InputError as error:
            dpg.configure_item(problem, default_value=f"Not applied: {error}", show=True)

    unit = f" {p.unit}" if p.unit else ""
    tip = (
        f"{p.help}\nDefault: {default.low:g} to {default.high:g}{unit}. In YAML: {p.name}.\nDrag, or "
        "double-click to type."
    )
    label = ui.shortened(range_label(p.name), ui.px(_LABEL_PX - 4))
    with ui.row(label, tip, "bright" if changed else "text", _LABEL_PX):
        step = max(trained.high, -trained.low, 0.01 if p.group == "rewards" else 1.0) / 200
        ui.fields(p.name, (values.low, values.high), change, f"%.3g{unit}", step, _FIELDS_PX)
        if changed:
            ui.icon_button("restore", lambda: store(None), "Back to the default", f"{p.name} reset", 20)
    problem = ui.name(f"{p.name} problem", ui.note(tone="error"))
    dpg.hide_item(problem)
    idle = [remark for remark in session.results.remarks(_remark_owner(owner)) if remark.key == p.name]
    if changed and idle:
        ui.name(f"{p.name} warning", ui.note(idle[0].text, "warning"))
    elif changed and not values.within(_practised(p, trained)) and p.group != "scripted":
        ui.name(
            f"{p.name} warning",
            ui.note(f"Outside what the policy was trained on ({trained.low:g} to {trained.high:g}).", "warning"),
        )


def range_label(name: str) -> str:
    return re.sub(r"_(weight|mps2|mps|m|s|(?<=red_)chance)$", "", name).replace("_", " ").capitalize()


def _remark_owner(owner: Owner) -> str | AgentType:
    return owner if isinstance(owner, AgentType) else owner.name


def _practised(p: Parameter, trained: Range) -> Range:
    """A vehicle's limit is a cap on top of its lane's, so every lower one has been practised too. A chance says
    only how often something comes about.
    """
    if p.name.endswith("_chance") and trained.high > 0:
        return Range(*p.bounds)
    return Range(3.0, trained.high) if p.name == "speed_limit_mps" and trained.low > 20 else trained
