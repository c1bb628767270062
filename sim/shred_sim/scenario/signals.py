"""The key `signals`: programmes for an approach or a crosswalk, and where their junction's cycle starts."""

from dataclasses import dataclass, field
from typing import Any

from shred_sim.errors import InputError
from shred_sim.scenario import forms
from shred_sim.scenario.document import Value
from shred_sim.scenario.forms import NUMBER, Point
from shred_sim.scenario.keys import Form, key, list_schema, records_of, settle
from shred_sim.scenario.map_edits import place_label
from shred_sim.scene.junction_lights import Turn
from shred_sim.scene.model import DT_S, LONGEST_CYCLE_S, AgentType, Light, Programme

MAX_SIGNALS, MAX_PHASES = 1024, 128
LIGHT = forms.choice(
    {
        "red": Light.RED,
        "yellow": Light.YELLOW,
        "amber": Light.YELLOW,
        "green": Light.GREEN,
        "flashing-red": Light.FLASHING_RED,
        "off": Light.UNKNOWN,
    },
    "light",
)
_USERS = forms.choice({kind.label: kind for kind in (AgentType.VEHICLE, AgentType.PEDESTRIAN)}, "type")
_FOR_WALKERS = {Light.RED, Light.GREEN, Light.UNKNOWN}
_STEADY_S = 1.0  # the cycle of a light that never changes


def _read_phase(value: Value) -> tuple[Light, float]:
    if not value.is_list or len(value.items()) != 2:
        raise value.error("expected a phase such as [green, 16]: a light and its seconds")
    light, seconds = value.items()
    if not 0 <= seconds.number() <= LONGEST_CYCLE_S:
        raise seconds.error(f"a phase lasts between 0 and {LONGEST_CYCLE_S} s")
    return LIGHT.read(light), seconds.number()


def _read_programme(value: Value) -> Programme:
    if not value.is_list:
        return ((LIGHT.read(value), _STEADY_S),)
    programme = tuple(map(_read_phase, value.items()))
    if len(programme) > MAX_PHASES:
        raise value.error(f"more than the limit of {MAX_PHASES} phases")
    if not DT_S <= sum(seconds for _, seconds in programme) <= LONGEST_CYCLE_S:
        raise value.error(f"the cycle must last between {DT_S} and {LONGEST_CYCLE_S} s")
    return programme


def _write_programme(programme: Programme) -> Any:
    if [seconds for _, seconds in programme] == [_STEADY_S]:
        return LIGHT.write(programme[0][0])
    return [[LIGHT.write(light), NUMBER.write(seconds)] for light, seconds in programme]


_PHASE = list_schema({"anyOf": [LIGHT.schema, NUMBER.schema]}, 2, 2)
_PROGRAMME = Form(_read_programme, _write_programme, {"anyOf": [LIGHT.schema, list_schema(_PHASE, 1, MAX_PHASES)]})


@dataclass(frozen=True, kw_only=True)
class SignalEdit:
    at: Point = key(forms.POINT, None, "Near the approach's stop line, or on the crosswalk.")
    type: AgentType | None = key(_USERS, None, "Whose light is meant. By default, whichever is nearer.")
    turn: Turn | None = key(forms.choice(Turn, "turn"), None, "Only this way through the junction.")
    programme: Programme | None = key(_PROGRAMME, None, "[light, seconds] in turn, repeating; or one steady light.")
    start_s: float | None = key(NUMBER, None, "How far into its cycle the whole junction starts.")
    line: int = field(default=0, compare=False)  # of the file that it was read from

    def __post_init__(self) -> None:
        settle(self)
        if self.at is None or (self.programme is None and self.start_s is None):
            raise InputError("a signal needs 'at', and a 'programme' or 'start_s'")
        if self.start_s is not None and not 0 <= self.start_s <= LONGEST_CYCLE_S:
            raise InputError(f"start_s must lie between 0 and {LONGEST_CYCLE_S}")
        if self.type == AgentType.PEDESTRIAN and self._is_for_vehicles:
            raise InputError("a pedestrians' light is red, green or off, and has no 'turn'")

    @property
    def _is_for_vehicles(self) -> bool:
        return self.turn is not None or any(light not in _FOR_WALKERS for light, _ in self.programme or ())

    @property
    def users(self) -> AgentType | None:
        """As it says, or as follows from its other keys."""
        return AgentType.VEHICLE if self._is_for_vehicles else self.type

    @property
    def label(self) -> str:
        return place_label("signal", self.at)


SIGNALS = records_of(SignalEdit, MAX_SIGNALS)
