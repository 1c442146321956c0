from reliability.corrections.deleting import start_deleting_domains
from reliability.models import Domain
from tests.api_cast import SIGNATURE
from tests.stepping import finish


def delete_domain(domain):
    domains = Domain.objects.filter(pk=domain.pk)
    finish(start_deleting_domains(agent=domain.agent, domains=domains, signature=SIGNATURE))
