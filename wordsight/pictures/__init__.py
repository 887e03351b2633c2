"""The only picture decoder, and the sources that pictures come from."""
