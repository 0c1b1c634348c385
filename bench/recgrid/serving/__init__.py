"""One model fitted on all the data: its lists, its similar items, and its file."""
