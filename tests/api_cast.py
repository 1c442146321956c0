"""What the API's tests, and those of the inventory and files, say again and again."""

from fractions import Fraction

from reliability.domains.changes import Signature

SIGNATURE = Signature("reviewer", "a test")


def outcome(domain="database", success=False, **fields):
    return {"domain": domain, "success": success, **fields}


def exact_scores(results):
    """The rule in exact fractions, sharing no code with the product."""
    score, scores = Fraction(4, 5), []
    for n, success in enumerate(results, 1):
        score += (success - score) / (min(n, 10) + 2)
        scores.append(float(score))
    return scores


def state(api, domain="database"):
    return api.read("self-model")["domains"][domain]


def samples(api, **query):
    """Oldest first."""
    return api.read("self-model/samples", limit=1000, **query)["items"][::-1]


def refusal(response):
    """The status, the error's name, and the fields that its issues name."""
    assert response["Content-Type"].startswith("application/json")
    body = response.json()
    assert set(body) == {"error", "message", "issues"}
    assert body["message"]
    return response.status_code, body["error"], *(issue.partition(": ")[0] for issue in body["issues"])


def invalid(*fields):
    return 400, "InvalidRequest", *fields
