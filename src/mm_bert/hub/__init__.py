"""Opening trained models, their cards, and pushing them."""
