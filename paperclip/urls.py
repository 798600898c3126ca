from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("api/", include("paperclip.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("paperclip.dashboard.urls")),
]
