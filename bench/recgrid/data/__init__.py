"""Sources, reading and splits: from a name or a file to folds."""
