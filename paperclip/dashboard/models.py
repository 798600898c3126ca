from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from agents.models import Company


class Visit(models.Model):
    """When a person last opened a company's overview."""

    # Reloading, or coming back from a task, is still the same visit.
    GAP = timedelta(minutes=30)

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    seen_at = models.DateTimeField(default=timezone.now)
    previous_at = models.DateTimeField(null=True, help_text="When the visit before this one ended.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "user"], name="visit_once")]

    @classmethod
    def previous(cls, company: Company, user: User, *, present: bool) -> datetime | None:
        """Record this visit and return when the previous one ended. `present` is False when a tab refreshes itself."""
        visit, created = cls.objects.get_or_create(company=company, user=user)
        if present and not created:
            now = timezone.now()
            if now - visit.seen_at > cls.GAP:
                visit.previous_at = visit.seen_at
            visit.seen_at = now
            visit.save()
        return visit.previous_at
