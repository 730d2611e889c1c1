"""Training an encoder and its heads with PyTorch. Tagging never imports this package."""
