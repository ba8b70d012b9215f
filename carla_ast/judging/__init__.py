"""Whose fault a collision is, and what else is measured of an episode."""
