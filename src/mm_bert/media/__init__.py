"""From recordings to features. All but `settings` and `recording` need the `media` extra."""
