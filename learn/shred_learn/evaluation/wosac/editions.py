"""Each edition's histograms and weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    name: str
    bucket: str
    weight: float
    bins: tuple[float, float, int] | None = None  # low, high, count; None for a yes-or-no feature


def _features(weights: tuple[float, ...], kinematic: tuple[tuple[float, float, int], ...]) -> tuple[Feature, ...]:
    rows = [(name, "kinematic", bins) for name, bins in zip(KINEMATIC, kinematic, strict=True)]
    others = [
        ("distance_to_nearest_object", "interactive", (-5.0, 40.0, 10)),
        ("collision_indication", "interactive", None),
        ("time_to_collision", "interactive", (0.0, 5.0, 10)),
        ("distance_to_road_edge", "map_based", (-20.0, 40.0, 10)),
        ("offroad_indication", "map_based", None),
        ("traffic_light_violation", "map_based", None),
    ]
    return tuple(
        Feature(name, bucket, w, bins) for (name, bucket, bins), w in zip([*rows, *others], weights, strict=True)
    )


KINEMATIC = ("linear_speed", "linear_acceleration", "angular_speed", "angular_acceleration")
BUCKETS = ("kinematic", "interactive", "map_based")
_RECENT = ((0.0, 25.0, 10), (-12.0, 12.0, 11), (-0.628, 0.628, 11), (-3.14, 3.14, 11))
EDITIONS = {
    2023: _features(
        (0.09,) * 5 + (0.18, 0.09, 0.09, 0.18, 0.0), ((0.0, 35.0, 10), (-15.0, 15.0, 10), *[(-31.5, 31.5, 10)] * 2)
    ),
    2024: _features((0.05,) * 4 + (0.1, 0.25, 0.1, 0.1, 0.25, 0.0), _RECENT),
    2025: _features((0.05,) * 4 + (0.1, 0.25, 0.1, 0.05, 0.25, 0.05), _RECENT),
}
UNCHECKED = {
    2023: "The 2023 edition follows a description of the old evaluator and is unchecked against official code."
}
