"""Events, and the protocol that cuts them into folds."""
