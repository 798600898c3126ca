from paperclip.dashboard.actions.base import Action
from paperclip.notifications.services import retry_delivery
from paperclip.notifications.webhooks.services import remove_webhook, rotate_secret, send_test


class SendTestEvent(Action):
    def perform(self) -> None:
        send_test(actor=self.actor, webhook_id=self.cleaned_data["target"])
        self.add_message("The test arrived.")


class RotateWebhookSecret(Action):
    def perform(self) -> None:
        self.secret = rotate_secret(actor=self.actor, webhook_id=self.cleaned_data["target"]).secret


class RemoveWebhook(Action):
    def perform(self) -> None:
        remove_webhook(actor=self.actor, webhook_id=self.cleaned_data["target"])
        self.add_message("The webhook is removed.")


class RetryDelivery(Action):
    def perform(self) -> None:
        retry_delivery(actor=self.actor, delivery_id=self.cleaned_data["target"])
        self.add_message("It will be sent again now.")
