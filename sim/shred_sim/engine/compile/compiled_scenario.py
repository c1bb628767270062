"""A scenario on its compiled map, as tables: a slot for every agent of its start, and then those that flows reuse."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shred_sim.engine.compile.action_checks import check_others, idle_actions
from shred_sim.engine.compile.actions import ActionTable
from shred_sim.engine.compile.compiled_map import CompiledMap
from shred_sim.engine.compile.effects import (
    FOLLOW_ROUTES,
    Circumstances,
    ResolvedMember,
    asks_start_speed,
    idle_settings,
)
from shred_sim.engine.compile.members import resolve_member
from shred_sim.engine.compile.targets import GoalTable
from shred_sim.engine.scenario_tables import (
    DRIVERS,
    Driver,
    Entry,
    GoalMode,
    Parameters,
    Placing,
    ScriptStep,
    Slot,
    SpawnPose,
)
from shred_sim.engine.settings import SimSettings
from shred_sim.engine.tables import Rows
from shred_sim.errors import InputError
from shred_sim.rollouts import Remark
from shred_sim.scenario.actions.references import OwnedAction, actions_by
from shred_sim.scenario.model import Agent, Controller, GoalKind, Member, Scenario
from shred_sim.scenario.parameters import Ranges
from shred_sim.scene.model import AgentType, Scene

MOST_ENTERING_PER_S = 1.0  # at one entry; safe gaps allow fewer
_UNROUTED = (Controller.LOG, Controller.CONSTANT_VELOCITY, Controller.SCRIPT)  # that move without a goal
USUAL_HEIGHT_M = {AgentType.VEHICLE: 1.6, AgentType.PEDESTRIAN: 1.7, AgentType.CYCLIST: 1.7, AgentType.OTHER: 0.7}


def identity_of(*words: object) -> int:
    """The same on every machine, and within an int32."""
    return zlib.crc32("\n".join(map(str, words)).encode(errors="surrogatepass")) >> 1


@dataclass(frozen=True)
class Logged:
    """What a slot keeps of its track."""

    track: int  # index into the log
    heading: float
    lift_m: float  # of the box centre above the ground


@dataclass(frozen=True)
class AgentSpec:
    """Who an agent is."""

    member: Member
    source_id: str  # its track's id, or its group and number
    controller: Controller
    ego: bool = False  # its figures are given apart from the traffic's
    logged: Logged | None = None
    actions: Sequence[OwnedAction] = ()
    later: tuple[Controller, ...] = ()  # after each of those

    @property
    def controllers(self) -> list[Controller]:
        """All that may drive it, in their order."""
        return list(dict.fromkeys((self.controller, *self.later)))

    @property
    def group(self) -> str:
        return self.member.name

    @property
    def type(self) -> AgentType:
        return self.member.type

    @property
    def track(self) -> int | None:
        return self.logged.track if self.logged else None

    @property
    def lift_m(self) -> float:
        return self.logged.lift_m if self.logged else USUAL_HEIGHT_M[self.type] / 2

    @property
    def hand_placed(self) -> bool:
        return isinstance(self.member, Agent) and self.member.position is not None


@dataclass(frozen=True)
class EntrySpec:
    """Where some of a flow's agents enter."""

    member: Member  # named for this entry
    controller: Controller
    per_hour: float

    def agent(self, number: int) -> AgentSpec:
        return AgentSpec(self.member, f"{self.member.name} #{number}", self.controller)


@dataclass(frozen=True, eq=False)
class CompiledScenario:
    map: CompiledMap
    specs: list[AgentSpec]  # of the first slots; the rest are for flows
    entry_specs: list[EntrySpec]
    slots: np.ndarray
    entries: np.ndarray
    poses: np.ndarray
    targets: np.ndarray
    costs: np.ndarray
    scripts: np.ndarray
    authored_actions: np.ndarray
    from_log: bool
    signal_time_s: float | None
    occlusion: bool
    remarks: list[Remark]
    other_draws: tuple["CompiledScenario", ...] = ()  # in training: with other values of its parameters
    scene: Scene | None = None  # that it plays on; training does not keep it

    @property
    def policy_slots(self) -> int:
        return int(np.count_nonzero(self.slots["drivers"] & (1 << Driver.POLICY)))

    def expected_agents(self, seconds: float) -> float:
        """In a rollout of that length, with those who flow in."""
        entering_per_s = (min(entry.per_hour / 3600, MOST_ENTERING_PER_S) for entry in self.entry_specs)
        return len(self.specs) + seconds * sum(entering_per_s)

    @property
    def externals(self) -> list[int]:
        """The slots of the agents that a planner drives."""
        return [k for k, spec in enumerate(self.specs) if Controller.EXTERNAL in spec.controllers]


@dataclass(frozen=True)
class Drivers:
    """Who takes the policy's place."""

    traffic: Controller = Controller.POLICY  # a baseline does
    ego: Controller | None = None  # None: no ego is singled out, unless the scenario has external agents


class ScenarioBuilder:
    """Collects slots. They are filled in the order in which they are added. Add flows last."""

    def __init__(self, compiled_map: CompiledMap, scenario: Scenario, settings: SimSettings, drivers: Drivers) -> None:
        self.map, self.scenario, self.settings, self.drivers = compiled_map, scenario, settings, drivers
        self.ego_name: str | None = None  # the member whose first agent is the ego
        self.specs: list[AgentSpec] = []
        self.entry_specs: list[EntrySpec] = []
        self.remarks: list[Remark] = []
        self._played: list[ResolvedMember] = []
        self._slots, self._entries, self._poses, self._scripts = (
            Rows(record.zeros(0)) for record in (Slot, Entry, SpawnPose, ScriptStep)
        )
        self._goals = GoalTable(compiled_map, scenario, settings)
        self._actions = ActionTable(compiled_map, scenario, self._scripts, self._goals)
        self._spans: dict[str, range] = {}  # the slots that go by each name

    @property
    def flow_slots(self) -> int:
        return self._slots.count - len(self.specs)

    def add(
        self,
        member: Member,
        poses: np.ndarray,
        placing: Placing,
        count: tuple[int, int] = (1, 1),
        *,
        fixed: Ranges | None = None,
        fitted: Ranges | None = None,
        logged: Logged | None = None,
        script: np.ndarray | None = None,
    ) -> None:
        """See `resolve_member` for `fixed` and `fitted`."""
        has_ego, first_pose = member.name == self.ego_name, self._poses.add(poses)
        track = member.track if isinstance(member, Agent) else None  # a track is itself, whatever its change is called
        who = ("member", member.name) if track is None else ("track", track)
        actions, span = actions_by(self.scenario, member), range(self._slots.count, self._slots.count + count[1])
        self._spans[member.name] = span
        self._spans.setdefault(track or member.name, span)
        for ranks, is_ego in ((range(has_ego), True), (range(has_ego, count[1]), False)):
            if not ranks:
                continue
            stand_in = self.drivers.ego if is_ego and self.drivers.ego else self.drivers.traffic
            # A planner takes the ego from any controller, unless an action says when.
            handed_over = is_ego and stand_in == Controller.EXTERNAL
            handed_over &= not any(owned.action.controller == Controller.POLICY for owned in actions)
            played = replace(member, controller=stand_in) if handed_over else member
            resolved = resolve_member(self.scenario, played, self.settings, stand_in, fixed or {}, fitted or {})
            slots = np.repeat(self._slot(resolved), len(ranks))
            slots["placing"], slots["first_pose"], slots["pose_count"] = placing, first_pose, len(poses)
            slots["least_count"], slots["most_count"], slots["rank"] = *count, ranks
            slots["group_identity"], slots["identity"] = identity_of(*who), [identity_of(*who, k) for k in ranks]
            if logged:
                slots["heading_offset"] = logged.heading - self.map.frame.side * float(np.float32(poses["heading"][0]))
            if script is not None and resolved.controller == Controller.LOG:
                slots["first_script_step"], slots["script_steps"] = self._scripts.add(script), len(script)
            if actions:
                slots["first_action"], slots["action_count"] = self._actions.add(resolved, poses), len(actions)
            self._slots.add(slots)
            ego = is_ego or resolved.controller == Controller.EXTERNAL
            names = (track or f"{member.name} #{rank + 1}" for rank in ranks)
            self.specs += [
                AgentSpec(member, name, resolved.controller, ego, logged, actions, resolved.later) for name in names
            ]

    def add_flow(self, member: Member, names: Sequence[str], poses: np.ndarray, per_hour: float, slots: int) -> None:
        """Entries, each with its name and pose and all with that rate, whose agents share so many slots."""
        resolved = resolve_member(self.scenario, member, self.settings, self.drivers.traffic, {}, {})
        shared = np.repeat(self._slot(resolved), slots)
        shared["placing"] = Placing.FLOW
        entries = Entry.zeros(len(names))
        entries["identity"], entries["per_second"] = [identity_of("flow", name) for name in names], per_hour / 3600
        entries["pose"] = self._poses.add(poses) + np.arange(len(poses))
        entries["first_slot"], entries["slot_count"] = self._slots.add(shared), slots
        self._entries.add(entries)
        self._spans[member.name] = range(self._slots.count - slots, self._slots.count)
        self.entry_specs += [EntrySpec(replace(member, name=name), resolved.controller, per_hour) for name in names]

    def finish(self, from_log: bool, training: bool = False) -> CompiledScenario:
        idle = idle_settings(self.scenario, self._played, Circumstances.on(self.map, self.settings, training))
        firsts = [spec.source_id for spec in self.specs] + [entry.agent(1).source_id for entry in self.entry_specs]
        for name in (name for name, count in Counter(firsts).items() if count > 1):
            raise InputError(
                f"the name '{name.rpartition(' #')[0] or name}' is taken by the map's traffic; choose another"
            )
        slots = self._slots.joined()
        slots["leaves_at_exit"] = (slots["placing"] == Placing.FLOW) | (not from_log)
        if not training:  # where there is no log, whoever watches a track waits for ever
            check_others(self.scenario, self._spans, self._played)
        actions, watched = self._actions.finish(self._spans)
        slots["in_cast"] = slots["action_count"] > 0
        slots["in_cast"][watched] = slots["placing"][watched] != Placing.FLOW
        remarks = self.remarks + self._goals.remarks + idle_actions(self.scenario, self._played)
        return CompiledScenario(
            map=self.map,
            specs=self.specs,
            entry_specs=self.entry_specs,
            slots=slots,
            entries=self._entries.joined(),
            poses=self._poses.joined(),
            targets=self._goals.targets.joined(),
            costs=self._goals.costs.joined(),
            scripts=self._scripts.joined(),
            authored_actions=actions,
            from_log=from_log,
            signal_time_s=self.scenario.signal_time_s,
            occlusion=self.scenario.occlusion,
            remarks=list(dict.fromkeys(remarks)) + idle,
        )

    def _slot(self, resolved: ResolvedMember) -> np.ndarray:
        member, controller, goal = resolved.member, resolved.controller, resolved.member.goal
        self._played.append(resolved)
        slot = Slot.zeros(1)
        slot["type"], slot["driver"] = member.type, DRIVERS[controller]
        slot["drivers"] = sum({1 << DRIVERS[stage] for stage in resolved.stages})
        is_placed_object = member.type == AgentType.OTHER and isinstance(member, Agent) and member.track is None
        slot["obstacle"] = Controller.STILL in (member.controller, controller if is_placed_object else None)
        slot["under_way"] = controller in _UNROUTED and goal.kind != GoalKind.NONE
        slot["speed_asked"] = asks_start_speed(self.scenario, member, controller)
        slot["rests"] = Controller.EXTERNAL in resolved.stages and (goal.stop or goal.kind == GoalKind.NONE)
        mode, slot["first_target"], slot["target_count"] = self._goals.add(goal, resolved)
        routed = controller in FOLLOW_ROUTES
        slot["goal_mode"], slot["keeps_goal"] = mode if routed else GoalMode.NONE, not routed and mode != GoalMode.NONE
        ranges = [resolved.ranges[name] for name in Parameters.declared]
        slot["low"], slot["high"] = tuple(r.low for r in ranges), tuple(r.high for r in ranges)
        return slot
