# Shoppers cross an aisle while a car looks for the way out.
version: 2
name: Car park
map: builtin:parking-lot
traffic: {vehicle: 8, pedestrian: 6, cyclist: 1}
regions:
  - name: shoppers
    type: pedestrian
    count: [6, 9]
    goal: {point: [0, 6], then: stop}
    polygon: [[-24, -12], [-19.6, -12], [-19.6, 12], [-24, 12]]
    holes: [[[-23, -2], [-21, -2], [-21, 2], [-23, 2]]]  # a trolley shelter
agents:
  - name: leaving car
    type: vehicle
    position: [-9.3, -25]
    speed_mps: 3
    goal: {waypoints: [[-9.3, 25], [10, 43.4], [60, 43.4]]}
# Of the leaving car.
checks: {at_fault_collisions: 0, offroad: false, min_progress_m: 10}
