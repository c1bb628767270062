"""What the list at the left says of a scenario."""

from dataclasses import dataclass

from shred_sim.scenario.model import Agent, Flow, Region, Scenario
from shred_sim.scene.model import AgentType
from shred_studio.editor.action_edits import is_zone
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.results import Results
from shred_studio.editor.wording import counted

_MOST_LISTED = 300


@dataclass(frozen=True)
class Row:
    name: str
    type: AgentType
    kind: str  # "region", "zone", "agent" or "flow"
    badge: str  # a word or a number beside the name
    note: str  # lines under it
    warns: bool


def rows(scenario: Scenario, results: Results) -> list[Row]:
    return [_row(member, scenario, results) for member in scenario.members[:_MOST_LISTED]]


def _row(member: AnyMember, scenario: Scenario, results: Results) -> Row:
    placement, kind = results.placement(member.name), type(member).__name__.lower()
    badges, lines = ["ego"] * (member.name == scenario.ego), list[str]()
    if isinstance(member, Region):
        kind = "zone" if is_zone(member) else kind
        badges += [str(placement.placed)] if placement and kind != "zone" else []
    if isinstance(member, Flow):
        lines.append(f"{member.per_hour:g} an hour")
    elif member.actions:
        lines.append(counted(len(member.actions), "action"))
    if isinstance(member, Agent) and member.removed:
        lines.append("removed from the log")
    problems = [str(placement)] if placement and placement.has_problem else []
    problems += [f"• {remark.text}" for remark in results.remarks(member.name)]
    return Row(member.name, member.type, kind, " · ".join(badges), "\n".join(lines + problems), bool(problems))


def unauthored(scenario: Scenario, results: Results) -> list[str]:
    """The agents that belong to no row."""
    r, named = results.rollouts, {member.name for member in scenario.members}
    if r is None:
        return []
    logged = {group for group, track in zip(r.group, r.track, strict=True) if track >= 0}
    lines = [f"{counted(len(logged), 'agent')} from the log"] * bool(logged)
    for placement in r.placements:
        if placement.name not in named | logged and placement.name.endswith("s on the map"):
            noun = placement.name.removesuffix("s on the map")
            whole = f"{counted(placement.placed, noun)} anywhere"
            lines.append(f"{noun.capitalize()}s: {placement}" if placement.has_problem else whole)
    return lines


def loose_warnings(scenario: Scenario, results: Results, edit_labels: set[str]) -> list[str]:
    """Those that belong to no row, and to none of the map's edits."""
    listed = {member.name for member in scenario.members[:_MOST_LISTED]} | edit_labels
    remarks = results.rollouts.remarks if results.rollouts else ()
    return [str(remark) for remark in remarks if remark.owner not in listed][:_MOST_LISTED]
