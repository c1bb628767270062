"""Which side of the road a map's traffic keeps to."""

from shred_sim.scene.geometry import cross, dot
from shred_sim.scene.model import RoadMap
from shred_sim.scene.point_index import tree_of
from shred_sim.scene.polylines import Polylines


def driving_side(road: RoadMap) -> float:
    """As the map states; or else -1 if oncoming lanes lie clearly more often to the right than to the left, else +1."""
    if road.driving_side:
        return float(road.driving_side)
    lines = Polylines.of([lane.points for lane in road.lanes if len(lane.points) > 1]).resampled(3.0)
    points, forward = lines.points[:, :2], lines.tangents()
    a, b = tree_of(points).query_pairs(7.5, output_type="ndarray").T
    opposed = dot(forward[a], forward[b]) < -0.97
    lateral = cross(forward[a], points[b] - points[a])[opposed]
    return -1.0 if (lateral < -1.5).sum() > 2 * (lateral > 1.5).sum() + 10 else 1.0
