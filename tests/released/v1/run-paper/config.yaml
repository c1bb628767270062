preset: paper
sources: ['builtin:crossroads']
init: null
seed: 0
steps: 3000
minutes: null
precision: auto
save_every_s: 20.0
sim:
  observation: paper
  neighbours: 6
  reverse_mps: 2.0
  goal_max_speed_mps: 3.0
  shaping: false
  homogeneous_dynamics: false
  homogeneous_rewards: false
  scripted_pedestrians: false
  ranges:
    vehicle:
      centre_bias_m: [-0.5, 0.5]
      goal_weight: [1.0, 1.0]
      collision_weight: [0.0, 3.0]
      offroad_weight: [0.0, 3.0]
      comfort_weight: [0.0, 0.1]
      lane_align_weight: [0.00025, 0.025]
      velocity_align_weight: [0.0, 1.0]
      lane_centre_weight: [0.00025, 0.0075]
      reverse_weight: [0.00025, 0.0075]
      stop_line_weight: [5.0, 5.0]
      red_light_weight: [3.0, 3.0]
      speeding_weight: [0.0, 0.0]
      progress_weight: [0.0, 0.0]
      route_weight: [0.0, 0.0]
      headway_weight: [0.0, 0.0]
    pedestrian:
      speed_limit_mps: [1.5, 2.5]
      goal_weight: [1.0, 1.0]
      collision_weight: [0.5, 2.0]
      comfort_weight: [0.0, 0.0]
      progress_weight: [0.0, 0.0]
      route_weight: [0.0, 0.0]
      headway_weight: [0.0, 0.0]
    cyclist:
      speed_limit_mps: [5.0, 8.0]
      goal_weight: [1.0, 1.0]
      collision_weight: [1.0, 3.0]
      offroad_weight: [0.5, 2.0]
      comfort_weight: [0.0, 0.0]
      lane_align_weight: [0.005, 0.02]
      velocity_align_weight: [0.25, 0.75]
      stop_line_weight: [5.0, 5.0]
      red_light_weight: [3.0, 3.0]
      speeding_weight: [0.25, 1.0]
      edge_preference_weight: [0.01, 0.05]
      progress_weight: [0.0, 0.0]
      route_weight: [0.0, 0.0]
      headway_weight: [0.0, 0.0]
practice: {episode_steps: 256, masked_share: 0.3, no_goal_share: 0.0, stop_share: 0.0,
  jaywalk_share: 0.0, start_jitter: 0.0, companion_share: 0.0, parked: 10, blockers: 3,
  cones: 4, logged_starts: false}
worlds:
  count: 1
  traffic: [19, 9, 4]
  lifetime_steps: 640
  focus_radius_m: [45.0, 150.0]
  pool: 80
network:
  ego: [8]
  items: [8]
  shared: [8]
  trunk: []
  memory: 8
  skip: false
ppo: {segment_steps: 8, epochs: 2, minibatches: 2, replay_share: 1.0, learning_rate: 0.02,
  gamma: 0.99, gae_lambda: 0.95, clip: 0.2, entropy: 0.01, final_entropy: 0.01, value_weight: 0.5,
  max_grad_norm: 0.5, priority_alpha: 0.85, priority_beta: 0.85, popart_decay: 0.97,
  first_penalty_scale: 1.0, penalty_ramp: 0.3}
