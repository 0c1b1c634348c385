"""Learned blends of other models: `blend` for lists, and `blend-ratings` for ratings."""
