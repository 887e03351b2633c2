"""Pictures in, bundle out."""
