"""The planner under test: its contract, and how it is loaded and called."""
