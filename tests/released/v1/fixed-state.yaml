# Every range is fixed and every goal authored, so that no random draw shapes what the agents observe.
version: 1
map: map.shredmap
signal_time_s: 2
agents:
  - {name: follower, position: [-42.5, -1.45], heading_deg: 2, speed_mps: 7, goal: {point: [100, -1.65], then: stop}}
  - {name: leader, position: [-25.5, -1.65], heading_deg: 0, speed_mps: 4, goal: {point: [-1.65, -100], then: stop}}
  - {name: blocked, position: [1.65, -62.5], heading_deg: 90, speed_mps: 5, goal: {point: [1.65, 100], then: stop}}
  - {name: on green, position: [-1.65, 28.5], heading_deg: -90, speed_mps: 6, goal: {point: [-1.65, -100], then: stop}}
  - {name: van, controller: still, position: [2.2, -45], heading_deg: 90}
  - {name: parked, position: [50, 4], heading_deg: 180, goal: none}
  - {name: walker, type: pedestrian, position: [-14.3, 7], heading_deg: -10, speed_mps: 1, goal: {point: [-14, -7], then: stop}}
  - {name: rider, type: cyclist, position: [-33.5, -4.2], heading_deg: 0, speed_mps: 3, goal: {point: [100, -4.2], then: stop}}
ranges:
  vehicle:
    speed_limit_mps: 35.0
    speed_factor: 1.045
    throttle: 1.2
    steering: 1.2
    acceleration: 1.2
    top_speed: 1.2
    length_m: 4.91
    width_m: 2.08
    goal_distance_m: 48.0
    centre_bias_m: 0.06
    collision_weight: 8.2
    offroad_weight: 6.8
    comfort_weight: 0.0146
    headway_weight: 0.62
    red_light_weight: 5.1
    stop_line_weight: 1.2
    speeding_weight: 3.4
    route_weight: 0.068
    progress_weight: 0.2
    goal_weight: 0.2
    lane_align_weight: 0.0125
    velocity_align_weight: 0.5
    lane_centre_weight: 0.004
    velocity_weight: 0.0025
    reverse_weight: 0.004
    survival_weight: 2.5e-05
  pedestrian:
    speed_limit_mps: 1.56
    throttle: 1.0
    steering: 1.0
    acceleration: 1.0
    top_speed: 1.0
    length_m: 0.88
    width_m: 0.88
    goal_distance_m: 15.5
    centre_bias_m: -0.525
    collision_weight: 5.8
    comfort_weight: 0.00225
    headway_weight: 0.31
    speeding_weight: 1.55
    road_incursion_weight: 1.55
    route_weight: 0.041
    progress_weight: 0.2
    goal_weight: 0.1
  cyclist:
    speed_limit_mps: 5.6
    throttle: 1.12
    steering: 1.12
    acceleration: 1.12
    top_speed: 1.12
    length_m: 1.88
    width_m: 0.81
    goal_distance_m: 32.5
    centre_bias_m: 0.04
    collision_weight: 8.2
    offroad_weight: 5.1
    comfort_weight: 0.0045
    headway_weight: 0.62
    red_light_weight: 5.1
    stop_line_weight: 0.76
    speeding_weight: 1.55
    route_weight: 0.068
    progress_weight: 0.2
    goal_weight: 0.2
    lane_align_weight: 0.0125
    velocity_align_weight: 0.5
    edge_preference_weight: 0.01
