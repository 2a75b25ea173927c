"""What every layer shares: subspaces, boxes, progress, errors."""
