# A van blocks one lane of a narrow street. The car behind has to use the oncoming lane.
version: 2
name: Double-parked van
map: builtin:residential
regions:
  - name: parked cars
    type: vehicle
    count: 5
    controller: still
    ranges: {length_m: [4.0, 4.6], width_m: 1.75}
    polygon: [[-30, 3.75], [42, 3.75], [42, 3.8], [-30, 3.8]]
  - name: oncoming
    type: vehicle
    count: [1, 2]
    polygon: [[10, 0], [46, 0], [46, 2.9], [10, 2.9]]
  - name: neighbours
    type: pedestrian
    count: 4
    polygon: [[-20, -7.4], [30, -7.4], [30, -5.4], [-20, -5.4]]
agents:
  - {name: van, type: vehicle, controller: still, position: [6, -2.2], heading_deg: 0, ranges: {length_m: 6, width_m: 2.2}}
  - {name: car, type: vehicle, position: [-28, -1.45], heading_deg: 0, speed_mps: 6, goal: {point: [36, -1.45]}}
# Of the car.
checks: {collisions: 0, min_gap_m: 0.3, offroad: false, min_progress_m: 10}
