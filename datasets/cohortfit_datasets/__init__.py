"""Simulated example cohorts and study files."""
