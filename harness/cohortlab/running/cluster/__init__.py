"""A run spread over Dask workers, one to a Docker host. Each runs the same trial code as a local run."""
