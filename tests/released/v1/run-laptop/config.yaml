preset: laptop
sources: ['builtin:crossroads']
init: null
seed: 0
steps: 3000
minutes: null
precision: auto
save_every_s: 20.0
sim:
  observation: laptop
  neighbours: 6
  reverse_mps: 0.0
  goal_max_speed_mps: 100.0
  shaping: true
  homogeneous_dynamics: false
  homogeneous_rewards: false
  scripted_pedestrians: false
  ranges: {}
practice: {episode_steps: 256, masked_share: 0.1, no_goal_share: 0.03, stop_share: 0.015,
  jaywalk_share: 0.05, start_jitter: 0.3, companion_share: 0.3, parked: 10, blockers: 3,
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
  trunk: [8]
  memory: 8
  skip: true
ppo: {segment_steps: 8, epochs: 2, minibatches: 2, replay_share: 0.5, learning_rate: 0.02,
  gamma: 0.99, gae_lambda: 0.9, clip: 0.2, entropy: 0.01, final_entropy: 0.002, value_weight: 0.5,
  max_grad_norm: 0.5, priority_alpha: 0.85, priority_beta: 0.85, popart_decay: 0.97,
  first_penalty_scale: 0.1, penalty_ramp: 0.3}
