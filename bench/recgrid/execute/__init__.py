"""Where cells run: supervised local processes, a Dask cluster of them, or this process."""
