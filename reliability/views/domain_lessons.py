"""What a domain's page says of its lessons."""

from reliability.lessons import leading_lessons
from reliability.models import Domain
from reliability.prompts import for_prompt, token_cost
from reliability.views.trials import trial_notice
from selfmodel_common.fragments import Context


def lessons_context(domain: Domain) -> Context:
    leading = leading_lessons(domain)
    return {
        "failures": [(group, lesson) for group, lesson in leading if not group.success],
        "strategies": [(group, lesson) for group, lesson in leading if group.success],
        "tokens": token_cost(*for_prompt([domain])),
        **trial_notice(domain),
    }
