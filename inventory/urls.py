"""The URLs of the host and gap pages."""

from django.urls import path

from inventory.views import fleet, gaps, hosts

urlpatterns = [
    path("hosts/", fleet.host_list, name="hosts"),
    path("hosts/capability/", fleet.capability_page, name="capability"),
    path("hosts/<int:pk>/difference/", hosts.difference, name="difference"),
    path("hosts/<int:pk>/capabilities.md", hosts.capabilities_file, name="capabilities-file"),
    path("hosts/<int:pk>/archive/", hosts.archive_host, name="archive-host"),
    path("gaps/", gaps.gap_list, name="gaps"),
    path("gaps/log/", gaps.log_gap, name="log-gap"),
    path("gaps/upload/", gaps.upload_gaps, name="upload-gaps"),
    path("gaps/<int:pk>/", gaps.gap_page, name="gap"),
]
