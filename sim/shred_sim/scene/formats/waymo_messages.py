"""The Waymo Open Motion Dataset's protocol buffers, declared from their field numbers."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# "number name type"; * marks a repeated field and + a packed one. Enums are read as integers.
_MESSAGES = {
    "Scenario": "1 timestamps_seconds double*, 2 tracks Track*, 5 scenario_id string, 6 sdc_track_index int32,"
    "7 dynamic_map_states DynamicMapState*, 8 map_features MapFeature*, 10 current_time_index int32,"
    "11 tracks_to_predict RequiredPrediction*",
    "Track": "1 id int32, 2 object_type int32, 3 states ObjectState*",
    "ObjectState": "2 center_x double, 3 center_y double, 4 center_z double, 5 length float, 6 width float,"
    "7 height float, 8 heading float, 9 velocity_x float, 10 velocity_y float, 11 valid bool",
    "RequiredPrediction": "1 track_index int32",
    "DynamicMapState": "1 lane_states LaneState*",
    "LaneState": "1 lane int64, 2 state int32, 3 stop_point MapPoint",
    "MapFeature": "1 id int64, 3 lane LaneCenter, 4 road_line Line, 5 road_edge Line, 7 stop_sign StopSign,"
    "8 crosswalk Area, 9 speed_bump Area, 10 driveway Area",
    "MapPoint": "1 x double, 2 y double, 3 z double",
    "LaneCenter": "1 speed_limit_mph double, 2 type int32, 8 polyline MapPoint*, 10 exit_lanes int64+,"
    "11 left_neighbors LaneNeighbor*, 12 right_neighbors LaneNeighbor*",
    "LaneNeighbor": "1 feature_id int64",
    "Line": "1 type int32, 2 polyline MapPoint*",
    "StopSign": "1 lane int64*, 2 position MapPoint",
    "Area": "1 polygon MapPoint*",
    "Submission": "1 scenario_rollouts ScenarioRollouts*, 2 submission_type int32, 3 account_name string,"
    "4 unique_method_name string, 5 authors string*, 6 affiliation string, 7 description string,"
    "8 method_link string, 9 uses_lidar_data bool, 13 public_model_names string*,"
    "10 uses_camera_data bool, 11 uses_public_model_pretraining bool, 12 num_model_parameters string,"
    "14 acknowledge_complies_with_closed_loop_requirement bool",
    "ScenarioRollouts": "1 scenario_id string, 2 joint_scenes JointScene*",
    "JointScene": "1 simulated_trajectories SimulatedTrajectory*",
    "SimulatedTrajectory": (
        "2 center_x float+, 3 center_y float+, 4 center_z float+, 5 heading float+, 6 object_id int32"
    ),
}


def message(name: str) -> Any:
    """A new, empty message of the named type."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"womd.{name}"))()


@cache
def _pool() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="womd.proto", package="womd", syntax="proto2")
    for name, fields in _MESSAGES.items():
        declared = file.message_type.add(name=name)
        for number, field_name, spec in (entry.split() for entry in fields.split(",")):
            kind = spec.rstrip("*+")
            label = kinds.LABEL_OPTIONAL if kind == spec else kinds.LABEL_REPEATED
            field = declared.field.add(name=field_name, number=int(number), label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".womd.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if spec.endswith("+"):
                field.options.packed = True
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
