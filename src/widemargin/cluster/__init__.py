"""Work on a Dask cluster. Dask itself is imported only once a collection or a cluster is met."""
