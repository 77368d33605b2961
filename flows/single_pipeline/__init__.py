"""One pipeline in this process, with no study and no Prefect."""
