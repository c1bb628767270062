"""A member as it is really played: who drives it, and with which ranges."""

from collections.abc import Iterator

from shred_sim.engine.compile.effects import Circumstances, ResolvedMember, asks_start_speed, idle_settings
from shred_sim.engine.settings import SimSettings
from shred_sim.rollouts import Remark
from shred_sim.scenario.model import Agent, Controller, Member, Region, Scenario
from shred_sim.scenario.parameters import SPEED_CAP_MPS, Range, Ranges, resolve
from shred_sim.scene.model import AgentType

NO_TRUCKS = {"truck_share": Range(0, 0)}


def resolve_member(
    scenario: Scenario, member: Member, settings: SimSettings, stand_in: Controller, fixed: Ranges, fitted: Ranges
) -> ResolvedMember:
    """`fitted` ranges replace the policy's defaults. `fixed` ones outrank the type's too, but not the member's own."""
    controller = _controller(member, member.controller, settings, stand_in)
    defaults = settings.resolved(member.type) | dict(fitted)
    layers = scenario.ranges.get(member.type, {}), fixed, member.implied_ranges, member.ranges
    start_mps = (member.speed_mps or 0.0) if isinstance(member, Agent) else 0.0
    if asks_start_speed(scenario, member, controller):
        start_mps = resolve(member.type, defaults, *layers)["start_speed_mps"].high
    defaults["top_speed"] = defaults["top_speed"].at_least(start_mps / SPEED_CAP_MPS[member.type])
    later = tuple(_after_actions(member, controller, settings, stand_in))
    return ResolvedMember(member, controller, fixed, resolve(member.type, defaults, *layers), later)


def _after_actions(
    member: Member, first: Controller, settings: SimSettings, stand_in: Controller
) -> Iterator[Controller]:
    """A planner's agent is handed back to the planner. Nobody is handed to a log, which has gone on without them."""
    controller, stand_in = first, first if first == Controller.EXTERNAL else stand_in
    for action in member.actions if isinstance(member, Agent | Region) else ():
        if action.hands_to:
            controller = _controller(member, action.hands_to, settings, stand_in)
            controller = Controller.SCRIPT if controller == Controller.LOG else controller
        yield controller


def _controller(member: Member, asked: Controller, settings: SimSettings, stand_in: Controller) -> Controller:
    """Who really drives a member, once baselines and ablations have taken the policy's place."""
    chosen = stand_in if asked == Controller.POLICY else asked
    logged = isinstance(member, Agent) and member.track is not None
    if chosen == Controller.LOG and not logged:
        return Controller.STILL
    if member.type == AgentType.OTHER and chosen in (Controller.POLICY, Controller.IDM):
        return Controller.STILL
    if member.type == AgentType.OTHER and chosen == Controller.MODEL and not logged:
        return Controller.STILL
    if chosen == Controller.POLICY and settings.scripted_pedestrians and member.type != AgentType.VEHICLE:
        return Controller.IDM
    return chosen


def idle_whatever_the_map(scenario: Scenario, settings: SimSettings, owner: object) -> list[Remark]:
    """A member's or type's idle settings, as far as they show without the scene and whoever else may be added."""
    members: list[Member] = [m for m in scenario.members if m.name == owner or m.type is owner]
    members += [Member(name=f"any {owner.label}", type=owner)] if isinstance(owner, AgentType) else []
    played = [
        resolve_member(scenario, m, settings, Controller.POLICY, NO_TRUCKS if isinstance(m, Agent) else {}, {})
        for m in members
        if not (isinstance(m, Agent) and m.track is not None) and not (isinstance(m, Region) and m.count[1] == 0)
    ]
    return [remark for remark in idle_settings(scenario, played, Circumstances(settings)) if remark.owner == owner]
