"""Turns root causes into edits. It writes no file, and `planner.FIXERS` lists its rules."""
