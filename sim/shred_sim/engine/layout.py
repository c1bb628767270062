"""Columns of the tables that the kernels share. Indices and flags are stored in float tables as exact small integers.

Positions are in a chart's own frame (see `prepare.chart.Frame`), in which traffic always keeps to the right.
"""

from enum import IntEnum, auto
from typing import Any

from shred_sim.scenario.parameters import PARAMETERS

TILE_M = 16.0
BORDER_M = TILE_M  # a chart reaches twice as far beyond its map; whoever passes this far has left
CELL_M = 0.5
TILE_CELLS = 32
FIELD_RANGE_M = 8.0  # the distance field is clamped to this
FIELD_UNIT_M = 1 / 1024  # the lowest bit of a cell marks a crosswalk instead
OFF_ROAD_TILE, ON_ROAD_TILE = -1, -2  # grid entries for places far from every lane and edge
NODE_SPACING_M = 2.0
SUCCESSORS = 4
ROUTE_POINTS = 64  # a ring, so a power of two
ROUTE_AHEAD = 56
FAR = 1e6  # metres: nothing there
UNREACHABLE = 2**30  # a guide's cost, otherwise in centimetres
OFF_PATH_COST = 2.5  # what a metre away from the footways counts for on a pedestrian's way to an authored goal
LANE_CHANGE_COST_M = 8.0
VEHICLE_ROOM_M = 2.2  # a node with less room is closed to vehicles
OFF_ROAD_M = 0.1
GOAL_RADIUS_M = 2.0
STANDING_MPS = 0.3
SPAWN_TRIES = 100
THEN_MAP, THEN_STOP = -1, -2

ROAD_SEGMENTS, ROAD_SIGNALS, PAPER_NEIGHBOURS = 200, 16, 20


class Columns(IntEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> int:
        return count


class Node(Columns):
    """A point of a lane or a directed footway, about 2 m from the next."""

    X = auto()
    Y = auto()
    Z = auto()
    COS = auto()
    SIN = auto()
    NEXT = auto()  # the straightest first; -1 where there is none
    NEXT_1 = auto()
    NEXT_2 = auto()
    NEXT_3 = auto()
    LEFT = auto()  # the node abreast in the neighbouring lane
    RIGHT = auto()
    FLAGS = auto()
    CONTROL = auto()  # row of the signal or stop sign whose line is here
    LIMIT = auto()  # m/s
    BEND = auto()  # m/s at which the curve here is comfortable
    ROOM = auto()  # length of the longest vehicle that fits here
    FIT = auto()  # the same for the best way onward; faults count for less the further off they are
    CLEAR_LEFT = auto()  # m to the road edge
    CLEAR_RIGHT = auto()
    START_SPEED = auto()  # m/s from which every way onward can be taken


class NodeFlag(IntEnum):
    WALK = 1
    BIKE = 2
    CROSSWALK = 4
    JUNCTION = 8
    EXIT = 16
    ONCOMING = 32  # the next lane to the left runs the other way
    FREEWAY = 64
    ASSUMED_LIMIT = 128  # the map gives none


class Edge(Columns):
    X = auto()
    Y = auto()
    Z = auto()
    DX = auto()
    DY = auto()
    INVERSE_LENGTH_SQUARED = auto()
    START_NORMAL_X = auto()
    START_NORMAL_Y = auto()
    END_NORMAL_X = auto()
    END_NORMAL_Y = auto()


class Tile(Columns):
    """One road level of a 16 m square. Levels of a square are consecutive rows. Spans point into the index table."""

    CEILING_CM = auto()  # anything higher belongs to the next row
    HEIGHT_CM = auto()
    COLUMN = auto()
    ROW = auto()
    EDGES = auto()  # edges that touch the square, then all others that can be the nearest
    TOUCHING_END = auto()
    LANES = auto()
    WALKS = auto()
    LINES = auto()  # the lane nodes that are stop lines or exits
    END = auto()


class Item(Columns):
    """A road segment of the paper's observation, or a stop line, whose WIDTH is its control."""

    X = auto()
    Y = auto()
    Z = auto()
    COS = auto()
    SIN = auto()
    KIND = auto()
    LENGTH = auto()
    WIDTH = auto()


class Control(Columns):
    """A stop line. Its states, one a step, are in the index table: an opening, then a cycle."""

    OPENING = auto()
    OPENING_STEPS = auto()
    CYCLE = auto()
    CYCLE_STEPS = auto()


class World(Columns):
    TICK = auto()
    STAGE = auto()
    START_SEED = auto()  # placement and sizes
    SEED = auto()  # goals, ranges and actions
    CLOCK = auto()  # steps by which the signals' cycle is advanced
    GRID = auto()
    COLUMNS = auto()
    ROWS = auto()
    FOCUS_X = auto()  # whole metres; draws from the whole map keep near this point while they can
    FOCUS_Y = auto()
    FOCUS_RADIUS = auto()
    PRESENT = auto()  # agents in the sweep
    REACH_CM = auto()  # their largest half diagonal
    CELL_X = auto()  # the grid into which they are sorted, in whole metres; its cells' starts follow these columns
    CELL_Y = auto()
    CELL_M = auto()
    CELL_COLUMNS = auto()
    CELL_ROWS = auto()


class Spot(Columns):
    """A pose at which an agent may be spawned."""

    X = auto()
    Y = auto()
    Z = auto()
    HEADING = auto()
    SPEED = auto()  # the most that is safe here, or an exact start speed
    FIT = auto()
    SLIDE = auto()  # m by which the pose may move forward


class Target(Columns):
    """An authored goal."""

    X = auto()
    Y = auto()
    GUIDE = auto()  # row of the guide table: cost from every node to here
    OFFSET = auto()  # m left of the lane that leads to it
    THEN = auto()  # the next target, THEN_MAP or THEN_STOP


class Slot(Columns):
    """How a stage fills one place in a world. Each parameter's two ends follow these columns."""

    TYPE = auto()  # 0 for padding
    DRIVER = auto()
    GROUP = auto()
    RANK = auto()  # the slot is filled if this is under the count drawn for its group
    COUNT_LOW = auto()
    COUNT_HIGH = auto()
    SPOTS = auto()
    SPOT_COUNT = auto()
    PLACING = auto()
    UNDER_WAY = auto()  # has no goal of its own, but its script may move it
    OBSTACLE = auto()  # authored to stand still, so placed with no speed. A stationary baseline keeps the start
    SPEED_ASKED = auto()  # its start speed's range is authored, so no default lowers it
    AIM = auto()
    TARGETS = auto()
    TARGET_COUNT = auto()  # alternatives, of which one is drawn
    SCRIPT = auto()
    NODES = auto()  # the first node of the stage's chart
    ROW = auto()  # the policy's row for this slot in world 0, or -1
    ROW_STRIDE = auto()


class Placing(IntEnum):
    EXACT = 0
    REGION = 1
    MAP = 2


class Driver(IntEnum):
    POLICY = 0
    STILL = 1
    SCRIPT = 2
    IDM = 3
    CONSTANT_VELOCITY = 4
    EXTERNAL = 5


class Aim(IntEnum):
    MAP = 0
    NONE = 1
    AUTHORED = 2
    MASKED = 3


class Heading(IntEnum):
    """How the far end of a route grows."""

    ALONG_NODES = 0
    TO_TARGET = 1
    STRAIGHT = 2
    ENDED = 3


class Outcome(IntEnum):
    """Why a slot is empty."""

    PLACED = 0
    NOT_REQUESTED = 1
    NO_PLACE = 2
    OVERLAP = 3
    OFF_ROAD = 4


class Event(IntEnum):
    COLLISION = 1  # overlaps another box
    OFF_ROAD = 2
    RED_LIGHT = 4
    STOP_LINE = 8
    GOAL = 16
    EXIT = 32
    AUTHORED_GOAL = 64  # the last point of an authored goal
    UNREACHABLE = 128


class Agent(Columns):
    """One agent's state. Its drawn parameters follow these columns, then its reward terms' running sums."""

    X = auto()
    Y = auto()
    Z = auto()  # of the ground
    HEADING = auto()
    SPEED = auto()
    ALIVE = auto()
    EVENTS = auto()  # of this step
    COS = auto()
    SIN = auto()
    VX = auto()
    VY = auto()
    LENGTH = auto()
    WIDTH = auto()
    TYPE = auto()
    ACCEL = auto()
    LATERAL_ACCEL = auto()
    STANDING = auto()  # s
    AIM = auto()
    PLACE = auto()  # in the sweep, or -1
    DRIVER = auto()
    STEER = auto()
    JERK = auto()
    LATERAL_JERK = auto()
    SPEED_CAP = auto()
    PACE = auto()  # the wanted speed here
    STROLLING = auto()  # was placed or logged on the move, so it may be going where no footway does
    START_SPEED = auto()
    AGE = auto()  # steps
    HISTORY = auto()  # every event of this episode
    CONTACTS = auto()  # collision and off-road, as they were one step ago
    OUTCOME = auto()
    REPLAN = auto()
    CURSOR = auto()  # route point last passed
    FRACTION = auto()  # of the way to the next
    S = auto()  # m along the route
    OFFSET = auto()  # m left of the route
    ALIGN_COS = auto()  # heading relative to the route
    ALIGN_SIN = auto()
    NODE = auto()
    HEAD = auto()  # last route point made
    HEAD_MODE = auto()
    HEAD_NODE = auto()  # the node that it is growing towards
    HEAD_TARGET = auto()
    SHIFT = auto()  # m left of the nodes at which route points are being made
    TARGET = auto()
    GOAL_X = auto()
    GOAL_Y = auto()
    GOAL_S = auto()  # -FAR asks for a new goal
    GOAL_LEAST = auto()
    GOAL_MOST = auto()
    END_S = auto()  # where the centre is to come to rest
    EXIT_S = auto()
    LAST_TARGET_S = auto()  # where the route meets the last point of an authored goal
    CONTROL = auto()  # the next stop line
    CONTROL_S = auto()
    HAS_STOPPED = auto()
    LIGHT = auto()
    CROSSWALK_S = auto()
    BEND_SPEED = auto()
    NODES = auto()
    ROW = auto()
    SCRIPT = auto()
    EDGE_DISTANCE = auto()  # of the centre; negative on the road
    ON_CROSSWALK = auto()
    UNDER_WAY = auto()
    DETOUR = auto()  # m left of the route at which it passes what blocks the way
    BLOCKED_GAP = auto()  # m to that, while the agent is still in line with it
    LAST_X = auto()  # one step ago
    LAST_Y = auto()
    ROLLED_M = auto()  # since it last as good as stood
    OPEN_LINE = auto()  # the node of a line that it has passed and that is yet to be judged, or -1
    OPEN_TICK = auto()
    OPEN_STOPPED = auto()


class Route(Columns):
    X = auto()
    Y = auto()
    Z = auto()
    S = auto()
    NODE = auto()  # -1 off the graph
    CONTROL = auto()
    BEND = auto()
    PACE = auto()  # the most that a vehicle wants here
    FLAGS = auto()


class Sweep(Columns):
    """A world's agents cell by cell: what a search for neighbours needs, packed together."""

    X = auto()
    Y = auto()
    Z = auto()
    VX = auto()
    VY = auto()
    RADIUS = auto()
    INERT = auto()  # standing with no goal: parked, wrecked or a cone
    SLOT = auto()


class Term(Columns):
    GOAL = auto()
    COLLISION = auto()
    OFFROAD = auto()
    COMFORT = auto()
    LANE_ALIGN = auto()
    LANE_CENTRE = auto()
    VELOCITY = auto()
    REVERSE = auto()
    SURVIVAL = auto()
    STOP_LINE = auto()
    RED_LIGHT = auto()
    ROAD_INCURSION = auto()
    SPEEDING = auto()
    EDGE_PREFERENCE = auto()
    PROGRESS = auto()
    ROUTE = auto()
    HEADWAY = auto()


class Feedback(Columns):
    """What the policy's row gets back from a step."""

    REWARD = auto()
    ENDED = auto()  # this step was the episode's last
    LIVE = auto()  # the row acts in the next step
    DICE = auto()  # a uniform number with which to draw that action


class Tuning(Columns):
    TRAINING = auto()
    PENALTY_SCALE = auto()
    REVERSE_MPS = auto()
    GOAL_MAX_SPEED = auto()
    SHAPING = auto()
    HOMOGENEOUS_DYNAMICS = auto()
    LEAVE_AT_EXIT = auto()
    EPISODE_STEPS = auto()
    CRASH_ENDS_EPISODE = auto()
    MASKED_SHARE = auto()
    NO_GOAL_SHARE = auto()
    STOP_SHARE = auto()
    JAYWALK_SHARE = auto()
    START_JITTER = auto()
    COMPANION_SHARE = auto()


CELL_STARTS = len(World)
PARAM = {name: len(Agent) + k for k, name in enumerate(PARAMETERS)}
LEDGER = len(Agent) + len(PARAMETERS)
AGENT_COLUMNS = LEDGER + len(Term)
SLOT_RANGE = {name: len(Slot) + 2 * k for k, name in enumerate(PARAMETERS)}
SLOT_COLUMNS = len(Slot) + 2 * len(PARAMETERS)
