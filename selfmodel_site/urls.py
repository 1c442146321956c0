"""The site's root URLs and error handlers."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path

from selfmodel_site.accounts import administration, connecting, sign_in
from selfmodel_site.accounts.sign_on import views as sign_on
from selfmodel_site.api import api
from selfmodel_site.erasing import views as erasing
from selfmodel_site.metrics import metrics
from selfmodel_site.server import errors, plotly

urlpatterns = [
    re_path(r"^(?:api/)?v1/", api.urls),
    path("metrics", metrics, name="prometheus"),
    path("", include("reliability.urls")),
    path("", include("inventory.urls")),
    path("connect/", connecting.connect_page, name="connect"),
    path("setup/", sign_in.first_admin, name="setup"),
    path("accounts/login/", sign_in.login_page, name="login"),
    path("accounts/sign-on/", sign_on.start, name="sign-on"),
    path("accounts/sign-on/callback/", sign_on.finish, name="sign-on-callback"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", sign_in.ChangePassword.as_view(), name="password"),
    path("settings/", administration.settings_page, name="settings"),
    path("settings/keys/new/", administration.new_key, name="new-key"),
    path("settings/keys/team/", administration.new_team_key, name="new-team-key"),
    path("settings/keys/<int:pk>/revoke/", administration.revoke, name="revoke-key"),
    path("settings/agents/<int:pk>/", administration.edit_agent, name="agent"),
    path("settings/agents/<int:pk>/rename/", administration.rename, name="rename-agent"),
    path("settings/erase/", erasing.erase_page, name="erase-text"),
    path("settings/log/", erasing.admin_log, name="admin-log"),
    path("settings/people/new/", administration.new_person, name="new-person"),
    path("settings/people/<int:pk>/", administration.edit_person, name="person"),
    path(plotly.PATH, plotly.script, name="plotly"),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
