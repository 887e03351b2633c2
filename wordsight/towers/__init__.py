"""What the text and picture towers of a joint model (a CLIP or a SigLIP) have in common."""
