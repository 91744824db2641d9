"""Hazards become findings, with effects per target."""
