"""Wen, Huang, Cui and Jian, "Adaptive stress testing of AV-pedestrian interactions: an LLM distillation approach"."""
