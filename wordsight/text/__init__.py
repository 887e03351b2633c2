"""Words → language vectors."""
