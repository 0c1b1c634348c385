"""What an adapter is, and what it is given."""
