"""Finding adapters and their code; `list` and `check`."""
