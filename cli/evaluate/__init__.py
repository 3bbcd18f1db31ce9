"""Accuracy reports."""
