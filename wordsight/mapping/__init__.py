"""Language vector → visual vector."""
