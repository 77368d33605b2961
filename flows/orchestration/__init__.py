"""Everything that imports Prefect: servers, flows, artifacts and deployments."""
