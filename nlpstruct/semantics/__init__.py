"""Events: who did what to whom, read off the frames and the tree by rules for English."""
