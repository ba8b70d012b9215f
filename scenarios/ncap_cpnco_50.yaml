# As it stands, a start for the search. `ncap_cpnco_50@20` is the fixed test at 20 km/h; `carla-ast ncap` plays them all.
name: ncap_cpnco_50
description: "Euro NCAP CPNCO-50: a child comes from behind two parked cars, to be met at the car's middle."

step: 0.1

protocol:
  speeds_kph: [10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60]
  impact_time: 3.6  # when the child is on the ego's centre line
  impact_x: 50

road:
  lanes: 2
  speed_limit: 16.7

ego:
  start: {x: [0, 35], speed: [2.8, 16.7]}

actors:
  - kind: pedestrian
    radius: 0.2
    height: 1.15
    max_acceleration: 0.965  # 5 km/h within 1 m
    start: {x: 50, y: -0.25}  # 4 m from the ego's centre line
    area: {x: [35, 65], y: [-2, 12]}
    manoeuvre:
      - {duration: 10, along: 0, across: 1.389}
  # 1 m from the ego's side, from the child, and from each other
  - {kind: obstacle, x: 46.55, y: 0.925}
  - {kind: obstacle, x: 41.05, y: 0.925}
