from reliability.models import Trial
from selfmodel_site.management.demo_data import fill


def test_the_demo_has_a_lesson_that_helped_and_one_that_did_not(db):
    fill()
    assert sorted(Trial.objects.values_list("state", "lessons__kept")) == [("helps", True), ("unclear", False)]
