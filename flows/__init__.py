"""Settings, the plan, and its execution as a Prefect flow."""
