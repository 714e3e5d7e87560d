"""What a model predicts. A target supplies the head's size, the loss, the metrics and the form of a result."""
