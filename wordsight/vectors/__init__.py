"""Arrays, the visual space, and how words are compared."""
