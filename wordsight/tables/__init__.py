"""The only table reader and writer."""
