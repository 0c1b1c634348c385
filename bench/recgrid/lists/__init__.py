"""Recommendations from a model fitted on all the data."""
