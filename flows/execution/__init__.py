"""The processes that compute: on this machine, or on a Dask cluster."""
