# As it stands, a start for the search. `ncap_cpfa_50@20` is the fixed test at 20 km/h; `carla-ast ncap` plays them all.
name: ncap_cpfa_50
description: "Euro NCAP CPFA-50: an adult runs in from the far side, to be met at the car's middle."

step: 0.1

protocol:
  speeds_kph: [10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60]
  impact_time: 3.375  # when the pedestrian is on the ego's centre line
  impact_x: 50

road:
  lanes: 2
  speed_limit: 16.7

ego:
  start: {x: [0, 35], speed: [2.8, 16.7]}

actors:
  - kind: pedestrian
    max_acceleration: 1.646  # 8 km/h within 1.5 m
    start: {x: 50, y: 9.75}  # 6 m from the ego's centre line
    area: {x: [35, 65], y: [-2, 12]}
    manoeuvre:
      - {duration: 10, along: 0, across: -2.222}
