name: Car park
map: builtin:parking-lot
seconds: 12
agents:
  - {position: [-9.3, 8], speed_mps: 3, ranges: {parking_chance: 0}}
  - {position: [40, 43.4], heading_deg: 180, speed_mps: 3}
  - {position: [9.3, 27], speed_mps: 2, ranges: {parking_chance: 0.7, goal_distance_m: 5}}
  - {position: [-31.3, 12], speed_mps: 3}
  - {type: cyclist, position: [34.7, 14], speed_mps: 3}
  - {type: pedestrian, position: [0, 22], heading_deg: 90}
  - {type: pedestrian, position: [22, 12], heading_deg: 90}
  - {type: pedestrian, position: [-22, 26], heading_deg: 90}
  - {preset: car, controller: still, position: [-38.5, -1.4], heading_deg: 0}
  - {preset: car, controller: still, position: [-38.5, 17.6], heading_deg: 0}
  - {preset: car, controller: still, position: [-26.9, -1.4], heading_deg: 0}
  - {preset: car, controller: still, position: [-26.9, 4.0], heading_deg: 0}
  - {preset: car, controller: still, position: [-16.7, -6.8], heading_deg: 0}
  - {preset: car, controller: still, position: [-16.7, 1.4], heading_deg: 0}
  - {preset: car, controller: still, position: [-16.7, 14.8], heading_deg: 0}
  - {preset: car, controller: still, position: [-16.7, 22.9], heading_deg: 0}
  - {preset: car, controller: still, position: [-5.1, 9.4], heading_deg: 0}
  - {preset: car, controller: still, position: [-5.1, 20.2], heading_deg: 0}
  - {preset: car, controller: still, position: [-5.1, 25.6], heading_deg: 0}
  - {preset: car, controller: still, position: [-5.1, 28.4], heading_deg: 0}
  - {preset: car, controller: still, position: [5.1, 6.8], heading_deg: 0}
  - {preset: car, controller: still, position: [5.1, 20.2], heading_deg: 0}
  - {preset: car, controller: still, position: [16.7, -6.8], heading_deg: 0}
  - {preset: car, controller: still, position: [16.7, 6.8], heading_deg: 0}
  - {preset: car, controller: still, position: [16.7, 28.4], heading_deg: 0}
  - {preset: car, controller: still, position: [26.9, -4.0], heading_deg: 0}
  - {preset: car, controller: still, position: [26.9, 1.4], heading_deg: 0}
  - {preset: car, controller: still, position: [26.9, 12.2], heading_deg: 0}
  - {preset: car, controller: still, position: [26.9, 17.6], heading_deg: 0}
  - {preset: car, controller: still, position: [26.9, 25.6], heading_deg: 0}
  - {preset: car, controller: still, position: [38.5, 17.6], heading_deg: 0}
  - {preset: car, controller: still, position: [38.5, 28.4], heading_deg: 0}
