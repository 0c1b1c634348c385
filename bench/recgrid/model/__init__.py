"""One model fitted on all the data, and its lists."""
