"""What `carla-ast bench` measures."""
