"""What a planner might base its answer on. The surrogate learns from it, and findings are worded in it."""
