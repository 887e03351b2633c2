"""The labelling-pressure study: how the weight on labels bends a semantic space."""
