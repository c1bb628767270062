# After Euro NCAP's CCRm of 2023. The ego starts 5 s behind a car that keeps to 20 km/h.
version: 2
name: NCAP-style rear-end, slower car
map: builtin:test-track/road
ego: ego
seconds: 17
parameters:
  ego_kph: [30, 80]
  target_kph: 20
  offset_m: [-0.855, 0.855]     # to the left: 0 is an overlap of 100%, ±0.4 of 75% and ±0.855 of 50%
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - 1.4 * $ego_kph, -1], [-15 - 1.4 * $ego_kph, -1], [-15 - 1.4 * $ego_kph, 1], [-110 - 1.4 * $ego_kph, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[0, 2.5], [250, 2.5], [250, 4.5], [0, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-2.18 - 5 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: "max(1, $ego_kph / 50)"}
  - name: target
    type: vehicle
    position: [2.01, $offset_m]
    speed_mps: $target_kph / 3.6
    controller: script
    ranges: {length_m: 4.02, width_m: 1.71}
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: 90% of what the target covers.
checks: {collisions: 0, min_ttc_s: 1.0, offroad: false, min_progress_m: 85}
