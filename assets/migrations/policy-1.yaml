# What version 1 of the policy format left unsaid. Stored policies depend on it, so never change it.
features:
  laptop:
    ego: [speed, creeping_speed, accel, lateral_accel, steer, length, width, is_pedestrian, is_cyclist, standing_time,
      throttle, steering, acceleration, top_speed, collision_weight, offroad_weight, comfort_weight, headway_weight,
      red_light_weight, stop_line_weight, speeding_weight, road_incursion_weight, route_weight, goal_masked, no_goal,
      goal_ahead, goal_left, desired_speed, speed_deficit, bend_speed_margin, route_offset, route_angle_sin, route_angle_cos,
      route_drift, crosswalk_nearness, red_light, yellow_light, green_light, stop_sign, stop_line_nearness, yellow_braking,
      halt_nearness, halt_braking, path_1_ahead, path_1_left, path_1_arc, path_2_ahead, path_2_left, path_2_arc, path_3_ahead,
      path_3_left, path_3_arc, path_4_ahead, path_4_left, path_4_arc, path_5_ahead, path_5_left, path_5_arc, edge_corner_left,
      edge_corner_right, edge_near_left, edge_near_right, edge_far_left, edge_far_right, edge_aside_left, edge_aside_right,
      has_lane_left, has_lane_right, oncoming_left, in_junction, clear_left, clear_right, edge_distance, on_crosswalk,
      off_graph, leader_nearness, leader_closing_speed, leader_braking, leader_inert, leader_overlap, blocked, blockage_nearness,
      blockage_end, way_round_left, way_round_right, room_left, room_right, in_line_nearness]
    others: [present, bearing_ahead, bearing_left, heading_cos, heading_sin, speed, relative_speed_ahead, relative_speed_left,
      accel, yaw_rate, length, is_pedestrian, inert, standing_time, nearness, time_to_closest, closest_nearness, along_route,
      left_of_route, in_line, speed_across_route, course_cos, braking_needed, in_line_soon]
  paper:
    ego: [is_vehicle, is_pedestrian, is_cyclist, goal_ahead, goal_left, goal_masked, no_goal, speed, width, length,
      colliding, steer, accel, lateral_accel, stop_sign, has_stopped, over_stop_line, throttle, steering, acceleration,
      top_speed, speed_limit_mps, centre_bias_m, collision_weight, offroad_weight, comfort_weight, headway_weight,
      red_light_weight, stop_line_weight, speeding_weight, road_incursion_weight, route_weight, progress_weight, goal_weight,
      lane_align_weight, velocity_align_weight, lane_centre_weight, velocity_weight, reverse_weight, survival_weight,
      edge_preference_weight]
    others: [ahead, left, width, length, heading_cos, heading_sin, speed, type]
    segments: [ahead, left, length, width, heading_cos, heading_sin, kind]
    signals: [is_signal, ahead, left, above, red, yellow, green, unknown, left_end_ahead, left_end_left, right_end_ahead,
      right_end_left]
actions:
  vehicle:
    longitudinal: [-15.0, -4.0, 0.0, 4.0]
    lateral: [-4.0, 0.0, 4.0]
    stop: false
  pedestrian:
    longitudinal: [-1.5, -0.5, 0.0, 0.5, 1.5]
    lateral: [-2.0, -0.6, 0.0, 0.6, 2.0]
    stop: true
  cyclist:
    longitudinal: [-3.0, -0.5, 0.0, 0.5, 2.0]
    lateral: [-0.5, -0.1, -0.02, 0.0, 0.02, 0.1, 0.5]
    stop: false
ranges:
  vehicle:
    speed_limit_mps: [35, 35]
    speed_factor: [0.8, 1.15]
    start_speed_mps: [0, 25]
    throttle: [0.5, 1.5]
    steering: [0.5, 1.5]
    acceleration: [0.5, 1.5]
    top_speed: [0.5, 1.5]
    length_m: [4.0, 5.3]
    width_m: [1.8, 2.2]
    truck_share: [0.1, 0.1]
    truck_length_m: [6.0, 9.0]
    truck_width_m: [2.2, 2.6]
    goal_distance_m: [20, 60]
    centre_bias_m: [-0.15, 0.15]
    collision_weight: [4, 10]
    offroad_weight: [4, 8]
    comfort_weight: [0.002, 0.02]
    headway_weight: [0.2, 0.8]
    red_light_weight: [3, 6]
    stop_line_weight: [0.5, 1.5]
    speeding_weight: [2, 4]
    road_incursion_weight: [0, 0]
    route_weight: [0.04, 0.08]
    progress_weight: [0.2, 0.2]
    goal_weight: [0.2, 0.2]
    lane_align_weight: [0.0125, 0.0125]
    velocity_align_weight: [0.5, 0.5]
    lane_centre_weight: [0.004, 0.004]
    velocity_weight: [0.0025, 0.0025]
    reverse_weight: [0.004, 0.004]
    survival_weight: [2.5e-5, 2.5e-5]
    edge_preference_weight: [0, 0]
    caution: [1, 1]
    lane_changes: [1, 1]
    trigger_m: [0, 0]
    braking_mps2: [5, 5]
  pedestrian:
    speed_limit_mps: [1.0, 1.8]
    speed_factor: [1, 1]
    start_speed_mps: [0, 1.5]
    throttle: [1, 1]
    steering: [1, 1]
    acceleration: [1, 1]
    top_speed: [1, 1]
    length_m: [0.6, 1.0]
    width_m: [0.6, 1.0]
    truck_share: [0, 0]
    truck_length_m: [6, 6]
    truck_width_m: [2.2, 2.2]
    goal_distance_m: [5, 20]
    centre_bias_m: [-0.7, -0.45]
    collision_weight: [3, 7]
    offroad_weight: [0, 0]
    comfort_weight: [0.0005, 0.003]
    headway_weight: [0.1, 0.4]
    red_light_weight: [0, 0]
    stop_line_weight: [0, 0]
    speeding_weight: [0.5, 2]
    road_incursion_weight: [0.5, 2]
    route_weight: [0.02, 0.05]
    progress_weight: [0.2, 0.2]
    goal_weight: [0.1, 0.1]
    lane_align_weight: [0, 0]
    velocity_align_weight: [0, 0]
    lane_centre_weight: [0, 0]
    velocity_weight: [0, 0]
    reverse_weight: [0, 0]
    survival_weight: [0, 0]
    edge_preference_weight: [0, 0]
    caution: [1, 1]
    lane_changes: [0, 0]
    trigger_m: [0, 0]
    braking_mps2: [3, 3]
  cyclist:
    speed_limit_mps: [3.5, 6.5]
    speed_factor: [1, 1]
    start_speed_mps: [0, 5]
    throttle: [0.7, 1.3]
    steering: [0.7, 1.3]
    acceleration: [0.7, 1.3]
    top_speed: [0.7, 1.3]
    length_m: [1.6, 2.0]
    width_m: [0.6, 0.9]
    truck_share: [0, 0]
    truck_length_m: [6, 6]
    truck_width_m: [2.2, 2.2]
    goal_distance_m: [15, 40]
    centre_bias_m: [-0.1, 0.1]
    collision_weight: [4, 10]
    offroad_weight: [3, 6]
    comfort_weight: [0.001, 0.006]
    headway_weight: [0.2, 0.8]
    red_light_weight: [3, 6]
    stop_line_weight: [0.2, 1.0]
    speeding_weight: [0.5, 2]
    road_incursion_weight: [0, 0]
    route_weight: [0.04, 0.08]
    progress_weight: [0.2, 0.2]
    goal_weight: [0.2, 0.2]
    lane_align_weight: [0.0125, 0.0125]
    velocity_align_weight: [0.5, 0.5]
    lane_centre_weight: [0, 0]
    velocity_weight: [0, 0]
    reverse_weight: [0, 0]
    survival_weight: [0, 0]
    edge_preference_weight: [0.01, 0.01]
    caution: [1, 1]
    lane_changes: [0, 0]
    trigger_m: [0, 0]
    braking_mps2: [3, 3]
# What the paper observation mapped to [-1, 1], whatever the ranges were.
paper_scaling:
  throttle: [0.5, 1.5]
  steering: [0.5, 1.5]
  acceleration: [0.5, 1.5]
  top_speed: [0.5, 1.5]
  speed_limit_mps: [0, 35]
  centre_bias_m: [0, 0.45]
  collision_weight: [0, 10]
  offroad_weight: [0, 8]
  comfort_weight: [0, 0.02]
  headway_weight: [0, 0.8]
  red_light_weight: [0, 6]
  stop_line_weight: [0, 1.5]
  speeding_weight: [0, 4]
  road_incursion_weight: [0, 2]
  route_weight: [0, 0.08]
  progress_weight: [0, 0.2]
  goal_weight: [0, 0.2]
  lane_align_weight: [0, 0.0125]
  velocity_align_weight: [0, 0.5]
  lane_centre_weight: [0, 0.004]
  velocity_weight: [0, 0.0025]
  reverse_weight: [0, 0.004]
  survival_weight: [0, 2.5e-5]
  edge_preference_weight: [0, 0.01]
