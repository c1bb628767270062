# After Euro NCAP's CCFtap of 2023. The ego turns left across an oncoming car, which is timed so that its front left corner
# meets the middle of the ego's front 6 s from the start. The ego steers itself, so the turn is the junction's at every speed.
version: 2
name: NCAP-style turn across path
map: builtin:test-track/junction
ego: ego
seconds: 14
parameters:
  ego_kph: [10, 20]
  target_kph: [30, 60]
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, 1], [-110 - 1.7 * $ego_kph, 1]]
  - name: oncoming
    type: vehicle
    count: 2 * $background
    polygon: [[20 + 1.7 * $target_kph, 2.5], [140 + 1.7 * $target_kph, 2.5], [140 + 1.7 * $target_kph, 4.5], [20 + 1.7 * $target_kph, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-4.45 - 6 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    goal: {point: [0, 40]}
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: 1}
  - name: target
    type: vehicle
    position: [-0.84 + 6 * $target_kph / 3.6, 3.5]
    speed_mps: $target_kph / 3.6
    controller: script
    ranges: {length_m: 4.02, width_m: 1.71}
    actions:
      - meet:
          point: [-0.84, 3.5]
          with: ego
          other_point: [-4.745, 1.56]
          speed_mps: $target_kph / 3.6
          steady_m: 4 * $target_kph / 3.6
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: across the oncoming lane at 10 km/h.
checks: {collisions: 0, min_pet_s: 1.0, offroad: false, min_progress_m: 25}
