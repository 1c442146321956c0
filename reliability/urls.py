from django.urls import path, re_path

from reliability.views import (
    audit,
    comparing,
    corrections,
    domain,
    exports,
    host,
    imports,
    lessons,
    overview,
    prompt,
    record,
    runs,
    sources,
)

_EXPORT = r"(?P<pk>[0-9]{1,18})/samples\.(?P<extension>csv|jsonl)$"

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("hosts/<int:pk>/", host.host_page, name="host"),
    path("record/", record.record_page, name="record"),
    path("prompt/", prompt.prompt_page, name="prompt"),
    path("import/", imports.import_page, name="import"),
    path("sources/", sources.sources_page, name="sources"),
    path("sources/imports/<int:pk>/", imports.import_detail, name="import-detail"),
    path("sources/imports/<int:pk>/undo/", imports.undo, name="undo-import"),
    path("sources/telemetry/<int:pk>/", sources.telemetry_page, name="telemetry"),
    path("sources/telemetry/<int:pk>/rule/", sources.evaluation_rule, name="evaluation-rule"),
    path("compare/", comparing.compare_page, name="compare"),
    path("runs/", runs.run_list, name="runs"),
    path("runs/<int:pk>/", runs.run_page, name="run"),
    re_path(f"^agents/{_EXPORT}", exports.export, {"of_agent": True}, name="export-agent"),
    re_path(f"^domains/{_EXPORT}", exports.export, {"of_agent": False}, name="export-domain"),
    path("domains/archive/", corrections.archive, {"archived": True}, name="archive-domains"),
    path("domains/restore/", corrections.archive, {"archived": False}, name="restore-domains"),
    path("domains/<int:pk>/", domain.domain_page, name="domain"),
    path("domains/<int:pk>/chart/", domain.chart_data, name="chart"),
    path("domains/<int:pk>/void/", corrections.void_samples, {"voided": True}, name="void-samples"),
    path("domains/<int:pk>/unvoid/", corrections.void_samples, {"voided": False}, name="restore-samples"),
    path("domains/<int:pk>/rename/", corrections.rename, name="rename-domain"),
    path("domains/<int:pk>/merge/", corrections.merge, name="merge-domain"),
    path("domains/<int:pk>/follow-up/", corrections.owner_and_note, name="follow-up"),
    path("domains/<int:pk>/lessons/", lessons.lesson_list, name="lessons"),
    path("domains/<int:pk>/lessons/merge/", lessons.merge, name="merge-lessons"),
    path("domains/<int:pk>/lessons/approve/", lessons.approve, name="approve-lessons"),
    re_path(
        r"^lessons/(?P<pk>[0-9]{1,18})/(?P<action>reword|pin|unpin|retire|revive)/$", lessons.curate, name="curate"
    ),
    path("audit/", audit.audit_page, name="audit"),
    path("audit/<int:pk>/", audit.review_page, name="review"),
    path("audit/<int:pk>/review.md", audit.review_file, name="review-file"),
]
