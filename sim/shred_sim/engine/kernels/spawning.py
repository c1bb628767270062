"""Filling empty slots by rejection sampling (SHRED appendix B): at most 100 tries each, one slot after another.

An agent's tries follow from its own identity. In a rollout, each group is first placed as if it were alone. Then those
who are in an earlier group's way move to where there is room. So one more agent moves only those whose place it takes,
and they do not push others on in turn.
"""

from shred_sim.engine.kernels.access import clear, index_of, parallel
from shred_sim.engine.kernels.common import (
    CYCLIST,
    OTHER,
    PEDESTRIAN,
    VEHICLE,
    Flag,
    Static,
    Stream,
    agent_range,
    clamp,
    direction,
    first_agent,
    flag,
    from_frame,
    has,
    mix,
    set_motion,
    type_speed_cap_mps,
    uniform,
    vec2,
    world_of,
)
from shred_sim.engine.kernels.flows import open_queues
from shred_sim.engine.kernels.launch import kernel
from shred_sim.engine.kernels.lifecycle import conflicts, draw_parameters, life_key, set_off, vacate
from shred_sim.engine.kernels.terrain import box_off_road
from shred_sim.engine.map_tables import OFF_ROAD_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.scenario_tables import Driver, GoalMode, Placing
from shred_sim.engine.state import Outcome
from shred_sim.events import Event

TRIES = 100
REACTION_S = 0.8
_CHOOSY_TRIES = 60  # in which a spawn also keeps to its focus, to roomy routes and to generous gaps
_COMPANION_TRIES = 5
_FULL_SPEED_TRIES, _FULL_ASKED_SPEED_TRIES = 45, 80  # later ones are slower, so that they need less room
_SLOWING_TRIES = 45
_SPARE_FIT_M = 0.3
_ALONE, _MAKING_WAY, _AMONG_ALL = range(3)  # whom an agent is placed among
_STAY_S = 6.0  # in training, how long an agent with no goal is kept

# How a training spawn departs from the centre of its lane, as logged agents do.
_TIDY, _SKEWED, _ASTRAY, _COMPANION, _PARTNER = range(5)
_ASTRAY_SHARE, _WALKERS_ASTRAY_SHARE = 0.12, 0.5  # of those that are not tidy
_SKEW_M, _SKEW_RAD, _WALKERS_SKEW = 1.5, 0.5, 3.0
_SKEWED_LOOKS, _SKEWED_LOOK_S = 3, 0.4  # a skewed start must not lead straight off the road
_ASTRAY_M, _ASTRAY_RAD, _WALKERS_ASTRAY_RAD, _ASTRAY_MPS = 8.0, 1.3, 3.0, 3.0
_CLUSTERING = 2.5  # small obstacles are this much likelier than others to have a companion
_ROW_GAP_M, _ROW_SLACK_M, _ROW_ASIDE_M, _CLUSTER_ASIDE_M = 0.8, 2.0, 0.15, 0.9
_PARTNER_GAP_M = 0.35
_WALKING_AHEAD_M, _WALKING_ASIDE_M = 1.5, 1.3
_TIGHTEST_CROWD = 0.15  # of the focus's radius
_POSE_DRAW, _SLIDE_DRAW, _AMOUNT_DRAW, _SWING_DRAWS = range(4)


@ti.func
def _fastest_start(s: Static, agent: Static, slot: Static) -> float:
    """In a rollout the ranges' lower ends bound it, so that every rollout of a fan-out has the same start."""
    wanted, gain, drawn = slot.low.speed_limit_mps, slot.low.top_speed, agent.parameters.start_speed_mps
    if s.config.training:
        wanted, gain = agent.parameters.speed_limit_mps, agent.parameters.top_speed
    fastest = ti.min(drawn, wanted, type_speed_cap_mps(s, agent) * gain)
    return ti.select(slot.obstacle, 0.0, ti.select(slot.speed_asked, drawn, fastest))


@ti.func
def _manner(s: Static, agent: Static, slot: Static, key: int) -> int:
    manner, kind = _TIDY, agent.body.type
    if slot.placing == Placing.MAP:
        sociability = ti.select(kind == OTHER, _CLUSTERING, flag(slot.obstacle or kind == PEDESTRIAN))
        pairs = kind == PEDESTRIAN and not slot.obstacle and slot.rank % 2 == 1
        if pairs and uniform(key, Stream.PARTNER) < agent.parameters.company_chance:
            manner = ti.select(s.agents[index_of(agent) - 1].life.present, _PARTNER, _TIDY)
        elif slot.rank > 0 and uniform(key, Stream.COMPANION) < s.config.companion_share * sociability:
            manner = ti.select(s.agents[index_of(agent) - 1].life.present, _COMPANION, _TIDY)
        elif not slot.obstacle and uniform(key, Stream.JITTER) < s.config.start_jitter:
            astray_share = ti.select(kind == PEDESTRIAN, _WALKERS_ASTRAY_SHARE, _ASTRAY_SHARE)
            manner = ti.select(uniform(key, Stream.ASTRAY) < astray_share, _ASTRAY, _SKEWED)
    return manner


@ti.func
def _partner_aside_m(agent: Static, partner: Static) -> float:
    return 0.5 * (agent.body.size.y + partner.body.size.y) + _PARTNER_GAP_M


@ti.func
def _join_party(agent: Static, partner: Static) -> None:
    """They take the same turns and pauses at one pace, side by side. Nothing pays them for staying together."""
    own, its = agent.parameters, partner.parameters
    agent.life.party_key, own.speed_limit_mps, own.rule_breaking = (
        partner.life.party_key,
        its.speed_limit_mps,
        its.rule_breaking,
    )
    agent.life.follows_partner, own.steering = 1, its.steering
    own.centre_bias_m = its.centre_bias_m + _partner_aside_m(agent, partner)


@ti.func
def _try_pose(s: Static, agent: Static, pose: Static, key: int, manner: int, asked_speed: float) -> None:
    """Put the agent near a spawn pose, or beside the one before it."""
    walking, p, z, heading = agent.body.type == PEDESTRIAN, pose.xy, pose.z, pose.heading
    shift, turn, speed = vec2(uniform(key, _SLIDE_DRAW) * pose.slide_m, 0.0), 0.0, asked_speed
    amount = uniform(key, _AMOUNT_DRAW)
    swing = 2.0 * vec2(uniform(key, _SWING_DRAWS), uniform(key, _SWING_DRAWS + 1)) - 1.0
    if manner == _SKEWED:
        amount *= ti.select(walking, _WALKERS_SKEW, 1.0)
        shift.y, turn = _SKEW_M * amount * swing.x, amount * swing.y * ti.min(_SKEW_RAD, 1.0 / (speed + 1.0))
    elif manner == _ASTRAY:
        shift.y, turn = _ASTRAY_M * swing.x, ti.select(walking, _WALKERS_ASTRAY_RAD, _ASTRAY_RAD) * swing.y
        speed = ti.min(speed, _ASTRAY_MPS)
    elif manner == _COMPANION:
        companion = s.agents[index_of(agent) - 1].kinematics
        p, z, heading = companion.xy, companion.z, companion.heading
        shift.x = agent.body.size.x + _ROW_GAP_M + _ROW_SLACK_M * amount
        shift.y = ti.select(agent.body.type == OTHER, _CLUSTER_ASIDE_M, _ROW_ASIDE_M) * swing.x
        if walking:
            shift = vec2(_WALKING_AHEAD_M, _WALKING_ASIDE_M) * swing
            speed = ti.min(companion.speed, agent.parameters.speed_limit_mps)
    elif manner == _PARTNER:
        partner = s.agents[index_of(agent) - 1]
        p, z, heading, speed = (
            partner.kinematics.xy,
            partner.kinematics.z,
            partner.kinematics.heading,
            partner.kinematics.speed,
        )
        shift = vec2(0.0, _partner_aside_m(agent, partner))
    agent.kinematics.xy, agent.kinematics.z = p + from_frame(shift, direction(heading)), z
    set_motion(agent, heading + turn, speed)


@ti.func
def _leaves_road(s: Static, world: Static, agent: Static, manner: int) -> Flag:
    own, off = agent.kinematics, False
    if manner != _ASTRAY and (agent.body.type == VEHICLE or agent.body.type == CYCLIST):
        for look in range(ti.select(manner == _SKEWED, _SKEWED_LOOKS, 1)):
            p = own.xy + _SKEWED_LOOK_S * look * own.speed * own.forward
            off = off or box_off_road(s, world, p, own.z, own.forward, 0.5 * agent.body.size + OFF_ROAD_M)
    return off


@ti.func
def _suits(s: Static, world: Static, agent: Static, slot: Static, pose: Static) -> Flag:
    radius = world.focus_radius
    if agent.body.type == PEDESTRIAN and s.config.training:  # in some worlds they make a crowd
        radius *= _TIGHTEST_CROWD + (1.0 - _TIGHTEST_CROWD) * uniform(world.start_seed, Stream.CROWD) ** 2
    in_focus = slot.placing != Placing.MAP or (pose.xy - world.focus).norm() <= radius
    fast_enough = not slot.speed_asked or pose.speed >= slot.low.start_speed_mps
    return in_focus and fast_enough and pose.fit_m >= agent.body.size.x + _SPARE_FIT_M


@ti.func
def _rows_to_avoid(s: Static, world: Static, agent: Static, slot: Static, company: int, attempt: int):
    """One who makes way and finds no other room takes that of later groups, which then make way themselves."""
    first, end = agent_range(s, world)
    first_of_group = index_of(agent) - slot.rank
    if company == _ALONE:
        first = first_of_group
    if company == _ALONE or (company == _MAKING_WAY and attempt >= _CHOOSY_TRIES):
        end = first_of_group + slot.most_count
    return first, end


@ti.func
def _place(s: Static, world: Static, agent: Static, slot: Static, start_key: int, company: int) -> int:
    exact, outcome = slot.placing == Placing.EXACT, int(Outcome.NO_PLACE)
    fastest, wanted_manner = _fastest_start(s, agent, slot), _manner(s, agent, slot, start_key)
    full_tries = ti.select(slot.speed_asked, _FULL_ASKED_SPEED_TRIES, _FULL_SPEED_TRIES)
    slowing_tries = ti.min(_SLOWING_TRIES, 0.9 * (TRIES - full_tries))  # the last few are at rest
    for attempt in range(ti.select(slot.pose_count > 0, ti.select(exact, 1, TRIES), 0)):
        key = mix(mix(start_key, Stream.PLACE), attempt)
        manner = ti.select(wanted_manner >= _COMPANION and attempt >= _COMPANION_TRIES, _TIDY, wanted_manner)
        choosy = attempt < _CHOOSY_TRIES and not exact and manner < _COMPANION
        pose = s.poses[slot.first_pose + int(uniform(key, _POSE_DRAW) * slot.pose_count)]
        if choosy and not _suits(s, world, agent, slot, pose):
            continue
        speed = ti.select(slot.speed_asked or slot.obstacle, fastest, pose.speed)
        if not exact:
            speed = ti.min(pose.speed, fastest) * clamp(1.0 - (attempt - full_tries) / slowing_tries, 0.0, 1.0)
        _try_pose(s, agent, pose, key, manner, speed)
        outcome = Outcome.PLACED
        if not exact:
            outcome = ti.select(_leaves_road(s, world, agent, manner), Outcome.OFF_ROAD, Outcome.PLACED)
        if outcome == Outcome.PLACED and (not exact or world.tick > 0):
            shoulder_to_shoulder = manner >= _COMPANION and agent.body.type == PEDESTRIAN  # logged boxes overlap too
            ignored = ti.select(shoulder_to_shoulder, index_of(agent) - 1, -1)
            first, end = _rows_to_avoid(s, world, agent, slot, company, attempt)
            if conflicts(s, agent, first, end, REACTION_S, choosy, ignored):
                outcome = Outcome.OVERLAP
        if outcome == Outcome.PLACED:
            if manner == _PARTNER:
                _join_party(agent, s.agents[index_of(agent) - 1])
            break
    return outcome


@ti.func
def _identity(s: Static, world: Static, number: int) -> int:
    return mix(s.slots[number].identity, world.tick)  # in training, each refill is somebody new


@ti.func
def _start_key(s: Static, world: Static, number: int) -> int:
    return mix(mix(world.start_seed, Stream.START), _identity(s, world, number))


@ti.func
def _draw_anew(s: Static, world: Static, agent: Static, number: int) -> None:
    vacate(s, agent, number)
    draw_parameters(s, agent, _start_key(s, world, number), life_key(world.seed, _identity(s, world, number)))


@ti.func
def _fill(s: Static, world: Static, agent: Static, number: int, company: int) -> None:
    """After `_draw_anew`."""
    slot, start_key = s.slots[number], _start_key(s, world, number)
    share = uniform(mix(world.start_seed, Stream.COUNT), slot.group_identity)
    agent.life.outcome = Outcome.NOT_REQUESTED
    if slot.rank < int(slot.least_count + share * (slot.most_count - slot.least_count + 1)):
        agent.life.outcome = _place(s, world, agent, slot, start_key, company)
    if agent.life.outcome == Outcome.PLACED:
        set_off(s, world, agent)
    else:
        clear(agent.kinematics)


@ti.func
def _is_in_the_way(s: Static, world: Static, agent: Static) -> Flag:
    slot, found = s.slots[agent.life.slot], False
    if agent.life.present and slot.placing != Placing.EXACT:
        found = conflicts(s, agent, first_agent(s, world), index_of(agent) - slot.rank, REACTION_S, True, -1)
    return found


@ti.func
def retires(s: Static, agent: Static) -> Flag:
    """In training: out of time, past an exit, or done with standing."""
    rested = agent.goal.mode == GoalMode.NONE and agent.kinematics.standing_s >= _STAY_S
    rested = rested and agent.script.fired == s.slots[agent.life.slot].action_count
    longer = ti.select(s.slots[agent.life.slot].brief, 0.0, uniform(agent.life.key, Stream.LIFETIME))
    over = (
        agent.life.age >= s.config.episode_steps * s.config.episode_spread**longer
        or has(agent.life.history, Event.EXIT)
        or rested
    )
    return over and agent.body.driver != Driver.STILL


@ti.func
def _is_to_be_filled(s: Static, world: Static, agent: Static, number: int) -> Flag:
    refills = s.slots[number].driver != Driver.STILL and not s.slots[number].in_cast
    return not agent.life.present and (world.unsettled or refills)


@kernel
def spawn(s: Static, _: int):
    """Fills the worlds that start, and in training refills the others. Notes every episode that it replaces."""
    parallel(64)
    for i in range(s.config.agent_count):  # whatever does not depend on the others
        world, agent = world_of(s, i), s.agents[i]
        if world.unsettled or s.config.training:
            life, number = agent.life, world.first_slot + i - first_agent(s, world)
            if world.unsettled or retires(s, agent):
                life.present = 0
            replaced = not life.present and life.age > 0 and life.row >= 0
            s.finished[i].type, s.finished[i].history = ti.select(replaced, agent.body.type, 0), life.history
            if _is_to_be_filled(s, world, agent, number):
                _draw_anew(s, world, agent, number)
    parallel(2)
    for w in range(s.config.world_count):
        world = s.worlds[w]
        if world.unsettled or s.config.training:
            first, end = agent_range(s, world)
            for phase in range(ti.select(s.config.training, 1, 2)):
                company = ti.select(s.config.training, _AMONG_ALL, ti.select(phase == 0, _ALONE, _MAKING_WAY))
                for i in range(first, end):
                    number = world.first_slot + i - first
                    wanted = _is_to_be_filled(s, world, s.agents[i], number)
                    if company == _MAKING_WAY:
                        wanted = _is_in_the_way(s, world, s.agents[i])
                        if wanted:
                            _draw_anew(s, world, s.agents[i], number)
                    if wanted:
                        _fill(s, world, s.agents[i], number, company)
            if world.unsettled:
                open_queues(s, world)
            world.unsettled = 1
