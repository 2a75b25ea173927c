"""Downloading and running pretrained networks."""
