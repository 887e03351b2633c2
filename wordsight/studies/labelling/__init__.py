"""The labelling-pressure study: how the weight of the label loss changes a semantic space."""
