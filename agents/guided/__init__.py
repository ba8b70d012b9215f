"""The default search: it rehearses against a learned surrogate, and spends planner steps only on what looks new."""
