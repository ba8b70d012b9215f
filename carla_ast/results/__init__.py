"""What a run was asked to do and what came of it."""
