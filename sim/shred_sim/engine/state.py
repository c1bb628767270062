"""What changes as worlds are played. Distances are in metres, speeds in m/s and angles in radians."""

from enum import IntEnum

from shred_sim.engine.action_tables import Script
from shred_sim.engine.scenario_tables import Parameters
from shred_sim.engine.tables import Group, Record, point, real, whole
from shred_sim.rewards import TERMS

FAR = 1e6  # nothing there
STANDING_MPS = 0.3
ROUTE_POINTS = 64  # a ring, so a power of two
MOST_NEIGHBOURS = 8
PASSAGES = 5
SKETCH_WORDS = 2  # of a set of paths, with one bit for each; several paths share a bit
CORRIDORS, OWN = 3, 2  # the lanes to the LEFT and to the RIGHT, and the agent's own


class Kinematics(Record):
    xy = point()
    z = real()  # of the ground
    heading = real()
    forward = point()  # its cosine and sine
    speed = real()
    accel = real()
    lateral_accel = real()
    jerk = real()
    lateral_jerk = real()
    steer = real()
    standing_s = real()


class Body(Record):
    type = whole()
    driver = whole()
    size = point()  # length and width
    speed_cap = real()


class Outcome(IntEnum):
    """Why a slot is empty."""

    PLACED = 0
    NOT_REQUESTED = 1
    NO_PLACE = 2
    OVERLAP = 3
    OFF_ROAD = 4


class Life(Record):
    """One agent's time in its slot."""

    present = whole()
    age = whole()  # steps; -1 while it is about to enter
    driven_from = whole()  # the age at which its present driver took over from a script; else 0
    events = whole()  # of this step
    history = whole()  # every event so far
    contacts = whole()  # collision and off-road, as they were one step ago
    key = whole()  # from the rollout's seed and its identity; every draw after its start follows from this
    party_key = whole()  # the same, but shared by companions: for their route, goals and what they do at a line
    follows_partner = whole()  # the agent before it is its companion
    slot = whole()  # row of the slot table
    row = whole()  # among the observations and actions, or -1
    grid_place = whole()  # in the neighbour grid, or -1
    outcome = whole()
    entry = whole()  # for one from a flow: which of its scenario's entries it came by,
    number = whole()  # and its place in the order of arrival there, from 1


class Goal(Record):
    mode = whole()
    target = whole()  # the authored one, or -1
    xy = point()
    at_s = real()  # along the route; FAR for none, and -FAR asks for a new one
    forward = point()  # the heading with which it is to stand there; zero for any
    trying_s = real()  # to park there
    pause_s = real()  # that a pedestrian has yet to stand
    halt_s = real()  # until a vehicle that pauses goes on,
    halt_gap_m = real()  # and how far ahead it does so; FAR if it does not
    pulls_out_at = whole()  # the age at which a parked car does so; 0 for never
    drawn = whole()  # map goals so far
    rests = whole()  # an external agent that is to stay: its route goes on, so that it sees the lights,
    resting_xy = point()  # but it is told this as its goal


class Replan(IntEnum):
    NO = 0
    NEW = 1
    JAYWALK = 2
    LANE = 3  # from `head_node`, on the lane that it has chosen
    BACK = 4  # the way that it came


class Manoeuvre(IntEnum):
    NONE = 0
    JOINING = 1
    PARKING = 2


class Growth(IntEnum):
    """How the far end of a route grows."""

    ALONG_NODES = 0
    TO_TARGET = 1
    STRAIGHT = 2
    ENDED = 3
    INTO_DRIVEWAY = 4  # from `head_node`


class Route(Record):
    """The making of the route, whose points are in a ring of their own. `_s` is a distance along it."""

    replan = whole()
    manoeuvre = whole()
    hidden = whole()  # in training: others go by its motion alone, as they must with a replayed agent
    signal = whole()  # 1 or -1 in the step in which it asks for the lane to the left or right
    own_choice_s = real()  # up to here, it keeps to the lane that the agent has chosen
    plans = whole()  # routes so far
    placed_moving = whole()  # by hand or by a log, so it may be going where no footway does
    head = whole()  # the last point made
    growth = whole()
    head_node = whole()  # that it is growing towards
    head_target = whole()
    shift = real()  # left of the nodes at which points are being made
    end_s = real()  # where the centre is to come to rest
    exit_s = real()
    turn_off_s = real()  # into a driveway; 0 if it does not
    last_target_s = real()  # where it meets the last point of an authored goal


class Navigation(Record):
    """Where the agent is on its route, and what lies ahead on it."""

    cursor = whole()  # the point last passed
    fraction = real()  # of the way to the next
    at_s = real()
    offset = real()  # to the left
    alignment = point()  # cosine and sine of its heading against the route's
    node = whole()
    desired_speed = real()
    bend_speed = real()
    control = whole()  # the next stop line's
    control_s = real()
    has_stopped = whole()  # at that line
    disregards = whole()
    turns_on_red = whole()
    on_red_until_s = real()  # up to here, passing a red light after a stop is no fault
    halts = whole()  # is to stop there
    light = whole()
    at_line_tick = whole()  # when it was last at a line
    intrudes_until_s = real()  # the end of the junction whose line it disregards
    crosswalk_s = real()
    to_go = real()  # until it has joined its lane
    gain_mps = real()  # at which that has just fallen
    backs_from = whole()  # 1 or -1 while it backs out of a place to the left or right,
    turns_at_m = real()  # and the offset on that side from which it is to turn
    last_wait_gap = real()  # the junction's, kept for others to read while it is worked out anew,
    last_queue_gap = real()  # and likewise to a little beyond the rear of a leader who stands
    arc_miss_m = real()  # at low speed: how far its way, 3 m on, lies to the left of the arc that it is steering


class Passages(Record):
    """The next lanes or crosswalks of its route that have conflicts."""

    count = whole()
    first = whole(PASSAGES)  # rows of the conflict table
    end = whole(PASSAGES)
    start_s = real(PASSAGES)  # along the route
    paths = whole(SKETCH_WORDS)  # these,
    crossed = whole(SKETCH_WORDS)  # and those that they have conflicts with


class Junction(Record):
    """What right of way asks of it. A gap runs from its front, along its route, and is FAR if there is nothing."""

    inside = whole()  # in the way of another lane
    conflict_gap = real()  # to the nearest that it has not left
    entry_gap = real()  # to the next junction,
    exit_gap = real()  # and to its far side
    room_beyond_m = real()  # that would be left there behind the queue; negative if it would block the junction
    yield_gap = real()  # to where it may have to give way
    wait_gap = real()  # to where it is to wait now
    waits_for_somebody = whole()
    waits_to_pass = whole()  # an obstacle, until oncoming traffic has gone by
    clear_m = real()  # that it can go before it touches slow traffic that crosses its way,
    in_the_way = whole()  # and whose row of the agent table that is
    spare_s = real()  # the least, against those whom it has to heed
    intrusion = real()  # from 0 to 1, on somebody with priority


class Swing(Record):
    """The next turn in which a long vehicle's corners leave its lane."""

    first = whole()  # points of its route; both are 0 for none
    last = whole()
    wait_gap = real()  # to where it would wait for oncoming traffic
    held_up = whole()  # by oncoming traffic,
    cannot_go = whole()  # and by something that its claim would not clear
    claimed = whole()


class Standoff(Record):
    """While it makes room for another vehicle."""

    left_s = real()  # 0 if it does not
    other = whole()  # row of the agent table; -1 when it only practises, in training
    its_key = whole()  # since a flow may give that row to another
    backs_up = whole()  # is to do so now


class Lanes(Record):
    """The nearest in each corridor. Speeds are along the route."""

    gap_ahead = real(CORRIDORS)
    speed_ahead = real(CORRIDORS)
    gap_behind = real(CORRIDORS)
    speed_behind = real(CORRIDORS)
    leader_accel = real()
    leader_inert = whole()
    cut_in = real()
    offer_mps = real(CORRIDORS)  # the speed that each would allow over the next seconds
    better_side = whole()  # 1 or -1 if the lane to the left or right offers clearly more and has room, else 0
    better_by_mps = real()


class Conduct(Record):
    """What the rules keep from step to step."""

    last_xy = point()
    edge_distance = real()  # of the centre; negative on the road
    on_crosswalk = whole()
    rolled_m = real()  # since it last as good as stood
    stalled_s = real()  # for which it has stood or crept with no line to hold it
    released_s = real()  # of that, for which it has been free to set off
    open_line = whole()  # the node of a line that it has passed and that is yet to be judged, or -1
    open_tick = whole()
    open_stopped = whole()


class Perception(Record):
    """Whom it attends to, and the obstacles in its way. The step finds them; observations and rewards read them."""

    neighbours = whole(MOST_NEIGHBOURS)  # rows of the agent table, the most relevant first, then -1
    looks_far = whole()  # its way was blocked one step ago
    blocked = whole()
    first_gap = real()  # to the nearest of the obstacles that block it
    far_end = real()  # of the furthest
    gap_in_line = real()  # to the nearest one that it is still heading for
    way_round = point()  # offsets from the route at which it passes them, on the left and on the right
    room = point()  # the road that is left beyond those
    detour = real()  # the better of the two offsets


class Baseline(Record):
    """How it started, and what a rule that drives it keeps."""

    start_speed = real()
    from_history = whole()  # it took up from a logged one, and so has these:
    start_accel = real()
    start_curvature = real()
    has_stood = whole()  # just before a log start; it counts for a stop sign that it is at
    triggered = whole()
    accel = real()  # what IDM has decided
    lane_offset = real()  # from its route, of the lane that MOBIL is taking it to


RewardSums = Record.with_columns("RewardSums", {name: real() for name in TERMS})


class Agent(Record):
    kinematics = Group(Kinematics)
    body = Group(Body)
    life = Group(Life)
    goal = Group(Goal)
    navigation = Group(Navigation)
    route = Group(Route)
    passages = Group(Passages)
    junction = Group(Junction)
    swing = Group(Swing)
    standoff = Group(Standoff)
    lanes = Group(Lanes)
    conduct = Group(Conduct)
    perception = Group(Perception)
    baseline = Group(Baseline)
    parameters = Group(Parameters)
    reward_sums = Group(RewardSums)
    script = Group(Script)


class RoutePoint(Record):
    xy = point()
    z = real()
    at_s = real()
    node = whole()  # -1 off the graph
    control = whole()
    bend_mps = real()
    limit_mps = real()  # at which the route's sideways drift can be followed
    flags = whole()


class GridEntry(Record):
    """A world's agents cell by cell: what a search for neighbours needs, packed together."""

    xy = point()
    z = real()
    forward = point()
    velocity = point()
    radius = real()
    agent = whole()  # row of the agent table
    inert = whole()  # standing with no goal: parked, wrecked or a cone
    gone = whole()  # past an exit
    stands_in_road = whole()  # a vehicle that pedestrians walk round
    rolls_on_route = whole()  # is no pedestrian, and others know its route
    swings = whole()  # has a swing ahead
    meets = whole()  # has conflicts ahead, on a route that others know
    paths = whole(SKETCH_WORDS)  # as in `Passages`, or none unless it `meets`
    crossed = whole(SKETCH_WORDS)


class NeighbourGrid(Record):
    """In whole metres. The places at which its cells start are in a table of their own."""

    corner = whole(2)
    cell_m = whole()
    columns = whole()
    rows = whole()
    present = whole()
    largest_radius = real()
    swinging = whole()  # how many have a swing ahead


class World(Record):
    tick = whole()
    unsettled = whole()  # agents were spawned, and have yet to get routes and contacts
    start_seed = whole()  # placement and sizes
    seed = whole()  # goals, ranges, arrivals and actions
    clock = whole()  # steps by which the signals' cycle is advanced
    first_slot = whole()  # its scenario's rows in the shared tables
    first_entry = whole()
    entry_count = whole()
    first_node = whole()  # its map's
    first_square = whole()
    columns = whole()  # of its map's squares
    rows = whole()
    side = real()  # -1 if its map's frame is mirrored
    occlusion = whole()
    focus = point()  # draws from the whole map keep near this point while they can
    focus_radius = real()
    grid = Group(NeighbourGrid)


class Queue(Record):
    """Those who wait at one entry of one world."""

    next_arrival_s = real()
    arrived = whole()
    entered = whole()
    longest = whole()  # the most that have waited at once
    waited_steps = whole()  # summed over everybody
    out_of_slots = whole()  # somebody had to wait because too many of the flow were still on the map


class FinishedEpisode(Record):
    type = whole()  # 0 where none was replaced
    history = whole()


class StepOutput(Record):
    """What a row gets back from a step."""

    reward = real()
    terminated = whole()  # this step was the episode's last, and nothing follows it
    valid = whole()  # the row acts in the next step
    first = whole()  # for the first time in its agent's life, or since a script handed over
    uniform_sample = real()  # with which to draw that action


class Command(Record):
    """What drives an external agent, or one of a traffic model."""

    accel = real()
    steering = real()  # in the source's frame, left positive; for a pedestrian, a turn rate in rad/s
    has_pose = whole()  # a traffic model gives its next pose instead, in the compiled map's frame,
    xy = point()
    heading = real()
    has_height = whole()  # and perhaps the ground's height there
    z = real()


class ActionInput(Record):
    longitudinal = real()
    lateral = real()
    stop = whole()
    signal = whole()


class ParameterScaling(Record):
    """For one type: how the paper observation maps each parameter's range to [-1, 1], and its widest in training."""

    factor = Group(Parameters)
    offset = Group(Parameters)
    least = Group(Parameters)
    most = Group(Parameters)


class KernelConfig(Record):
    """Settings that the kernels read, the same for all worlds. `settings.py` describes them."""

    training = whole()
    perceives = whole()
    penalty_scale = real()
    reverse_mps = real()
    goal_max_speed_mps = real()
    homogeneous_dynamics = whole()
    capped_as_vehicles = whole()
    paid_as_vehicles = whole()
    shaping = whole()
    traffic_sense = whole()
    manoeuvres = whole()
    braking_cap_mps2 = real()
    actions_per_type = whole()  # in the table of action inputs
    first_external_row = whole()
    first_model_command = whole()  # after those of the external agents, there is one for each row of the agent table
    entries_per_world = whole()
    slots_per_world = whole()
    world_count = whole()
    agent_count = whole()
    episode_steps = whole()
    episode_spread = real()
    wide_share = real()
    crash_ends_episode = whole()
    pedestrians_go_on = whole()
    masked_share = real()
    no_goal_share = real()
    hidden_route_share = real()
    stop_share = real()
    jaywalk_share = real()
    start_jitter = real()
    companion_share = real()
    parameter_streams = whole(Parameters.width)  # a hash of each one's name, so that adding one disturbs no other
    parameter_of_start = whole(Parameters.width)  # is drawn with the start, and so shared by a fan-out's rollouts
