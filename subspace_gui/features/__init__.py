"""Pictures in, vectors out: describers, and grouping their vectors into pieces."""
