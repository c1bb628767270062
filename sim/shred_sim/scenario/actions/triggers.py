"""When an action fires."""

from dataclasses import dataclass
from enum import StrEnum

from shred_sim.errors import InputError
from shred_sim.scenario.actions.records import check_between, given, record_form
from shred_sim.scenario.forms import NUMBER, POINT, TEXT, TRACK, Point, choice
from shred_sim.scenario.keys import key, settle

TRIGGERS = ("time_s", "after_s", "distance_m", "gap_m", "ttc_s", "enters", "light")
NEARNESS = ("distance_m", "gap_m", "ttc_s")  # these are measured to somebody
_LATEST_S, _FURTHEST_M, _LONGEST_TTC_S = 3600, 1000, 60


class Shows(StrEnum):
    GREEN = "green"
    YELLOW = "yellow"
    RED = "red"
    CHANGES = "changes"  # to any other state


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """Exactly one of `TRIGGERS`, with what that one needs."""

    time_s: float | None = key(NUMBER, None, "Since the start.")
    after_s: float | None = key(NUMBER, None, "Since the action before it ended.")
    distance_m: float | None = key(NUMBER, None, "Between the centres, as the crow flies.")
    gap_m: float | None = key(NUMBER, None, "Bumper to bumper along the road, ahead or behind, in any lane.")
    ttc_s: float | None = key(NUMBER, None, "That gap over the speed at which it closes.")
    to: str | None = key(TRACK, None, "An agent, a logged track, or the nearest of a region or flow.")
    enters: str | None = key(TEXT, None, "A region.")
    who: str | None = key(TRACK, None, "Who enters; by default the agent itself.")
    light: Shows | None = key(choice(Shows, "light"), None, "What the light shows.")
    at: Point | None = key(POINT, None, "Near the light's stop line; by default the agent's own light.")

    def __post_init__(self) -> None:
        settle(self)
        if len(given(self, TRIGGERS)) != 1:
            raise InputError(f"a trigger has exactly one of {', '.join(TRIGGERS)}")
        if self.kind in NEARNESS and self.to is None:
            raise InputError(f"{self.kind} needs 'to', the agent to which it is measured")
        for name, kinds in (("to", NEARNESS), ("who", ("enters",)), ("at", ("light",))):
            if getattr(self, name) is not None and self.kind not in kinds:
                raise InputError(f"'{name}' goes with {' or '.join(kinds)}, not with {self.kind}")
        for name, most in (("time_s", _LATEST_S), ("after_s", _LATEST_S), ("ttc_s", _LONGEST_TTC_S)):
            check_between(self, name, 0, most)
        for name in ("distance_m", "gap_m"):
            check_between(self, name, 0, _FURTHEST_M)

    @property
    def kind(self) -> str:
        """One of `TRIGGERS`."""
        return given(self, TRIGGERS)[0]

    @property
    def other(self) -> str | None:
        """Whom it watches."""
        return self.who if self.to is None else self.to


TRIGGER = record_form(Trigger)
