"""What flows need from Prefect: a server, the graph of tasks, progress and artifacts."""
