"""Tasks: their life cycle, checkout, delegation, review and escalation."""
