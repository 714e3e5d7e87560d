"""How the package works with transformers, the Hub and torch, whatever the model."""
