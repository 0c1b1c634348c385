"""The results folder: the cells that tables are derived from."""
