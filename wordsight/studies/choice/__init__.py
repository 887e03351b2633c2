"""The first paper's two-picture choice task: choosing items, running it, analysing the answers."""
