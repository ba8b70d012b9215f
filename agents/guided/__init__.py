"""The default search: it rehearses against a learned stand-in, and spends planner steps only on what looks new."""
