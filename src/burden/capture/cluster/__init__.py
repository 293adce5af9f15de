"""Attempts on the workers of a Dask cluster. Only `client` imports Dask."""
