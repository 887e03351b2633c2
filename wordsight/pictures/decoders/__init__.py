"""One opener for each format, and what they share. `wordsight.pictures.decode` is their face."""
