# After Euro NCAP's CCRb of 2023. Both cars start at one speed, and after a second the leader brakes to a halt.
version: 2
name: NCAP-style rear-end, braking car
map: builtin:test-track/road
ego: ego
seconds: 12
parameters:
  ego_kph: 50
  gap_m: [12, 40]               # published: 12 or 40
  braking_mps2: [2, 6]          # published: 2 or 6
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - $gap_m, -1], [-15 - $gap_m, -1], [-15 - $gap_m, 1], [-110 - $gap_m, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[0, 2.5], [200, 2.5], [200, 4.5], [0, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-2.18 - $gap_m, 0]
    speed_mps: $ego_kph / 3.6
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: 1}
  - name: target
    type: vehicle
    position: [2.01, 0]
    speed_mps: $ego_kph / 3.6
    controller: script
    ranges: {length_m: 4.02, width_m: 1.71}
    actions:
      - {when: {time_s: 1}, speed: {to_mps: 0, rate_mps2: $braking_mps2}}
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: to within 7 m of where the target can stop first.
checks: {collisions: 0, min_ttc_s: 1.0, offroad: false, min_progress_m: 35}
