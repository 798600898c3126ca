MAX_OFFERED = 100  # The ids must also fit in one entry of the index `task_open`.
MAX_BLOCKERS = 100
MAX_LABELS = 20
