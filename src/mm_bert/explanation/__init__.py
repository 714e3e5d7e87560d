"""Shows what a model made of a clip."""
