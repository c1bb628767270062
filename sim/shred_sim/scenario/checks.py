"""What must hold for a scenario's ego in every rollout. docs/safety.md defines the figures."""

from dataclasses import dataclass, fields, replace
from typing import Any

from shred_sim.scenario import forms
from shred_sim.scenario.actions.records import record_form
from shred_sim.scenario.document import Value
from shred_sim.scenario.keys import Form, key, settle


def _not_negative(form: Form) -> Form:
    def read(value: Value) -> Any:
        if (number := form.read(value)) < 0:
            raise value.error("cannot be negative")
        return number

    return replace(form, read=read, schema=form.schema | {"minimum": 0})


def _only(wanted: bool, meaning: str) -> Form:
    """A flag that can be demanded one way alone. It may be given as 0 or 1, as the counts are."""

    def read(value: Value) -> bool:
        if (value.text() == "1" if value.text() in ("0", "1") else forms.SWITCH.read(value)) != wanted:
            raise value.error(f"write {str(wanted).lower()} if the ego must {meaning}, or else leave it out")
        return wanted

    return Form(read, bool, {"enum": [wanted, int(wanted)]})


_COUNT, _LIMIT = _not_negative(forms.WHOLE_NUMBER), _not_negative(forms.CONSTANT_NUMBER)


@dataclass(frozen=True, kw_only=True)
class Checks:
    """None is not checked. A figure that equals its limit passes."""

    collisions: int | None = key(_COUNT, None, "The most agents that it may collide with.")
    at_fault_collisions: int | None = key(_COUNT, None, "The most collisions that may be its fault.")
    max_impact_speed_mps: float | None = key(_LIMIT, None, "Relative to the other agent.")
    min_ttc_s: float | None = key(_LIMIT, None, "Time to collision, if everyone kept their velocity.")
    min_gap_m: float | None = key(_LIMIT, None, "Between its box and any other.")
    min_pet_s: float | None = key(_LIMIT, None, "Between its covering some ground and another's doing so.")
    max_braking_mps2: float | None = key(_LIMIT, None, "Over one step.")
    max_jerk_mps3: float | None = key(_LIMIT, None, "Lengthwise, from one step to the next.")
    min_progress_m: float | None = key(_LIMIT, None, "The distance that it must cover.")
    goal: bool | None = key(_only(True, "reach its goal"), None, "True: it must reach its goal.")
    offroad: bool | None = key(_only(False, "keep to the road"), None, "False: it must keep to the road.")
    red_lights: int | None = key(_COUNT, None, "The most that it may run.")
    stop_signs: int | None = key(_COUNT, None, "The most that it may run.")
    max_speeding_mps: float | None = key(_LIMIT, None, "Over its lane's limit.")

    def __post_init__(self) -> None:
        settle(self)

    def __bool__(self) -> bool:
        return bool(self.limits)

    @property
    def limits(self) -> dict[str, float]:
        """Those that are set, by name."""
        return {each.name: limit for each in fields(self) if (limit := getattr(self, each.name)) is not None}


_RECORD = record_form(Checks)


def _read(value: Value) -> Checks:
    """Elsewhere an empty value stands for the default. Here it would let anything pass."""
    checks: Checks = _RECORD.read(value)
    for _, entry in () if isinstance(value.raw, Checks) else value.entries():
        if entry.raw is None:
            raise entry.error("needs a limit")
    return checks


CHECKS = replace(_RECORD, read=_read)
