"""Other frameworks: folds go out to them, and their predictions come back."""
