# crosswalk.yaml and cut_in.yaml explain the fields.
name: lead_brake
description: A car ahead in the ego's lane, free to brake, stop, swerve or drive on.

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
    speed: [12, 22]

actors:
  - kind: vehicle
    max_speed: 30
    start:
      x: [25, 70]
      y: [3.25, 4.25]
      speed: [10, 20]
    area:
      y: [2, 9]
