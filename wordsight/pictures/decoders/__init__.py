"""One opener for each format, and what they share. Call them through `pictures.decode`."""
