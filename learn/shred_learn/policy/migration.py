"""What the settings in older policy files and run folders meant."""

from msgspec import structs

from shred_sim.engine.settings import SimSettings, range_table
from shred_sim.scenario.parameters import Range
from shred_sim.scene.model import ROAD_USERS

# In version 1 the paper observation mapped 0 to -1 and these values to 1, whatever the policy's ranges were.
_READ_AS_ONE = {
    "speed_limit_mps": 35,
    "centre_bias_m": 0.45,
    "collision_weight": 10,
    "offroad_weight": 8,
    "comfort_weight": 0.02,
    "headway_weight": 0.8,
    "red_light_weight": 6,
    "stop_line_weight": 1.5,
    "speeding_weight": 4,
    "road_incursion_weight": 2,
    "route_weight": 0.08,
    "progress_weight": 0.2,
    "goal_weight": 0.2,
    "lane_align_weight": 0.0125,
    "velocity_align_weight": 0.5,
    "lane_centre_weight": 0.004,
    "velocity_weight": 0.0025,
    "reverse_weight": 0.004,
    "survival_weight": 2.5e-05,
    "edge_preference_weight": 0.01,
}
_COEFFICIENTS = dict.fromkeys(("throttle", "steering", "acceleration", "top_speed"), Range(0.5, 1.5))


def from_version_1(sim: SimSettings) -> SimSettings:
    if sim.observation != "paper":
        return sim
    observed = _COEFFICIENTS | {name: Range(0, high) for name, high in _READ_AS_ONE.items()}
    return structs.replace(sim, observed_ranges=range_table(dict.fromkeys(ROAD_USERS, observed)))
