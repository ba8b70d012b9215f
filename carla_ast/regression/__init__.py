"""Stored failures as tests of a new version of the planner."""
