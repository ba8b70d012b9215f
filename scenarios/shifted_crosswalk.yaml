# Wen et al. move the crosswalk without saying how far; here it is 15 m. See crosswalk.yaml for what each field means.
name: shifted_crosswalk
description: The crosswalk scenario with the crosswalk 15 m further on.

road:
  crosswalk: 65

ego:
  start: {x: [0, 10], speed: [6, 12]}

actors:
  - kind: pedestrian
    start: {x: [62, 68], y: [0.5, 1.5], vx: [-0.3, 0.3], vy: [0, 1]}
    area: {x: [45, 85], y: [0, 18]}
