"""Published experiments, run again and set beside their figures and claims."""
