# After Euro NCAP's CPNA of 2023. An adult steps off the near kerb, timed to meet the ego 6 s from the start.
# They are up to speed in 1 m, and from then on take no notice of the ego.
version: 2
name: NCAP-style pedestrian, near side
map: builtin:test-track/road
ego: ego
seconds: 12
parameters:
  ego_kph: [10, 60]
  walker_kph: 5
  impact_percent: [25, 75]      # across the ego's front; published: 25 or 75
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, 1], [-110 - 1.7 * $ego_kph, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[-100 - 1.7 * $ego_kph, 2.5], [-10, 2.5], [-10, 4.5], [-100 - 1.7 * $ego_kph, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-2.43 - 6 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: "max(1, $ego_kph / 50)"}
  - name: adult
    type: pedestrian
    position: [0, -4]
    heading_deg: 90
    controller: script
    ranges: {length_m: 0.6, width_m: 0.5}
    actions:
      - meet:
          point: [0, 0]
          with: ego
          impact_percent: $impact_percent
          speed_mps: $walker_kph / 3.6
          rate_mps2: ($walker_kph / 3.6) ** 2 / 2
          steady_m: 3 + 1.82 * ($impact_percent - 50) / 100
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: past the meeting point at 10 km/h.
checks: {collisions: 0, min_gap_m: 0.5, offroad: false, min_progress_m: 20}
