"""What rules share: how they are run, and how their hazards are built and grouped."""
