MOST_OFFERED = 100  # they must also fit in one entry of the index `task_open`
MOST_BLOCKERS = 100
MOST_LABELS = 20
