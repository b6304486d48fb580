"""The training loop, shared layers and model files."""
