"""One row on one fold: fit, score, rank, measure."""
