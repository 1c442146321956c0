from django.urls import path, re_path

from selfmodel_site.api import api

urlpatterns = [
    re_path(r"^(?:api/)?v1/", api.urls),
    path("", lambda r: None, name="overview"),
    path("setup/", lambda r: None, name="setup"),
    path("domains/<int:pk>/", lambda r: None, name="domain"),
]
