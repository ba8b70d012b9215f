# As it stands, a start for the search. `ncap_cpla_50@30` is the fixed test at 30 km/h; `carla-ast ncap` plays them all.
name: ncap_cpla_50
description: "Euro NCAP CPLA-50: an adult walks along the lane, at 50% of the car's width."

step: 0.1

protocol:
  speeds_kph: [20, 25, 30, 35, 40, 45, 50, 55, 60]
  impact_time: 4  # the test begins at this time to collision
  impact_x: 55.556

road:
  lanes: 2
  speed_limit: 16.7

ego:
  start: {x: [0, 30], speed: [5.6, 16.7]}

actors:
  - kind: pedestrian
    start: {x: 50, y: 3.75, vx: 1.389}
    area: {x: [35, 85], y: [-2, 12]}
    manoeuvre:
      - {duration: 10, along: 1.389, across: 0}
