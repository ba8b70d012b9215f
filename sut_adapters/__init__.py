"""Planners under test. They are registered as entry points in setup.py."""
