# Going-home time at a signalled crossroads. Coordinates are metres from its centre; x runs east and y north.
version: 2
name: School crossing
map: builtin:crossroads
start: spawn
signal_time_s: 20  # east-west traffic has just been given green
regions:
  - name: school gate
    type: pedestrian
    count: [10, 14]
    goal: {region: bus stop}  # over the western crosswalk
    ranges: {speed_limit_mps: [1.2, 1.8]}
    polygon: [[-24, 5.8], [-10, 5.8], [-10, 8.8], [-24, 8.8]]
  - name: bus stop
    type: pedestrian
    count: [2, 4]
    polygon: [[-24, -8.6], [-14, -8.6], [-14, -5.8], [-24, -5.8]]
  - name: passers-by
    type: pedestrian
    count: 6
    polygons:
      - polygon: [[8, 5.8], [26, 5.8], [26, 8.8], [8, 8.8]]
      - polygon: [[5.8, -26], [8.8, -26], [8.8, -8], [5.8, -8]]
  - name: main road
    type: vehicle
    count: [5, 7]
    polygons:
      - polygon: [[-75, -3.3], [-32, -3.3], [-32, 0], [-75, 0]]
      - polygon: [[14, 0], [75, 0], [75, 3.3], [14, 3.3]]
  - name: side road
    type: vehicle
    count: [3, 5]
    polygons:
      - polygon: [[0, -55], [3.3, -55], [3.3, -14], [0, -14]]
      - polygon: [[-3.3, 14], [0, 14], [0, 55], [-3.3, 55]]
  - name: riders
    type: cyclist
    count: [3, 5]
    polygons:
      - polygon: [[-45, -5], [-14, -5], [-14, -3.3], [-45, -3.3]]
      - polygon: [[12, 3.3], [40, 3.3], [40, 5], [12, 5]]
agents:
  - {name: turning car, type: vehicle, position: [-24, -1.65], heading_deg: 0, speed_mps: 5, goal: {point: [-1.65, -35]}}
ranges:
  vehicle: {speed_limit_mps: 8.3}  # 30 km/h near the school
# Of the turning car.
checks: {at_fault_collisions: 0, offroad: false, red_lights: 0, min_progress_m: 8}
