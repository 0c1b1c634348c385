"""One command's work: what to run, what is stored already, and running the rest."""
