"""The circumstances in which a planner answers wrongly, fitted to its answers, and the failures that each explains."""
