"""Copies between host and device, and the kernels that they feed."""
