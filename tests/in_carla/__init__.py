"""Tests through the real `carla` client: on the stand-in, or on the real server at $CARLA_SERVER (HOST:PORT)."""
