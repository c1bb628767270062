"""Authored actions as the kernels read them, and what an agent keeps while it carries them out."""

from enum import IntEnum, auto

from shred_sim.engine.scenario_tables import Parameters
from shred_sim.engine.tables import Group, Record, point, real, whole

NO_SPEED = -1.0  # of a path's point that has none
ANY_CHANGE = -1  # in place of a light's state
ON_LANE_M, ON_LANE_COS = 2.5, 0.866  # a script takes up a lane whose centre is this near, and within 30° of its heading


class When(IntEnum):
    AT_ONCE = 0
    TIME_S = auto()
    AFTER_S = auto()
    DISTANCE_M = auto()
    GAP_M = auto()
    TTC_S = auto()
    ENTERS = auto()
    LIGHT = auto()


class Deed(IntEnum):
    """Those up to MEET take time."""

    NONE = 0
    SPEED = auto()
    LANE_CHANGE = auto()
    PATH = auto()
    MEET = auto()
    GOAL = auto()
    CONTROLLER = auto()
    RANGES = auto()


class TriggerRow(Record):
    kind = whole()
    value = real()
    first_watched = whole()  # slots of its world; -1 for the agent itself
    watched_count = whole()
    first_corner = whole()  # of a region's outline, in the table of script steps
    corner_count = whole()
    light = whole()
    line = whole()  # the node of a light's stop line, counted within its map; -1 for none
    own_light = whole()  # that line counts only for a pedestrian without a route


class MeetingRow(Record):
    other = whole()  # slot of its world, or -1
    xy = point()
    other_xy = point()
    has_other_xy = whole()
    has_impact = whole()
    impact = real()  # from the middle of the other's front, as a share of its width
    steady_m = real()


class ActionRow(Record):
    when = Group(TriggerRow)
    deed = whole()
    speed = real()  # to reach; for a meeting, 0 leaves it open
    rate = real()  # of a speed in m/s², or the peak of a lane change in m/s,
    seconds = real()  # unless this is given
    side = whole()  # LEFT or RIGHT, in the compiled map
    first_point = whole()  # of a path, in the table of script steps
    point_count = whole()
    sets_speed = whole()  # some of those have one
    meeting = Group(MeetingRow)
    goal_mode = whole()
    first_target = whole()
    target_count = whole()
    driver = whole()
    low = Group(Parameters)  # above `high` for one that stays as it is
    high = Group(Parameters)


class Way(IntEnum):
    """What a scripted agent follows."""

    UNDECIDED = 0
    HEADING = auto()
    LANE = auto()
    PATH = auto()


class Script(Record):
    """An agent's progress through its actions, and the motion that they ask of it."""

    fired = whole()  # actions so far
    due = whole()  # and how many more fire in this step
    failed = whole()  # a bit for each that could not be carried out
    awaited = whole()  # the deed of the last one, until that has ended,
    ended_at = whole()  # and the age at which it did
    seen_control = whole()  # by a trigger that waits for a light to change
    seen_light = whole()
    drove = whole()  # the script made the last step
    hands_over = whole()  # after this step,
    next_driver = whole()  # to this one
    keeps_goal = whole()  # it has one, which rests while it has no use for a route

    way = whole()
    cursor = whole()  # the node or path point that it is heading for; -1 past the last
    path_end = whole()
    passed = point()  # where the present leg starts,
    leg = point()  # and its direction
    course = real()  # its heading, but for a lane change
    offset = real()  # to the left of its way

    from_offset = real()
    to_offset = real()
    changed = real()  # the share of a lane change's time that has passed,
    change_per_step = real()  # or 0 here if there is none
    crosses = whole()  # its way is still the lane that it leaves,
    side = whole()  # on this side

    pace = whole()  # the deed that decides its speed
    to_speed = real()
    rate = real()
    paced_point = whole()  # of its path: the next that may have a speed
    meeting = whole()  # which of its actions that is
    committed = whole()  # it no longer adapts to the other
    fastest = real()  # during the meeting
