from reliability.lessons.mistakes import mistake_groups
from reliability.models import Domain, Trial
from selfmodel_site.management.demo_data import fill


def test_the_demo_has_trials_that_differ_and_mistakes_in_two_projects(db):
    fill()
    assert list(Trial.objects.order_by("id").values_list("state", "lessons__kept", "project")) == [
        ("helps", True, ""),
        ("unclear", False, ""),
        ("helps", None, "example/billing"),
    ]
    groups = mistake_groups(Domain.objects.all())
    assert len({project for group in groups if group.told for project in group.projects}) == 2
    assert {group.state for group in groups} >= {"repeated", "unnamed"}
