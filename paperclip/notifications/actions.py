from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from agents.models import MemberRole
from paperclip.notifications import services
from paperclip.notifications.models import Channel, Delivery, DeliveryStatus, Webhook
from paperclip.notifications.webhooks import services as webhooks


class TestChannel(Action):
    name, model, label, done = "test_channel", Channel, "Send a test", "The test reached {}."
    role, is_slow = MemberRole.ADMIN, True

    def run(self, row: Channel) -> None:
        services.send_test(actor=self.actor, channel_id=row.id, model=self.model)


class TestWebhook(TestChannel):
    name, model = "test_webhook", Webhook


class RemoveChannel(Action):
    name, model, label, done, role = "remove_channel", Channel, "Remove", "Removed {}.", MemberRole.ADMIN
    note, is_drastic = "Its URL is erased, and waiting messages are cancelled. The delivery log stays.", True

    def run(self, row: Channel) -> None:
        services.remove_channel(actor=self.actor, channel_id=row.id)


class RemoveWebhook(RemoveChannel):
    name, model = "remove_webhook", Webhook

    def run(self, row: Channel) -> None:
        webhooks.remove_webhook(actor=self.actor, webhook_id=row.id)


class RotateWebhookSecret(Action):
    name, model, label, role = "rotate_webhook_secret", Webhook, "New secret", MemberRole.ADMIN
    note = "The present secret stops being used at once."

    def run(self, row: Webhook) -> None:
        self.secret = webhooks.rotate_secret(actor=self.actor, webhook_id=row.id).secret


class RetryDelivery(Action):
    name, model, label, done, role = "retry_delivery", Delivery, "Retry", "Queued to be sent now.", MemberRole.ADMIN

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Delivery) -> bool:
        return row.status != DeliveryStatus.SENT and row.channel.enabled

    def run(self, row: Delivery) -> None:
        services.retry_delivery(actor=self.actor, delivery_id=row.id)
