"""Each module here adds its commands to the CLI when imported."""
