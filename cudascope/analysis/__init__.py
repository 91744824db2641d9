"""Answers questions about the IR: values, types, thread dependence and buffers."""
