"""From clips to a model's tensors."""
