"""Fitting a shop's models from its events."""
