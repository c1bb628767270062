# The published observation, rewards and network size. docs/method.md says where each number comes from.
preset: paper
steps: 10000000000
sim:
  observation: paper
  reverse_mps: 2.0
  goal_max_speed_mps: 3.0
  braking_cap_mps2: 5.0
  shaping: false
  traffic_sense: false
  manoeuvres: false
  actions:
    vehicle: {longitudinal: [-15, -4, 0, 4], lateral: [-4, 0, 4]}
    pedestrian: {longitudinal: [-1.5, -0.5, 0, 0.5, 1.5], lateral: [-2, -0.6, 0, 0.6, 2], stop: true}
  trained_ranges: {vehicle: {}, pedestrian: {}, cyclist: {}}
  ranges:
    vehicle:
      speed_limit_mps: [35, 35]
      speed_factor: [0.8, 1.15]
      start_speed_mps: [0, 25]
      throttle: [0.5, 1.5]
      steering: [0.5, 1.5]
      acceleration: [0.5, 1.5]
      top_speed: [0.5, 1.5]
      centre_bias_m: [-0.5, 0.5]
      goal_weight: [1, 1]
      collision_weight: [0, 3]
      offroad_weight: [0, 3]
      comfort_weight: [0, 0.1]
      lane_align_weight: [0.00025, 0.025]
      velocity_align_weight: [0, 1]
      lane_centre_weight: [0.00025, 0.0075]
      reverse_weight: [0.00025, 0.0075]
      stop_line_weight: [5, 5]
      red_light_weight: [3, 3]
      speeding_weight: [0, 0]
      progress_weight: [0, 0]
      route_weight: [0, 0]
      headway_weight: [0, 0]
    pedestrian:
      speed_limit_mps: [1.5, 2.5]
      steering: [1, 1]
      company_chance: [0, 0]
      goal_weight: [1, 1]
      collision_weight: [0.5, 2]
      red_light_weight: [0, 0]
      speeding_weight: [0.5, 2]
      road_incursion_weight: [0.5, 2]
      comfort_weight: [0, 0]
      progress_weight: [0, 0]
      route_weight: [0, 0]
      headway_weight: [0, 0]
    cyclist:
      speed_limit_mps: [5, 8]
      acceleration: [0.7, 1.3]
      top_speed: [0.7, 1.3]
      goal_weight: [1, 1]
      collision_weight: [1, 3]
      offroad_weight: [0.5, 2]
      comfort_weight: [0, 0]
      lane_align_weight: [0.005, 0.02]
      velocity_align_weight: [0.25, 0.75]
      stop_line_weight: [5, 5]
      red_light_weight: [3, 3]
      speeding_weight: [0.25, 1]
      edge_preference_weight: [0.01, 0.05]
      progress_weight: [0, 0]
      route_weight: [0, 0]
      headway_weight: [0, 0]
practice:
  crash_ends_episode: false
  episode_spread: 1
  wide_share: 0
  bound_share: 0
  stream_share: 0
  scripted: 0
  blockers: 3
  cones: 4
  masked_share: 0.3
  no_goal_share: 0
  hidden_route_share: 0
  occlusion_share: 0
  stop_share: 0
  jaywalk_share: 0
  start_jitter: 0
  companion_share: 0
network: {ego: [128, 128], items: [128, 128], shared: [512], trunk: [], memory: 512, skip: false}
ppo:
  epochs: 2
  minibatches: 16
  replay_share: 1.0
  learning_rate: 0.0005
  gae_lambda: 0.95
  entropy: 0.01
  final_entropy: 0.01
  first_penalty_scale: 1.0
