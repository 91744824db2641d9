"""Types, classes and variables, and the loads and stores of what they hold."""
