name: Roundabout
map: builtin:roundabout
seconds: 10
agents:
  - {position: [-44, -1.7], speed_mps: 6}
  - {position: [40, 1.7], speed_mps: 6}
  - {position: [15, 15], speed_mps: 6}
  - {position: [-1.7, 36], speed_mps: 4}
  - {type: cyclist, position: [-14, -17], speed_mps: 4}
  - {type: pedestrian, position: [-46, 5.5], heading_deg: 0}
  - {type: pedestrian, position: [34, -6], heading_deg: 0}
  - {type: pedestrian, position: [-20, 20], heading_deg: 45}
