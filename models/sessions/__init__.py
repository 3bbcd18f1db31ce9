"""Grouping and scoring browsing sessions. Their fitting is in `training`."""
