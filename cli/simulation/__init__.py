"""Simulated shops with a known truth."""
