"""What can happen to an agent in a step."""

from enum import IntEnum

import numpy as np

EVENTS_DTYPE = np.uint32  # of recorded flags; the kernels hold 31 of them


class Event(IntEnum):
    """Flags. Their values are part of the rollout file's format."""

    COLLISION = 1  # overlaps another box
    OFF_ROAD = 2
    RED_LIGHT = 4
    STOP_LINE = 8
    GOAL = 16
    EXIT = 32
    AUTHORED_GOAL = 64  # the last point of an authored goal
    UNREACHABLE = 128


CONTACTS = Event.COLLISION | Event.OFF_ROAD  # these last, while the others happen in one step
