"""A long vehicle's corners swing over the oncoming lane in a tight turn, which no table of conflicts knows of.

The two then take turns. The long one gives way until it has claimed the turn, by passing the place where it would wait
or by waiting there for long; from then on, oncoming traffic is to stay out of its swing. Like the rest of right of
way, this is only measured here.
"""

from shred_sim.engine.kernels.access import index_of
from shred_sim.engine.kernels.common import Flag, Static, clamp, from_frame, to_frame, vec2
from shred_sim.engine.kernels.priority import (
    CREPT_M,
    FULL_INTRUSION_S,
    SHORT_M,
    STALLED_S,
    accepted_gap_s,
    is_committed,
    is_held,
    shared_conflict,
    travel,
)
from shred_sim.engine.kernels.routes import route_point
from shred_sim.engine.kernels.search import finds, on_level, search
from shred_sim.engine.kernels.sight import sees
from shred_sim.engine.kernels.stop_lines import halt_gap
from shred_sim.engine.map_tables import BEND_ACCEL_MPS2, NODE_SPACING_M
from shred_sim.engine.runtime import ti
from shred_sim.engine.state import FAR, OWN, Manoeuvre
from shred_sim.scene.edges import LEVEL_M

_LONG_M, _HALF_LANE_M = 5.8, 1.6
_POINTS_AHEAD, _MOST_POINTS, _POINTS_BEHIND = 22, 16, 3  # to where a swing begins, within it, and of the other's route
_SIGHT_M, _OPPOSED_COS = 90.0, -0.5
_MARGIN_M, _MARGIN_PER_LENGTH = 0.1, 0.08  # beside the other, which keeps to its route the worse the longer it is
_APPROACH_POINTS = 4
_SAME_JUNCTION_M, _HELD_M, _PATIENCE_S = 15.0, 5.0, 5.0
_RUNNING_WIDE_LENGTHS = 0.55  # it straightens up later than its route does
_STANDING_BACK_M = 2.5  # so that creeping on does not take oncoming traffic into the swing


@ti.func
def _swings_at(s: Static, agent: Static, k: int) -> Flag:
    radius_m = route_point(s, agent, k).bend_mps ** 2 / BEND_ACCEL_MPS2
    return agent.body.size.x**2 / (8.0 * radius_m) + 0.5 * agent.body.size.y > _HALF_LANE_M


@ti.func
def follow_swing(s: Static, agent: Static, fresh: Flag) -> None:
    """Find the next on its route, and claim it."""
    swing, cursor, head = agent.swing, agent.navigation.cursor, agent.route.head
    if fresh or cursor >= swing.last:
        swing.first, swing.last, swing.claimed, swing.wait_gap = 0, 0, 0, FAR
        swing.held_up, swing.cannot_go = 0, 0
        if agent.body.size.x > _LONG_M and agent.route.manoeuvre == Manoeuvre.NONE:
            first = cursor + 1
            while first < ti.min(cursor + _POINTS_AHEAD, head - 1) and not _swings_at(s, agent, first):
                first += 1
            last = first
            while last < ti.min(first + _MOST_POINTS, head - 1) and _swings_at(s, agent, last):
                last += 1
            if last > first:
                overhang = int(0.5 * agent.body.size.x / NODE_SPACING_M)  # its nose and tail are in the turn for longer
                swing.first, swing.last = ti.max(first - 1 - overhang, cursor), ti.min(last + overhang, head)
    elif swing.cannot_go and agent.conduct.stalled_s > 0.0:
        swing.claimed = 0
    elif is_committed(agent, swing.wait_gap + SHORT_M) or (swing.held_up and agent.conduct.stalled_s > _PATIENCE_S):
        swing.claimed = 1


@ti.func
def _tangent(s: Static, agent: Static, k: int) -> vec2:
    behind, ahead = ti.max(k - 1, 0), ti.min(k + 1, agent.route.head)
    return (route_point(s, agent, ahead).xy - route_point(s, agent, behind).xy).normalized(1e-6)


@ti.func
def _nearest_point(s: Static, agent: Static, p: vec2, first: int, last: int) -> int:
    nearest, least = first, FAR
    for k in range(first, last + 1):
        squared = (route_point(s, agent, k).xy - p).norm_sqr()
        if squared < least:
            nearest, least = k, squared
    return nearest


@ti.func
def _overlap(s: Static, long: Static, other: Static):
    """The gap of each to where the long one's corners reach into the other's oncoming way, and until it has left that
    again. The first is FAR if they do not.
    """
    swing, half, own, its = long.swing, 0.5 * long.body.size, vec2(FAR, -FAR), vec2(FAR, -FAR)
    first, behind = ti.max(swing.first, long.navigation.cursor), ti.max(other.navigation.cursor - _POINTS_BEHIND, 0)
    middle, around = (first + swing.last) // 2, (swing.last - first) // 2 + int(half.x / NODE_SPACING_M) + 2
    centre = route_point(s, long, middle).xy
    abreast = _nearest_point(s, other, centre, behind, other.route.head)
    if (route_point(s, other, abreast).xy - centre).norm() < around * NODE_SPACING_M:
        way_in, way_out = _tangent(s, long, ti.max(swing.first, first - _POINTS_BEHIND)), _tangent(s, long, swing.last)
        low, high = ti.max(abreast - around, behind), ti.min(abreast + around, other.route.head)
        outside = ti.select(to_frame(way_out, way_in).y > 0.0, -1.0, 1.0)
        reach_m = 0.5 * other.body.size.y + _MARGIN_M + _MARGIN_PER_LENGTH * other.body.size.x
        for k in range(first, swing.last + 1):
            point, forward = route_point(s, long, k), _tangent(s, long, k)
            for end in range(2):
                corner = point.xy + from_frame(half * vec2(1.0 - 2.0 * end, outside), forward)
                j = _nearest_point(s, other, corner, low, high)
                offset = corner - route_point(s, other, j).xy
                if offset.norm_sqr() > NODE_SPACING_M**2 + reach_m**2:
                    continue
                tangent, approach = _tangent(s, other, j), _tangent(s, other, ti.max(j - _APPROACH_POINTS, behind))
                place = to_frame(offset, tangent)
                oncoming = approach.dot(way_out) < _OPPOSED_COS or tangent.dot(way_in) < _OPPOSED_COS
                if oncoming and ti.abs(place.x) < NODE_SPACING_M and ti.abs(place.y) < reach_m:
                    its_s = route_point(s, other, j).at_s + place.x
                    own = vec2(ti.min(own.x, point.at_s), ti.max(own.y, point.at_s))
                    its = vec2(ti.min(its.x, its_s), ti.max(its.y, its_s))
    own += vec2(-1.0, 1.0) * NODE_SPACING_M - long.navigation.at_s
    its += vec2(-1.0, 1.0) * (0.5 * other.body.size.x + NODE_SPACING_M) - other.navigation.at_s
    its.x -= _RUNNING_WIDE_LENGTHS * long.body.size.x
    if own.y < 0.0 or its.y < NODE_SPACING_M:
        own.x = FAR
    elif shared_conflict(s, long, other)[0] >= 0:
        own.x = FAR
    return own, its


@ti.func
def _spare_s(agent: Static, other: Static, own: vec2, its: vec2) -> float:
    """Ahead of the other, or behind. One who stands in the overlap leaves none, and one who stands before it plenty."""
    spare_s = ti.select(is_committed(other, its.x), -FULL_INTRUSION_S, FAR)
    if other.conduct.stalled_s < STALLED_S and not is_held(other, its.y):
        ahead_s = travel(other, its.x)[0] - travel(agent, own.y)[0] - accepted_gap_s(agent)
        spare_s = ti.max(ahead_s, travel(agent, own.x)[0] - travel(other, its.y)[0])
    return spare_s


@ti.func
def _before_junction(agent: Static, gap: float) -> float:
    """Where to wait for something so far ahead: if that is at a junction, before the junction."""
    junction = agent.junction
    before = ti.select(junction.yield_gap < gap + _SAME_JUNCTION_M, junction.yield_gap, junction.entry_gap)
    return ti.select(gap - _SAME_JUNCTION_M < before < gap and not is_committed(agent, before), before, gap)


@ti.func
def _give_way(agent: Static, spare_s: float, wait_gap: float, enter_gap: float) -> Flag:
    """Whether it is to wait."""
    junction, waits = agent.junction, spare_s < 0.0 and not is_committed(agent, enter_gap)
    if waits or enter_gap > 0.0:
        junction.spare_s = ti.min(junction.spare_s, spare_s)
    if waits:
        junction.wait_gap, junction.waits_for_somebody = ti.min(junction.wait_gap, ti.max(wait_gap, -SHORT_M)), 1
    elif enter_gap > 0.0:
        junction.intrusion = ti.max(junction.intrusion, clamp(-spare_s / FULL_INTRUSION_S, 0.0, 1.0))
    return waits


@ti.func
def _swing_gap(s: Static, agent: Static) -> float:
    first = ti.max(agent.swing.first, agent.navigation.cursor - _POINTS_BEHIND)
    return route_point(s, agent, first).at_s - agent.navigation.at_s


@ti.func
def _wait_to_swing(s: Static, agent: Static, other: Static, own: vec2, its: vec2) -> None:
    """Of two who stand in each other's swing, the one who is further into its turn tries to get by."""
    swing, other_stands = agent.swing, other.conduct.stalled_s > STALLED_S
    if not (other_stands and other.swing.last > 0 and _swing_gap(s, agent) < ti.min(_swing_gap(s, other), 0.0)):
        wait_gap = ti.select(is_committed(agent, swing.wait_gap + CREPT_M), own.x - SHORT_M, swing.wait_gap)
        if _give_way(agent, _spare_s(agent, other, own, its), wait_gap, own.x):
            swing.held_up, swing.cannot_go = 1, swing.cannot_go or other_stands


@ti.func
def _stay_out_of_swing(agent: Static, long: Static, own: vec2, its: vec2) -> None:
    spare_s = ti.select(long.conduct.stalled_s > 0.0, -FULL_INTRUSION_S, _spare_s(agent, long, own, its))
    _give_way(agent, spare_s, _before_junction(agent, own.x - _STANDING_BACK_M) - SHORT_M, own.x)


@ti.func
def _take_turns(s: Static, world: Static, agent: Static, other: Static, swings: Flag) -> None:
    """With one other, about the agent's own swing or else the other's."""
    long = s.agents[ti.select(swings, index_of(agent), index_of(other))]
    oncoming = s.agents[ti.select(swings, index_of(other), index_of(agent))]
    swinging, passing = _overlap(s, long, oncoming)
    if swinging.x < 0.5 * FAR:
        long_first = is_committed(long, swinging.x) or (long.swing.claimed and not is_committed(oncoming, passing.x))
        if swings != long_first:
            if sees(s, world, agent, other):
                if swings:
                    _wait_to_swing(s, agent, other, swinging, passing)
                else:
                    _stay_out_of_swing(agent, other, passing, swinging)


@ti.func
def _may_go_first(s: Static, long: Static) -> Flag:
    """Whether it has a swing that it has claimed, or before which it cannot stop."""
    first = route_point(s, long, ti.max(long.swing.first, long.navigation.cursor))
    gap = first.at_s - NODE_SPACING_M - long.navigation.at_s
    return long.swing.last > 0 and (long.swing.claimed != 0 or is_committed(long, gap))


@ti.func
def _either_swings(entry: Static, swings: Flag, z: float) -> Flag:
    return (swings | (entry.swings != 0)) & (entry.rolls_on_route != 0) & on_level(entry, z, LEVEL_M)


@ti.func
def heed_swings(s: Static, world: Static, agent: Static) -> None:
    swing, p = agent.swing, agent.kinematics.xy
    if swing.last > 0:
        swing.wait_gap, swing.held_up = _before_junction(agent, _swing_gap(s, agent)) - SHORT_M, 0
        swing.cannot_go = ti.min(agent.junction.wait_gap, halt_gap(agent), agent.lanes.gap_ahead[OWN]) < _HELD_M
    near = search(s, world, agent, p, _SIGHT_M)
    while finds(s, near, _either_swings, swing.last > 0, agent.kinematics.z):
        other = s.agents[s.grid[near.place].agent]
        for swings in range(ti.select(_may_go_first(s, other), 0, 1), ti.select(swing.last > 0, 2, 1)):
            _take_turns(s, world, agent, other, swings == 1)
