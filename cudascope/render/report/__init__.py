"""The scoping report. `html` and `markdown` fill templates; the other modules build their data."""
