"""The tables of a compiled map. Positions are in its own frame, in which traffic always keeps to the right."""

from enum import IntEnum

from shred_sim.engine.tables import Record, point, real, whole

TILE_M = 16.0
BORDER_M = TILE_M  # a compiled map reaches twice as far beyond its roads; whoever passes this far has left
CELL_M = 0.5
TILE_CELLS = 32
FIELD_RANGE_M = 8.0  # the distance field is clamped to this
FIELD_UNIT_M = 1 / 1024  # the lowest bit of a cell marks a crosswalk instead
OFF_ROAD_TILE, ON_ROAD_TILE = -1, -2  # grid entries for places far from every lane and edge
OFF_ROAD_M = 0.1  # by which a corner may pass a road edge
NODE_SPACING_M = 2.0
DRIVEWAY_RADIUS_M = 5.5  # of the turn into one
BEND_ACCEL_MPS2 = 2.2  # sideways, at a node's `bend_mps`
PARALLEL_COS = 0.95  # a bay that is this nearly in line with its lane lies along the kerb
SUCCESSORS = 4
LEFT, RIGHT = 0, 1
ROAD_SEGMENTS, ROAD_SIGNALS = 200, 16  # listed for each quarter of a tile
LANE, MARKING, EDGE, CROSSWALK = 0.25, 0.5, 0.75, 1.0  # the kinds of segment


class Node(Record):
    """A point of a lane or a directed footway, about 2 m from the next. A link that is absent is -1."""

    xy = point()
    z = real()
    forward = point()
    successors = whole(SUCCESSORS)  # the straightest first
    beside = whole(2)  # the node abreast in the lane to the LEFT and to the RIGHT
    flags = whole()
    control = whole()  # the signal or stop sign whose line is here
    limit_mps = real()
    bend_mps = real()  # at which the curve here is comfortable
    room_m = real()  # length of the longest vehicle that fits here
    fit_m = real()  # the same for the best way onward; faults count for less the further off they are
    clear_m = real(2)  # to the road edge on the LEFT and on the RIGHT
    start_mps = real()  # from which every way onward can be taken
    first_conflict = whole()  # the conflicts of the whole lane or crosswalk,
    end_conflict = whole()
    path_m = real()  # and how far along that the node lies
    bay_xy = point()  # a parking bay that can be entered from here
    bay_forward = point()
    driveway_m = real()  # to the right, the far end of a driveway that a turn from here leads into; 0 for none


class NodeFlag(IntEnum):
    WALK = 1
    BIKE = 2
    CROSSWALK = 4
    JUNCTION = 8
    EXIT = 16
    ONCOMING = 32  # the next lane to the left runs the other way
    FREEWAY = 64
    ASSUMED_LIMIT = 128  # the map gives none
    CONFLICTS = 256
    BAY = 512
    CLOSING = 1024  # the lane is closed ahead, and its links sideways lead only to those that go further
    MUST_LEAVE = 2048  # the closure is so near that a route waits no longer for a gap
    TRAPPED = 4096  # every way on from here ends inside the map
    BY_CLOSURE = 8192  # so near one that a lane change has to be finished at once


class Conflict(Record):
    """One side of a place at which two paths cross or merge. Distances are along this side's path."""

    enter_m = real()
    leave_m = real()
    twin = whole()  # the row of the other side
    path = whole()  # its number within the map, among the paths that have conflicts
    gives_way = whole()  # 1 if this side does, -1 if the other does, and 0 if they are equal
    flags = whole()


class ConflictFlag(IntEnum):
    MERGE = 1
    SIGNALLED = 2
    CROSSWALK = 4


class Edge(Record):
    """A straight piece of road edge, with the road on its left."""

    start = point()
    z = real()
    along = point()  # from its start to its end
    inverse_length_squared = real()
    start_normal = point()  # away from the road
    end_normal = point()


class Tile(Record):
    """One road level of a 16 m square. Levels of a square are consecutive rows.

    Its lists lie one after another in the index table, so each ends where the next starts.
    """

    ceiling_cm = whole()  # anything higher belongs to the next row
    height_cm = whole()
    column = whole()
    row = whole()
    touching_edges = whole()
    other_edges = whole()  # that can be the nearest to some point of the square
    lanes = whole()
    walks = whole()
    lines = whole()  # the lane nodes that are stop lines or exits
    end = whole()


TILE_LISTS = ("touching_edges", "other_edges", "lanes", "walks", "lines", "end")


class Control(Record):
    """A signal or stop sign. Its states, one a step, are in the index table: an opening, then a cycle."""

    opening = whole()
    opening_steps = whole()
    cycle = whole()
    cycle_steps = whole()
    on_the_clock = whole()  # 0 if its cycle starts with the world


class RoadItem(Record):
    """A road segment or a stop line, as the paper's observation lists them."""

    xy = point()
    z = real()
    forward = point()
    kind = real()  # as observed; for a stop line, 1 at a signal and 0 at a sign
    size = point()  # of a segment: length and width
    control = whole()  # of a stop line
