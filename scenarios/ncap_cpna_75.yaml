# As it stands, a start for the search. `ncap_cpna_75@20` is the fixed test at 20 km/h; `carla-ast ncap` plays them all.
name: ncap_cpna_75
description: "Euro NCAP CPNA-75: an adult walks in from the near side, to be met at 75% of the car's width."

step: 0.1

protocol:
  speeds_kph: [10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60]
  impact_time: 3.933  # when the pedestrian is at 75% of the ego's width
  impact_x: 50

road:
  lanes: 2
  speed_limit: 16.7

ego:
  start: {x: [0, 35], speed: [2.8, 16.7]}

actors:
  - kind: pedestrian
    max_acceleration: 0.965  # 5 km/h within 1 m
    start: {x: 50, y: -0.25}  # 4 m from the ego's centre line
    area: {x: [35, 65], y: [-2, 12]}
    manoeuvre:
      - {duration: 10, along: 0, across: 1.389}
