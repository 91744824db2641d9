"""Output for continuous integration: SARIF, annotations and job summaries."""
