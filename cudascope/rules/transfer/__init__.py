"""Copies between host and device, and the memory that they share."""
