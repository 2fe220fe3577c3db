"""Estimators and tests, which runs and rating studies share."""
