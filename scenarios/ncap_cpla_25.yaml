# As it stands, a start for the search. `ncap_cpla_25@60` is the fixed test at 60 km/h; `carla-ast ncap` plays them all.
name: ncap_cpla_25
description: "Euro NCAP CPLA-25: an adult walks along the lane, at 25% of the car's width."

step: 0.1

protocol:
  speeds_kph: [50, 55, 60, 65, 70, 75, 80]
  impact_time: 4  # the test begins at this time to collision
  impact_x: 55.556

road:
  lanes: 2
  speed_limit: 22.2

ego:
  start: {x: [-35, 0], speed: [13.9, 22.2]}

actors:
  - kind: pedestrian
    start: {x: 50, y: 3.2875, vx: 1.389}
    area: {x: [35, 85], y: [-2, 12]}
    manoeuvre:
      - {duration: 10, along: 1.389, across: 0}
