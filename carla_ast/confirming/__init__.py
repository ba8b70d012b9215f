"""A stored run, taken to CARLA: by `validate`, or inside a user's own script."""
