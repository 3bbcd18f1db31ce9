"""Classifying browsing sessions."""
