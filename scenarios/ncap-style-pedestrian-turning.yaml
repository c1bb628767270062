# After Euro NCAP's CPTA of 2023. The ego turns left, and an adult crosses its exit 9.5 m from the centre line.
# The ego steers itself, so the turn is the junction's at every speed, and not one of the three published radii.
version: 2
name: NCAP-style pedestrian, turning
map: builtin:test-track/junction
ego: ego
seconds: 16
parameters:
  ego_kph: [10, 20]
  walker_kph: 5
  impact_percent: 50            # across the ego's front
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-130, -1], [-40, -1], [-40, 1], [-130, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[-120, 2.5], [-15, 2.5], [-15, 4.5], [-120, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-11.75 - 3 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    goal: {point: [0, 40]}
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: 1}
  - name: adult
    type: pedestrian
    position: [4, 11.25]
    heading_deg: 180
    controller: script
    ranges: {length_m: 0.6, width_m: 0.5}
    actions:
      - meet:
          point: [0, 11.25]
          with: ego
          impact_percent: $impact_percent
          speed_mps: $walker_kph / 3.6
          rate_mps2: ($walker_kph / 3.6) ** 2 / 2
          steady_m: 3 + 1.82 * ($impact_percent - 50) / 100
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: through the turn at 10 km/h.
checks: {collisions: 0, min_gap_m: 0.5, offroad: false, min_progress_m: 30}
