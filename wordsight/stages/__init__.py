"""What the five stages offer, and the values that they exchange."""
