"""Adversaries trained by PPO or SAC, from Stable-Baselines3."""
