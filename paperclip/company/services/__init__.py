"""The services that touch several subjects, as terminating an agent touches its runs, tasks and approvals."""
