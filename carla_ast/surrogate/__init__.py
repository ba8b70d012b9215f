"""A model of the planner that costs nothing to call, and episodes against it, none of which counts."""
