"""Episodes that are played to learn why the planner fails: short staged scenes, and the pair that shows a cause."""
