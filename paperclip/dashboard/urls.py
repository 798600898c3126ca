from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path, re_path

from agents.models.company import PREFIX_PATTERN
from paperclip.dashboard.views import (
    access,
    activity,
    agents,
    goals,
    overview,
    runs,
    search,
    secrets,
    settings,
    setup,
    task,
    task_list,
)

company_pages = [
    path("", overview.overview, name="overview"),
    path("issues", task_list.task_list, name="tasks"),
    path("issues.csv", task_list.export, name="export"),
    path("issues/new", task.new_task, name="new-task"),
    path("issues/<str:ref>", task.task_page, name="task"),
    path("issues/<str:ref>/edit", task.edit_task, name="edit-task"),
    path("goals", goals.goal_list, name="goals"),
    path("goals/new", goals.edit_goal, name="new-goal"),
    path("goals/<uuid:goal_id>", goals.goal_page, name="goal"),
    path("goals/<uuid:goal_id>/edit", goals.edit_goal, name="edit-goal"),
    path("agents", agents.org_chart, name="agents"),
    path("agents/new", agents.edit_agent, name="new-agent"),
    path("agents/<str:ref>", agents.agent_page, name="agent"),
    path("agents/<str:ref>/edit", agents.edit_agent, name="edit-agent"),
    path("agents/<str:ref>/runs/<uuid:run_id>", runs.run_page, name="run"),
    path("runs/<uuid:run_id>", runs.run_link, name="run-link"),
    path("runs/<uuid:run_id>/log", runs.run_log, name="run-log"),
    path("activity", activity.activity, name="activity"),
    path("search", search.search, name="search"),
    path("settings", settings.company_settings, name="settings"),
    path("settings/members", settings.members, name="members"),
    path("settings/secrets", secrets.secret_list, name="secrets"),
    path("settings/secrets/new", secrets.edit_secret, name="secret"),
    path("settings/secrets/<uuid:secret_id>", secrets.edit_secret, name="secret"),
    path("settings/account", settings.account, name="account"),
    path("settings/tokens", settings.tokens, name="tokens"),
]

urlpatterns = [
    path("", access.home, name="home"),
    path("login", LoginView.as_view(template_name="dashboard/access/login.html"), name="login"),
    path("login/<str:token>", access.sign_in_by_link, name="sign-in-link"),
    path("logout", LogoutView.as_view(next_page="login"), name="logout"),
    path("setup", setup.new_company, name="new-company"),
    re_path(rf"^(?P<prefix>{PREFIX_PATTERN})/", include(company_pages)),
]
