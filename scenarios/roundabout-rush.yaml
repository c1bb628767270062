# Nothing but counts: every agent is drawn from the whole map, and more come in by each arm as others leave.
version: 2
name: Roundabout rush hour
map: builtin:roundabout
traffic: {vehicle: 20, pedestrian: 12, cyclist: 6}
keep_populated: true
# Of the first car that is spawned.
checks: {at_fault_collisions: 0, offroad: false, min_progress_m: 30}
