name: T-junction
map: builtin:t-junction
seconds: 12
agents:
  - {position: [-32, -1.75], speed_mps: 5}
  - {position: [34, 1.75], speed_mps: 5}
  - {position: [1.75, -26], speed_mps: 4}
  - {type: cyclist, position: [-20, -2.5], speed_mps: 3}
  - {type: pedestrian, position: [9, 5.5], heading_deg: 0}
  - {type: pedestrian, position: [-5.5, -22], heading_deg: 90}
  - {type: pedestrian, position: [22, -5.5], heading_deg: 180}
