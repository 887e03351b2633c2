"""Visual features → meaning → label."""
