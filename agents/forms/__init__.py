"""The one form layer of the pages and the admin: `ServiceForm`, and its two kinds, `EditForm` and `Action`."""
