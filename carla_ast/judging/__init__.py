"""The rules that a planner can break, and what they share."""
