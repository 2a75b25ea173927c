"""Is it the same footage, where, and at which frame? Keypoints propose, and pixels prove."""
