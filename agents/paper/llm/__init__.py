"""A language model as the pedestrian, through any OpenAI-compatible endpoint."""
