# crosswalk.yaml explains the fields; here are those that a vehicle adds.
name: cut_in
description: A car in the next lane of a motorway, free to cut in, straddle the line or brake.

step: 0.1
decision_period: 0.2
duration: 8
passed_by: 5

road:
  lanes: 2
  oncoming_lanes: 0
  speed_limit: 22

ego:
  start:
    x: 0
    speed: [14, 22]

actors:
  - kind: vehicle
    max_speed: 30
    max_acceleration: 3.5
    max_brake: 8
    max_lateral_acceleration: 4   # it steers no harder than this at its speed
    start:
      x: [10, 60]
      y: [6.75, 7.75]
      speed: [10, 20]
    area:                         # the episode ends if its centre leaves the road
      y: [2, 9]
