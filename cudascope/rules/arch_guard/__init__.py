"""Tests of NVIDIA's macros and versions, which take another branch on another vendor's GPU."""
