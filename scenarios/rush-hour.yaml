# A crossroads that stays busy. Play it for minutes: the flows bring road users in for as long as it runs.
version: 2
name: Rush hour
map: builtin:crossroads
traffic: {vehicle: 12, pedestrian: 6, cyclist: 2}
keep_populated: true
flows:
  - name: commuters
    type: vehicle
    from: [-100, -1.65]
    per_hour: 150
    goal: {point: [60, -1.65]}  # straight on
  - name: from the station
    type: pedestrian
    from: [-30, 7]
    per_hour: 300
    goal: {waypoints: [[-10, 6.5], [-10, -7], [-30, -7.5]]}  # over the western crosswalk
# Of the first car that is spawned.
checks: {at_fault_collisions: 0, offroad: false, red_lights: 0, min_progress_m: 30}
