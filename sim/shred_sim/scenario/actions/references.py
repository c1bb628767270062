"""Whom and what actions name, and where in its file an action stands."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from shred_sim.errors import InputError, unknown
from shred_sim.scenario.actions.model import Action
from shred_sim.scenario.model import Agent, Member, Region, Scenario, Start
from shred_sim.scene.formats import is_builtin


@dataclass(frozen=True)
class OwnedAction:
    """An action in its place."""

    scenario: Scenario
    owner: Agent | Region
    number: int  # from 1

    @property
    def action(self) -> Action:
        return self.owner.actions[self.number - 1]

    @property
    def label(self) -> str:
        """For a remark, which names the owner itself."""
        return f"action {self.number}" + line_note(self.scenario, self.action.line)

    def error(self, cause: str) -> InputError:
        return error_at(self.scenario, self.action.line, f"action {self.number} of '{self.owner.name}'", cause)


def error_at(scenario: Scenario, line: int, what: str, cause: str) -> InputError:
    """For a mistake that shows after reading. What was not read from a file has line 0, and no place."""
    place = [scenario.file, f"line {line}"] if line else []
    return InputError(": ".join(map(str, filter(None, [*place, what, cause]))))


def line_note(scenario: Scenario, line: int) -> str:
    """To end a remark with. What was not read from a file has line 0, and no note."""
    file = f"{scenario.file.name}, " if scenario.file else ""
    return f" ({file}line {line})" * bool(line)


def actions_by(scenario: Scenario, owner: Member) -> list[OwnedAction]:
    if not isinstance(owner, Agent | Region):
        return []
    return [OwnedAction(scenario, owner, number) for number in range(1, len(owner.actions) + 1)]


def actions_of(scenario: Scenario) -> Iterator[OwnedAction]:
    for owner in scenario.members:
        yield from actions_by(scenario, owner)


def check_areas(actions: Iterable[OwnedAction]) -> None:
    for owned in actions:
        for name in owned.action.areas():
            if name not in (regions := [region.name for region in owned.scenario.regions]):
                raise owned.error(unknown("region", name, regions))


def check_names(scenario: Scenario, logged: Collection[str] | None = None) -> None:
    """`logged` has the ids and names of the log's agents. Without it, any name passes if there may be a log."""
    may_have_log = scenario.start != Start.SPAWN and (scenario.map.tracks or not is_builtin(scenario.map.source))
    members = [member.name for member in scenario.members]
    check_areas(actions_of(scenario))
    known = {*members, *(logged or ())}
    for owned in actions_of(scenario):
        for name in (name for name in owned.action.others() if name not in known):
            if logged is not None or not may_have_log:
                no_track = ", and the log has no such track at the start" * bool(logged)
                raise owned.error(unknown("agent", name, members).replace("';", f"'{no_track};", 1))
