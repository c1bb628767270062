"""The tables of a compiled scenario: who may appear, where, and where they are to go."""

from enum import IntEnum

from shred_sim.engine.tables import Group, Record, point, real, whole
from shred_sim.scenario.controllers import Controller
from shred_sim.scenario.parameters import PARAMETERS

UNREACHABLE = 2**30  # a cost-to-go, otherwise in centimetres
OFF_PATH_COST = 2.5  # what a metre away from the footways counts for on a pedestrian's way to an authored goal
LANE_CHANGE_COST_M = 8.0
THEN_MAP, THEN_STOP = -1, -2

Parameters = Record.with_columns("Parameters", {name: real() for name in PARAMETERS})


class Placing(IntEnum):
    EXACT = 0
    REGION = 1
    MAP = 2
    FLOW = 3  # the slot starts empty, and holds one agent of its flow after another


class Driver(IntEnum):
    """What moves an agent."""

    POLICY = 0
    STILL = 1
    LOG = 2
    IDM = 3
    CONSTANT_VELOCITY = 4
    EXTERNAL = 5
    SCRIPT = 6
    MODEL = 7


DRIVERS = {controller: Driver[controller.name] for controller in Controller}
# A bit for each of those whom `kernels.scripted` moves.
RULED = sum(1 << driver for driver in (Driver.LOG, Driver.IDM, Driver.CONSTANT_VELOCITY, Driver.EXTERNAL, Driver.MODEL))


class GoalMode(IntEnum):
    MAP = 0
    NONE = 1
    AUTHORED = 2
    MASKED = 3  # has map goals, and does not see them


class Slot(Record):
    """How one place in a world is filled."""

    type = whole()  # 0 for padding
    driver = whole()  # at the start
    drivers = whole()  # a bit for each that it may have
    identity = whole()  # a hash of who it is, from which all of its draws follow
    group_identity = whole()  # the same for its region, whose count is drawn
    rank = whole()  # the slot is filled if this is under that count
    least_count = whole()
    most_count = whole()
    placing = whole()
    first_pose = whole()
    pose_count = whole()
    widened = whole()  # in training, it draws some parameters from their widest ranges
    brief = whole()  # and its episodes are of the shortest kind
    obstacle = whole()  # authored to stand still, so placed with no speed. A stationary baseline keeps the start
    under_way = whole()  # has no goal of its own, but its script may move it
    speed_asked = whole()  # its start speed's range is authored, so no default lowers it
    leaves_at_exit = whole()  # after a log start agents go on instead, since the realism metric needs every step
    goal_mode = whole()
    rests = whole()  # see `state.Goal`
    first_target = whole()
    target_count = whole()  # alternatives, of which one is drawn
    keeps_goal = whole()  # it starts without a route, and has that goal or map goals once it has one
    first_action = whole()
    action_count = whole()
    in_cast = whole()  # it has actions, or another's watch it
    first_script_step = whole()
    script_steps = whole()
    heading_offset = real()  # its heading in the source, less its mirrored one here: a logged heading may differ by π
    row = whole()  # among the observations and actions, in world 0; -1 if it has none
    row_stride = whole()  # from one world to the next
    low = Group(Parameters)
    high = Group(Parameters)


class SpawnPose(Record):
    xy = point()
    z = real()
    heading = real()
    speed = real()  # the most that is safe here, or an exact start speed
    from_history = whole()  # a logged start, which has these as well:
    accel = real()
    curvature = real()  # to the left, in 1/m
    has_stood = whole()  # in the last second, as a stop sign asks
    party = whole()  # the same for those who walk together; 0 for one who is alone
    pause_chance = real()  # that it begins with a pause
    pull_out_chance = real()  # that it sets off although it is parked
    fit_m = real()  # the longest vehicle that has a way onward
    slide_m = real()  # by which the pose may move forward


class Target(Record):
    """An authored goal."""

    xy = point()
    forward = point()  # the heading with which to stand there; zero for any
    costs = whole()  # where the cost-to-go from each node of its map starts in the cost table
    offset_m = real()  # left of the lane that leads to it
    then = whole()  # the next target, THEN_MAP or THEN_STOP


class ScriptStep(Record):
    """A step of a replayed track, a point of a path, or a corner of a region."""

    xy = point()
    z = real()  # of the ground
    heading = real()
    speed = real()
    at_m = real()  # along a path


class Entry(Record):
    """Where a flow's agents arrive and wait. Entries may share their slots."""

    identity = whole()
    per_second = real()
    pose = whole()
    first_slot = whole()
    slot_count = whole()
