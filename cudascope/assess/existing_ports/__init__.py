"""Finds the support for other targets that a repository already has."""
