"""Filling empty slots by rejection sampling (SHRED appendix B): at most 100 tries each, one slot after another."""

from shred_sim.engine.kernels.common import (
    CYCLIST,
    OTHER,
    PEDESTRIAN,
    VEHICLE,
    Field,
    Flag,
    Floats1,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Key,
    P,
    Static,
    box_gap,
    bundle,
    clamp,
    flag,
    from_frame,
    half_size,
    has,
    mix,
    pair,
    set_motion,
    spread,
    to_frame,
    uniform,
    vec2,
)
from shred_sim.engine.kernels.dynamics import base_speed_cap
from shred_sim.engine.kernels.rules import STOPPED_MPS
from shred_sim.engine.kernels.terrain import box_off_road
from shred_sim.engine.layout import (
    FAR,
    LEDGER,
    SLOT_RANGE,
    SPAWN_TRIES,
    Agent,
    Aim,
    Driver,
    Event,
    Outcome,
    Placing,
    Slot,
    Spot,
    Tuning,
    World,
)
from shred_sim.engine.runtime import ti
from shred_sim.scene.edges import LEVEL_M

_FIRST_PARAMETER, _FIRST_RANGE = len(Agent), len(Slot)
_CHOOSY_TRIES = 60  # tries in which a spawn also keeps to its focus, to roomy routes and to generous gaps
_TIDY, _SKEWED, _ASTRAY, _COMPANION = range(4)
_SPEED_LIMIT, _TOP_SPEED, _START_SPEED = (SLOT_RANGE[n] for n in ("speed_limit_mps", "top_speed", "start_speed_mps"))
_FULL_SPEED_TRIES, _FULL_ASKED_SPEED_TRIES = 45, 80  # later ones are slower, so that they need less room
_SLOWING_TRIES = 45
_LANELESS_MPS = 11.0  # what a vehicle wants until it has a lane
_STAY_STEPS = 60  # in training, how long an agent with no goal is kept


@ti.func
def _draw_parameters(s: Static, i: int, stage: int, slot: int, start_key: Key, key: Key) -> None:
    """Sizes belong to the start; all other ranges are drawn anew for each rollout."""
    a = ti.static(s.agents)
    for column in range(_FIRST_PARAMETER):
        a[i, column] = 0.0
    for column in range(_FIRST_PARAMETER, LEDGER):
        place = _FIRST_RANGE + 2 * (column - _FIRST_PARAMETER)
        low, high = s.slots[stage, slot, place], s.slots[stage, slot, place + 1]
        of_start = P.length_m <= column <= P.truck_width_m or column == P.start_speed_mps
        a[i, column] = low + (high - low) * uniform(
            ti.select(of_start, start_key, key), 1000 + column - _FIRST_PARAMETER
        )
    truck = uniform(start_key, 1) < a[i, P.truck_share]
    a[i, Agent.LENGTH] = ti.select(truck, a[i, P.truck_length_m], a[i, P.length_m])
    a[i, Agent.WIDTH] = ti.select(truck, a[i, P.truck_width_m], a[i, P.width_m])
    a[i, Agent.TYPE], a[i, Agent.DRIVER] = s.slots[stage, slot, Slot.TYPE], s.slots[stage, slot, Slot.DRIVER]


@ti.func
def _run_out(speed: float, other_speed_along: float) -> float:
    """Room that an agent needs ahead to react and to brake to the other's speed."""
    return 0.8 * speed + ti.max(speed * speed - ti.max(other_speed_along, 0.0) ** 2, 0.0) / 6.0


@ti.func
def _conflicts(
    s: Static, w: int, i: int, p: vec2, z: float, forward: vec2, speed: float, choosy: Flag, ignored: int
) -> Flag:
    """Whether the pose overlaps anyone, or either party would be unable to stop for the other."""
    a = ti.static(s.agents)
    slots = s.slots.shape[1]
    half, found = half_size(s, i), False
    half += ti.select(int(a[i, Agent.TYPE]) == PEDESTRIAN, vec2(0.1, 0.1), vec2(ti.select(choosy, 1.0, 0.4), 0.1))
    for j in range(w * slots, (w + 1) * slots):
        if a[j, Agent.ALIVE] > 0 and j != ignored and ti.abs(a[j, Agent.Z] - z) < LEVEL_M:
            offset, turn = to_frame(pair(a, j, Agent.X) - p, forward), to_frame(pair(a, j, Agent.COS), forward)
            other_speed = ti.max(a[j, Agent.SPEED], 0.0)
            mine, theirs = _run_out(speed, other_speed * turn.x), _run_out(other_speed, speed * turn.x)
            stretched = offset - vec2(0.5 * mine, 0.0) + 0.5 * theirs * turn
            found = (
                box_gap(stretched, turn, half + vec2(0.5 * mine, 0.0), half_size(s, j) + vec2(0.5 * theirs, 0.0)) < 0.0
            )
            if (
                choosy
                and int(a[i, Agent.TYPE]) != PEDESTRIAN
                and int(a[j, Agent.TYPE]) != PEDESTRIAN
                and 0.0 < turn.x < 0.995
            ):
                found = found or offset.norm() < 4.0 + 0.7 * ti.max(mine, theirs)  # a bend may bring them together
            if found:
                break
    return found


@ti.func
def _start_speed_limit(s: Static, i: int, stage: int, slot: int) -> float:
    """In a rollout the ranges' lower ends bound it, so that every rollout of a fan-out has the same start."""
    a = ti.static(s.agents)
    wanted, gain = s.slots[stage, slot, _SPEED_LIMIT], s.slots[stage, slot, _TOP_SPEED]
    if s.tuning[Tuning.TRAINING] > 0:
        wanted, gain = a[i, P.speed_limit_mps], a[i, P.top_speed]
    limit = ti.min(a[i, P.start_speed_mps], wanted, base_speed_cap(int(a[i, Agent.TYPE])) * gain)
    limit = ti.select(s.slots[stage, slot, Slot.SPEED_ASKED] > 0, a[i, P.start_speed_mps], limit)
    return ti.select(s.slots[stage, slot, Slot.OBSTACLE] > 0, 0.0, limit)


@ti.func
def _manner(s: Static, i: int, stage: int, slot: int, key: Key) -> int:
    """How a training spawn departs from the centre of its lane, as logged agents do."""
    a = ti.static(s.agents)
    manner, kind, still = _TIDY, int(a[i, Agent.TYPE]), s.slots[stage, slot, Slot.OBSTACLE] > 0
    if int(s.slots[stage, slot, Slot.PLACING]) == Placing.MAP:
        share = s.tuning[Tuning.COMPANION_SHARE] * ti.select(kind == OTHER, 2.5, flag(still or kind == PEDESTRIAN))
        if s.slots[stage, slot, Slot.RANK] > 0 and uniform(key, 6) < share:
            manner = ti.select(a[i - 1, Agent.ALIVE] > 0, _COMPANION, _TIDY)
        elif not still and uniform(key, 2) < s.tuning[Tuning.START_JITTER]:
            manner = ti.select(uniform(key, 7) < ti.select(kind == PEDESTRIAN, 0.5, 0.12), _ASTRAY, _SKEWED)
    return manner


@ti.func
def _candidate(s: Static, i: int, spot: int, dice: Key, manner: int, speed: float):
    """A pose near a spot: x, y, z, heading and speed."""
    a = ti.static(s.agents)
    kind, p, z, heading = (
        int(a[i, Agent.TYPE]),
        pair(s.spots, spot, Spot.X),
        s.spots[spot, Spot.Z],
        s.spots[spot, Spot.HEADING],
    )
    shift, swing = (
        vec2(uniform(dice, 1) * s.spots[spot, Spot.SLIDE], 0.0),
        2.0 * vec2(uniform(dice, 3), uniform(dice, 4)) - 1.0,
    )
    turn, pace = 0.0, speed
    if manner == _SKEWED:
        rough = ti.select(kind == PEDESTRIAN, 3.0, 1.0) * uniform(dice, 2)
        shift.y, turn = 1.5 * rough * swing.x, rough * swing.y * ti.min(0.5, 1.0 / (speed + 1.0))
    elif manner == _ASTRAY:
        shift.y, turn, pace = 8.0 * swing.x, ti.select(kind == PEDESTRIAN, 3.0, 1.3) * swing.y, ti.min(speed, 3.0)
    elif manner == _COMPANION:
        p, z, heading = pair(a, i - 1, Agent.X), a[i - 1, Agent.Z], a[i - 1, Agent.HEADING]
        shift = vec2(a[i, Agent.LENGTH] + 0.8 + 2.0 * uniform(dice, 2), ti.select(kind == OTHER, 0.9, 0.15) * swing.x)
        if kind == PEDESTRIAN:
            shift, pace = vec2(1.5 * swing.x, 1.3 * swing.y), ti.min(a[i - 1, Agent.SPEED], a[i, P.speed_limit_mps])
    p += from_frame(shift, vec2(ti.cos(heading), ti.sin(heading)))
    return p, z, heading + turn, pace


@ti.func
def _place(s: Static, w: int, i: int, stage: int, slot: int, key: Key) -> int:
    a = ti.static(s.agents)
    placing, kind = int(s.slots[stage, slot, Slot.PLACING]), int(a[i, Agent.TYPE])
    count, exact = int(s.slots[stage, slot, Slot.SPOT_COUNT]), placing == Placing.EXACT
    limit, wanted_manner = _start_speed_limit(s, i, stage, slot), _manner(s, i, stage, slot, key)
    focus = vec2(s.worlds[w, World.FOCUS_X], s.worlds[w, World.FOCUS_Y])
    radius = float(s.worlds[w, World.FOCUS_RADIUS])
    if kind == PEDESTRIAN and s.tuning[Tuning.TRAINING] > 0:  # in some worlds they make a crowd
        radius *= 0.15 + 0.85 * uniform(s.worlds[w, World.START_SEED], 9) ** 2
    speed_asked = s.slots[stage, slot, Slot.SPEED_ASKED] > 0
    least_mps = ti.select(speed_asked, s.slots[stage, slot, _START_SPEED], 0.0)
    full_tries = ti.select(speed_asked, _FULL_ASKED_SPEED_TRIES, _FULL_SPEED_TRIES)
    slowing_tries = ti.min(_SLOWING_TRIES, 0.9 * (SPAWN_TRIES - full_tries))
    outcome = int(Outcome.NO_PLACE)
    for attempt in range(ti.select(count > 0, ti.select(exact, 1, SPAWN_TRIES), 0)):
        dice, choosy = mix(key, 2000 + attempt), attempt < _CHOOSY_TRIES and not exact
        manner = ti.select(wanted_manner == _COMPANION and attempt > 4, _TIDY, wanted_manner)
        spot = int(s.slots[stage, slot, Slot.SPOTS]) + int(uniform(dice, 0) * count)
        if choosy and manner != _COMPANION:
            outside = placing == Placing.MAP and (pair(s.spots, spot, Spot.X) - focus).norm() > radius
            if outside or s.spots[spot, Spot.FIT] < a[i, Agent.LENGTH] + 0.3 or s.spots[spot, Spot.SPEED] < least_mps:
                continue
        asked = ti.select(speed_asked, limit, s.spots[spot, Spot.SPEED])
        if not exact:
            slowed = clamp(1.0 - (attempt - full_tries) / slowing_tries, 0.0, 1.0)
            asked = ti.min(s.spots[spot, Spot.SPEED], limit) * slowed
        p, z, heading, speed = _candidate(s, i, spot, dice, manner, asked)
        forward = vec2(ti.cos(heading), ti.sin(heading))
        outcome = Outcome.PLACED
        if not exact and manner != _ASTRAY and (kind == VEHICLE or kind == CYCLIST):
            for step in range(ti.select(manner == _SKEWED, 3, 1)):
                if box_off_road(s, w, p + 0.4 * step * speed * forward, z, forward, half_size(s, i) + 0.1):
                    outcome = Outcome.OFF_ROAD
        if outcome == Outcome.PLACED and (not exact or s.worlds[w, World.TICK] > 0):
            beside = ti.select(manner == _COMPANION and kind == PEDESTRIAN, i - 1, -1)  # logged boxes overlap too
            if _conflicts(s, w, i, p, z, forward, speed, choosy and manner != _COMPANION, beside):
                outcome = Outcome.OVERLAP
        if outcome == Outcome.PLACED:
            a[i, Agent.X], a[i, Agent.Y], a[i, Agent.Z] = p.x, p.y, z
            set_motion(s, i, heading, ti.select(s.slots[stage, slot, Slot.OBSTACLE] > 0, 0.0, speed))
            break
    return outcome


@ti.func
def _launch(s: Static, w: int, i: int, stage: int, slot: int, key: Key) -> None:
    a = ti.static(s.agents)
    speed, aim = ti.abs(a[i, Agent.SPEED]), int(s.slots[stage, slot, Slot.AIM])
    a[i, Agent.START_SPEED] = a[i, Agent.SPEED]
    a[i, Agent.SPEED_CAP] = base_speed_cap(int(a[i, Agent.TYPE])) * a[i, P.top_speed]
    a[i, Agent.STROLLING] = flag(int(s.slots[stage, slot, Slot.PLACING]) == Placing.EXACT and speed > 0.5)
    a[i, Agent.PACE] = ti.min(a[i, P.speed_limit_mps], a[i, Agent.SPEED_CAP])
    if int(a[i, Agent.TYPE]) == VEHICLE:
        a[i, Agent.PACE] = ti.min(a[i, Agent.PACE], _LANELESS_MPS)
    a[i, Agent.ROLLED_M], a[i, Agent.OPEN_LINE] = ti.select(speed < STOPPED_MPS, 0.0, FAR), -1
    a[i, Agent.TARGET], a[i, Agent.UNDER_WAY] = -1, s.slots[stage, slot, Slot.UNDER_WAY]
    if aim == Aim.AUTHORED:
        a[i, Agent.TARGET] = s.slots[stage, slot, Slot.TARGETS] + int(
            uniform(key, 3) * s.slots[stage, slot, Slot.TARGET_COUNT]
        )
    elif aim == Aim.MAP and uniform(key, 4) < s.tuning[Tuning.MASKED_SHARE]:
        aim = Aim.MASKED
    elif aim == Aim.MAP and uniform(key, 5) < s.tuning[Tuning.NO_GOAL_SHARE]:
        aim = Aim.NONE
        set_motion(s, i, a[i, Agent.HEADING], 0.0)
    a[i, Agent.AIM], a[i, Agent.ALIVE], a[i, Agent.REPLAN] = aim, 1, 1
    a[i, Agent.GOAL_LEAST] = s.slots[stage, slot, SLOT_RANGE["goal_distance_m"]]
    a[i, Agent.GOAL_MOST] = s.slots[stage, slot, SLOT_RANGE["goal_distance_m"] + 1]
    a[i, Agent.NODE], a[i, Agent.END_S], a[i, Agent.EXIT_S], a[i, Agent.CONTROL_S] = -1, FAR, FAR, FAR
    a[i, Agent.NODES], a[i, Agent.SCRIPT] = s.slots[stage, slot, Slot.NODES], s.slots[stage, slot, Slot.SCRIPT]
    a[i, Agent.ROW] = s.slots[stage, slot, Slot.ROW] + w * s.slots[stage, slot, Slot.ROW_STRIDE]


@ti.func
def _retires(s: Static, i: int) -> Flag:
    """In training: out of time, past an exit, or done with standing."""
    a = ti.static(s.agents)
    rested = int(a[i, Agent.AIM]) == Aim.NONE and a[i, Agent.STANDING] * 10.0 >= _STAY_STEPS
    over = a[i, Agent.AGE] >= s.tuning[Tuning.EPISODE_STEPS] or has(a[i, Agent.HISTORY], Event.EXIT) or rested
    return over and int(a[i, Agent.DRIVER]) != Driver.STILL


@ti.kernel
def spawn(
    edges: Floats2,
    tiles: Ints2,
    index: Ints1,
    field: Field,
    slots: Floats3,
    spots: Floats2,
    tuning: Floats1,
    worlds: Ints2,
    agents: Floats2,
    finished: Ints2,
):
    """`finished` gets the type and events of every episode that this call replaces, and zeros elsewhere."""
    s = ti.static(
        bundle(edges=edges, tiles=tiles, index=index, field=field, slots=slots, spots=spots, tuning=tuning,
               worlds=worlds, agents=agents)
    )  # fmt: skip
    spread(2)
    for w in range(worlds.shape[0]):
        stage, tick = worlds[w, World.STAGE], worlds[w, World.TICK]
        for slot in range(slots.shape[1]):
            i = w * slots.shape[1] + slot
            if tick == 0 or _retires(s, i):
                agents[i, Agent.ALIVE] = 0
            done = agents[i, Agent.ALIVE] == 0 and agents[i, Agent.AGE] > 0 and agents[i, Agent.ROW] >= 0
            finished[i, 0], finished[i, 1] = (
                ti.select(done, int(agents[i, Agent.TYPE]), 0),
                int(agents[i, Agent.HISTORY]),
            )
        for slot in range(slots.shape[1]):
            i = w * slots.shape[1] + slot
            if agents[i, Agent.ALIVE] == 0 and (tick == 0 or int(slots[stage, slot, Slot.DRIVER]) != Driver.STILL):
                start_key = mix(mix(worlds[w, World.START_SEED], slot), tick)
                key = mix(mix(worlds[w, World.SEED] + 2, slot), tick)
                low, high = slots[stage, slot, Slot.COUNT_LOW], slots[stage, slot, Slot.COUNT_HIGH]
                count = low + uniform(worlds[w, World.START_SEED] + 1, int(slots[stage, slot, Slot.GROUP])) * (
                    high - low + 1
                )
                _draw_parameters(s, i, stage, slot, start_key, key)
                outcome = int(Outcome.NOT_REQUESTED)
                if slots[stage, slot, Slot.RANK] < int(count):
                    outcome = _place(s, w, i, stage, slot, start_key)
                agents[i, Agent.OUTCOME] = outcome
                if outcome == Outcome.PLACED:
                    _launch(s, w, i, stage, slot, key)
