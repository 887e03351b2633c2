"""Visual vector → nearest pictures."""
