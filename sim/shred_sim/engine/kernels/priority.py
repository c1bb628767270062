"""Right of way between agents: who meets whom at a conflict, which of them is to wait, and by what margin.

It is only measured here. The policy observes it and the reward pays for heeding it; nothing brakes for the agent.
"""

from shred_sim.engine.agent_types import BEND_SPEED_FACTOR, STANDSTILL_GAP_M
from shred_sim.engine.kernels.common import PEDESTRIAN, VEHICLE, Flag, Static, clamp, has, trait
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.search import finds, search
from shred_sim.engine.kernels.sight import sees
from shred_sim.engine.kernels.stop_lines import halt_gap
from shred_sim.engine.map_tables import LEFT, ConflictFlag, NodeFlag
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, PASSAGES, SKETCH_WORDS
from shred_sim.scene.model import Light

STALLED_S = 2.0  # whoever has stood this long, and not for a light, is not waited for
_SETTING_OFF_S = 5.0
STOPPING_MPS2 = 4.0  # whoever cannot stop with this is committed
_SIGHT_M, _WALKER_SIGHT_M, _HEEDED_M = 110.0, 50.0, 70.0
_POINTS_BEHIND = 2  # its rear may still be there
_USED_ACCEL_SHARE = 0.8
_LEAST_GAP_S, _BEHIND_GAP_S = 0.4, 0.2  # left ahead of somebody without priority, and behind anybody
_PATIENCE_S = 30.0  # after this long a wait, half the accepted gap will do
_CATCHING_UP_MPS2 = 4.0  # a merge needs a second more for this much difference in speed
_MERGED_M = 3.0  # into a merge, from where the one in front can be followed
SHORT_M, _OVER_M = 0.5, 0.3  # it waits this far before a conflict, and is in it from this far over
CREPT_M = 1.2  # whoever gives way and is no further over is still to wait
_LET_IN_AFTER_S, _LET_IN_FOR_S, _LAPSE_S = 20.0, 18.0, 6.0
AT_ITS_LINE_M, _NEXT_TO_GO_M = 1.5, 8.0
_LETTING_IN_MPS2, _LETTING_IN_M = 3.2, 3.0
_SAME_JUNCTION_M = 20.0
FULL_INTRUSION_S = 2.0
_OVER_THE_MIDDLE_M, _COMING_MPS, _PULLING_OUT_M = 1.0, 1.0, 7.0


@ti.func
def _add_to_sketch(sketch: Static, path: int) -> None:
    sketch[(path >> 5) & (SKETCH_WORDS - 1)] |= 1 << (path & 31)


@ti.func
def _sketch_passages(s: Static, passages: Static) -> None:
    for k in ti.static(range(SKETCH_WORDS)):
        passages.paths[k], passages.crossed[k] = 0, 0
    for p in range(passages.count):
        _add_to_sketch(passages.paths, s.conflicts[passages.first[p]].path)
        for c in range(passages.first[p], passages.end[p]):
            _add_to_sketch(passages.crossed, s.conflicts[s.conflicts[c].twin].path)


@ti.func
def _may_meet(entry: Static, passages: Static) -> Flag:
    """It holds for all with whom it shares a conflict, and for few others."""
    crosses_its, crosses_own = 0, 0
    for k in ti.static(range(SKETCH_WORDS)):
        crosses_its |= passages.crossed[k] & entry.paths[k]
        crosses_own |= passages.paths[k] & entry.crossed[k]
    return (crosses_its != 0) & (crosses_own != 0)


@ti.func
def list_passages(s: Static, agent: Static) -> None:
    """The next paths on its route that have conflicts."""
    passages, count, last, changed = agent.passages, 0, -1, False
    for k in range(ti.max(agent.navigation.cursor - _POINTS_BEHIND, 1), agent.route.head + 1):
        point = route_point(s, agent, k)
        if has(point.flags, NodeFlag.CONFLICTS) and count < PASSAGES:
            node = s.nodes[point.node]
            if node.first_conflict != last:
                changed = changed or passages.first[count] != node.first_conflict
                passages.first[count], passages.end[count] = node.first_conflict, node.end_conflict
                passages.start_s[count] = point.at_s - node.path_m
                count, last = count + 1, node.first_conflict
    changed = changed or count != passages.count
    passages.count = count
    if changed:
        _sketch_passages(s, passages)


@ti.func
def _gaps(agent: Static, passage: int, conflict: Static):
    """Until its front enters a conflict, and until its rear has left it."""
    ahead, half = agent.passages.start_s[passage] - agent.navigation.at_s, 0.5 * agent.body.size.x
    return ahead + conflict.enter_m - half, ahead + conflict.leave_m + half


@ti.func
def travel(agent: Static, metres: float):
    """Seconds that it needs for a distance if nothing holds it up, and its speed by then."""
    speed, navigation = ti.max(agent.kinematics.speed, 0.0), agent.navigation
    accel = _USED_ACCEL_SHARE * trait(agent.body.type, "accel_cap_mps2") * agent.parameters.acceleration
    top = ti.max(ti.min(navigation.desired_speed, BEND_SPEED_FACTOR * navigation.bend_speed), speed, 0.1)
    distance = ti.max(metres, 0.0)
    reached = ti.min(ti.sqrt(speed * speed + 2 * accel * distance), top)
    return (reached - speed) / accel + (distance - (reached * reached - speed * speed) / (2 * accel)) / top, reached


@ti.func
def accepted_gap_s(agent: Static) -> float:
    return agent.parameters.accepted_gap_s / (1.0 + agent.conduct.stalled_s / _PATIENCE_S)


@ti.func
def is_committed(agent: Static, gap: float) -> Flag:
    return ti.max(agent.kinematics.speed, 0.0) ** 2 > 2 * STOPPING_MPS2 * (gap + _OVER_M)


@ti.func
def is_held(agent: Static, leave_gap: float) -> Flag:
    """By a line that comes before the end of the conflict, and at which it can still stop."""
    gap = halt_gap(agent)
    return gap < leave_gap - agent.body.size.x and not is_committed(agent, gap + 2.0)


@ti.func
def _turn(agent: Static, enter_gap: float) -> float:
    """Among equals, whoever has left their line first goes first; before that, whoever is nearer."""
    navigation = agent.navigation
    before_line = (
        navigation.light != Light.UNKNOWN and navigation.control_s - navigation.at_s < enter_gap + agent.body.size.x
    )
    return ti.select(before_line, 1e5, navigation.at_line_tick) + 0.01 * enter_gap


@ti.func
def intrudes(agent: Static) -> Flag:
    """Whether it is running a red light or stop sign, as its `rule_breaking` has it do."""
    return agent.navigation.at_s < agent.navigation.intrudes_until_s


@ti.func
def shared_conflict(s: Static, agent: Static, other: Static):
    """The agent's first conflict that lies on the other's route too and that neither has left, or -1; and the
    passage of each.
    """
    row, own, its = -1, 0, 0
    if _may_meet(s.grid[other.life.grid_place], agent.passages):
        for q in range(other.passages.count):
            first, end = other.passages.first[q], other.passages.end[q]
            for p in range(ti.select(row < 0, agent.passages.count, own + 1)):
                for c in range(agent.passages.first[p], agent.passages.end[p]):
                    twin = s.conflicts[c].twin
                    if first <= twin < end and (row < 0 or p < own or (p == own and c < row)):
                        if _gaps(agent, p, s.conflicts[c])[1] > 0.0 and _gaps(other, q, s.conflicts[twin])[1] > 0.0:
                            row, own, its = c, p, q
                            break
    return row, own, its


@ti.func
def _sets_off_before(agent: Static, other: Static) -> Flag:
    """Of two who have stalled, and so would not wait for each other, the one who was first free to go."""
    own, its = agent.conduct, other.conduct
    earlier = own.released_s > its.released_s or (own.released_s == its.released_s and own.stalled_s > its.stalled_s)
    sets_off = ti.min(own.stalled_s, its.stalled_s) >= STALLED_S and 0.0 < own.released_s < _SETTING_OFF_S
    return sets_off and earlier and not (intrudes(agent) and agent.body.type == VEHICLE)


@ti.func
def meeting(s: Static, agent: Static, other: Static):
    """Of their first conflict: its row or -1; 1 if the agent gives way, -1 if the other does, and 0 if the other is
    held, queued or stalled; the gap of each to it; and the seconds that the agent has to spare, ahead of the other or
    behind.
    """
    row, own, its = shared_conflict(s, agent, other)
    gives_way, enter, its_enter, spare_s = 0, 0.0, 0.0, FAR
    if row >= 0:
        conflict = s.conflicts[row]
        enter, leave = _gaps(agent, own, conflict)
        its_enter, its_leave = _gaps(other, its, s.conflicts[conflict.twin])
        sets_off_first = _sets_off_before(other, agent)
        is_coming = other.conduct.stalled_s < STALLED_S and other.navigation.last_queue_gap > its_enter
        if not is_held(other, its_leave) and (is_coming or sets_off_first):
            gives_way = conflict.gives_way
            if sets_off_first:
                gives_way = 1
            elif intrudes(agent) != intrudes(other):
                gives_way = ti.select(intrudes(agent), 1, -1)
            elif gives_way == 0:
                gives_way = ti.select(_turn(agent, enter) > _turn(other, its_enter), 1, -1)
            gap_s = ti.select(gives_way > 0, accepted_gap_s(agent), _LEAST_GAP_S)
            merges = has(conflict.flags, ConflictFlag.MERGE)
            its_arrival = ti.select(merges, its_leave - other.body.size.x, its_enter)
            its_passing = ti.select(merges, ti.min(its_enter + other.body.size.x + _MERGED_M, its_leave), its_leave)
            clear_s, speed = travel(agent, leave)
            arrives_s, its_speed = travel(other, its_arrival)
            gap_s += ti.select(merges, ti.max(its_speed - speed, 0.0) / _CATCHING_UP_MPS2, 0.0)
            behind_s = travel(agent, enter)[0] - travel(other, its_passing)[0] - _BEHIND_GAP_S
            spare_s = ti.max(arrives_s - clear_s - gap_s, ti.select(its_passing < 0.0, FAR, behind_s))
    return row, gives_way, enter, its_enter, spare_s


@ti.func
def survey_junction(s: Static, agent: Static) -> None:
    """The next run of conflicts with no room to stand between them, and the first at which it may have to give way."""
    junction, length = agent.junction, agent.body.size.x
    inside, nearest, entry_gap, exit_gap, yield_gap = False, FAR, FAR, FAR, FAR
    for p in range(agent.passages.count):
        for c in range(agent.passages.first[p], agent.passages.end[p]):
            conflict = s.conflicts[c]
            enter, leave = _gaps(agent, p, conflict)
            on_foot = has(conflict.flags, ConflictFlag.CROSSWALK)
            in_own_lane = has(conflict.flags, ConflictFlag.MERGE) and conflict.gives_way < 0
            if leave > 0.0:
                nearest = ti.min(nearest, enter)
                if enter < -_OVER_M:
                    inside = inside or not (on_foot or in_own_lane)
                else:
                    if entry_gap == FAR and not in_own_lane:
                        entry_gap, exit_gap = enter, leave
                    if entry_gap < FAR and enter < exit_gap + STANDSTILL_GAP_M:
                        exit_gap = ti.max(exit_gap, leave)
                    if conflict.gives_way >= 0 and not has(
                        conflict.flags, ConflictFlag.CROSSWALK | ConflictFlag.SIGNALLED
                    ):
                        yield_gap = ti.min(yield_gap, enter)
    junction.inside, junction.conflict_gap, junction.yield_gap = inside, nearest, yield_gap
    junction.entry_gap, junction.exit_gap = ti.select(inside, FAR, entry_gap), exit_gap - length


@ti.func
def _lets_in(agent: Static, other: Static, enter_gap: float, its_enter_gap: float) -> Flag:
    """One who has waited long for a gap is let in by those who can stop. That lapses, in case it cannot go."""
    waited_s = other.conduct.stalled_s - _LET_IN_AFTER_S
    is_due = waited_s > 0.0 and waited_s % (_LET_IN_FOR_S + _LAPSE_S) < _LET_IN_FOR_S
    is_ready = other.navigation.last_wait_gap < AT_ITS_LINE_M and its_enter_gap < _NEXT_TO_GO_M
    is_ready = is_ready and not intrudes(other)
    can_stop = ti.max(agent.kinematics.speed, 0.0) ** 2 < 2 * _LETTING_IN_MPS2 * enter_gap
    return is_due and is_ready and can_stop and agent.body.type == VEHICLE and other.body.type != PEDESTRIAN


@ti.func
def heed_others(s: Static, world: Static, agent: Static) -> None:
    """Where it is to wait, if anywhere, and how badly it is getting in the way of somebody with priority."""
    junction, p = agent.junction, agent.kinematics.xy
    wait_gap, least_spare_s, intrusion = FAR, FAR, 0.0
    if junction.conflict_gap < _HEEDED_M:
        near = search(s, world, agent, p, ti.select(agent.body.type == PEDESTRIAN, _WALKER_SIGHT_M, _SIGHT_M))
        while finds(s, near, _may_meet, agent.passages):
            other = s.agents[s.grid[near.place].agent]
            conflict, gives_way, enter, its_enter, spare_s = meeting(s, agent, other)
            if conflict < 0:
                continue
            lets_in = s.conflicts[conflict].gives_way < 0 and _lets_in(agent, other, enter, its_enter)
            heeded = gives_way > 0 or (gives_way < 0 and is_committed(other, its_enter))
            if not (lets_in or heeded):
                continue
            if not sees(s, world, agent, other):
                continue
            if lets_in:
                wait_gap = ti.min(wait_gap, ti.max(enter - _LETTING_IN_M, 0.0))
                least_spare_s = ti.min(least_spare_s, -FULL_INTRUSION_S)
            if heeded:
                least_spare_s = ti.min(least_spare_s, ti.select(enter < _HEEDED_M, spare_s, FAR))
                if spare_s < 0.0 and not is_committed(agent, enter + ti.select(gives_way > 0, CREPT_M, 0.0)):
                    earlier = gives_way > 0 and 0.0 < enter - junction.yield_gap < _SAME_JUNCTION_M
                    earlier = earlier and not is_committed(agent, junction.yield_gap)
                    wait_gap = ti.min(wait_gap, ti.select(earlier, junction.yield_gap, enter) - SHORT_M)
                elif gives_way > 0:
                    intrusion = ti.max(intrusion, clamp(-spare_s / FULL_INTRUSION_S, 0.0, 1.0))
    junction.waits_for_somebody, junction.spare_s, junction.intrusion = wait_gap < FAR, least_spare_s, intrusion
    if junction.room_beyond_m < 0.0 and not is_committed(agent, junction.entry_gap):
        wait_gap = ti.min(wait_gap, junction.entry_gap - SHORT_M)
    junction.wait_gap = wait_gap


@ti.func
def heed_oncoming(agent: Static) -> None:
    """Whoever has to pass an obstacle on the other side of the road gives way to those who come along it."""
    junction, perception, navigation, lanes = agent.junction, agent.perception, agent.navigation, agent.lanes
    junction.waits_to_pass = 0
    if perception.blocked and perception.detour > _OVER_THE_MIDDLE_M and lanes.speed_ahead[LEFT] < -_COMING_MPS:
        way_m = perception.far_end + _PULLING_OUT_M
        spare_s = (lanes.gap_ahead[LEFT] - way_m) / -lanes.speed_ahead[LEFT] - travel(agent, way_m)[0]
        spare_s -= accepted_gap_s(agent)
        junction.spare_s = ti.min(junction.spare_s, spare_s)
        if spare_s < 0.0 and navigation.offset < _OVER_THE_MIDDLE_M:
            junction.wait_gap = ti.min(junction.wait_gap, perception.first_gap - _PULLING_OUT_M)
            junction.waits_to_pass = 1
        else:
            junction.intrusion = ti.max(junction.intrusion, clamp(-spare_s / FULL_INTRUSION_S, 0.0, 1.0))
