"""Presets: kinds of road user. Each is a type and some ranges, which lie over the type's and under the style's."""

from enum import StrEnum

from shred_sim.scenario.ranges import Range, Ranges
from shred_sim.scene.model import AgentType


class Preset(StrEnum):
    CAR = "car"
    VAN = "van"
    BUS = "bus"
    LORRY = "lorry"
    MOTORCYCLE = "motorcycle"
    ADULT = "adult"
    CHILD = "child"
    CYCLIST = "cyclist"

    @property
    def type(self) -> AgentType:
        return _PRESETS[self][0]

    @property
    def ranges(self) -> Ranges:
        _, length_m, width_m, others = _PRESETS[self]
        return {"length_m": Range(length_m, length_m), "width_m": Range(width_m, width_m)} | others


_HEAVY = {"acceleration": Range(0.3, 0.5), "time_gap_s": Range(1.5, 2.5)}
_PRESETS: dict[Preset, tuple[AgentType, float, float, dict[str, Range]]] = {  # with length and width in metres
    Preset.CAR: (AgentType.VEHICLE, 4.5, 1.8, {}),
    Preset.VAN: (AgentType.VEHICLE, 5.9, 2.0, {"acceleration": Range(0.45, 0.8)}),
    Preset.BUS: (AgentType.VEHICLE, 12.0, 2.55, _HEAVY),
    Preset.LORRY: (AgentType.VEHICLE, 9.0, 2.5, _HEAVY),
    Preset.MOTORCYCLE: (AgentType.VEHICLE, 2.2, 0.8, {"acceleration": Range(1.2, 1.6)}),
    Preset.ADULT: (AgentType.PEDESTRIAN, 0.6, 0.6, {}),
    Preset.CHILD: (AgentType.PEDESTRIAN, 0.4, 0.4, {"speed_limit_mps": Range(0.9, 1.5)}),
    Preset.CYCLIST: (AgentType.CYCLIST, 1.8, 0.6, {}),
}
