"""The base model, its encoder, and a folder for each fusion."""
