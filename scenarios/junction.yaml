# crosswalk.yaml and cut_in.yaml explain the fields.
name: junction
description: A car that should give way comes from the side road as the ego goes straight over a crossroads.

step: 0.1
decision_period: 0.2
duration: 8
passed_by: 3

place: {map: crossroads.xodr, site: crosswalk-4}
road:
  crosswalk: 50         # which puts the junction's centre at x = 64
  speed_limit: 13.9

ego:
  start:
    x: [-10, 20]
    speed: [8, 13.9]

actors:
  - kind: vehicle       # across the route it drives straight on, so a manoeuvre sets only its speed
    max_speed: 17
    start:
      x: 65.75
      y: [-45, -15]
      speed: [4, 12]
      heading: 1.5708
    area:
      x: [60.5, 67.5]
      y: [-50, 25]
