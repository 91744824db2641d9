"""Reads code that is wrapped in other text: C++ strings, templates, notebooks and Cython.

A *view* is a stretch of a file, rewritten so that an ordinary front end can read it. It keeps the
stretch's length, so an offset in the view is an offset in the file, and findings need no mapping.
"""
