"""How often the audit calls a domain ready to hand over, on made-up work: `python -m bench.handover`."""

import tempfile
from itertools import product

from bench.histories import simulate
from bench.lessons import start_django
from bench.report import row, table
from bench.work import CLUSTERED, Work, independent

RATES, SIZES = (0.85, 0.9, 0.97), (100, 500)


def share_ready(work: Work, rate: float, size: int, *, runs: int) -> float:
    from tests.cast import Api

    api = Api(f"{work.__name__} {rate} {size}")
    for run in range(runs):
        history = simulate(f"{rate}/{size}/{run}", rate=rate, size=size, work=work).observations
        fields = (
            {"success": each.success, "task": each.origin.task, "sessionId": each.origin.session} for each in history
        )
        api.record_all({"domain": str(run)} | each for each in fields)
    pages = (api.read("audit", limit=100, offset=start)["handover"]["items"] for start in range(0, runs, 100))
    return sum(item["state"] == "new" for page in pages for item in page) / runs


def main(runs: int = 200) -> None:
    cases = list(product(RATES, SIZES))
    table("Called ready", "Work", *(f"{size} at {rate:.0%}" for rate, size in cases))
    with tempfile.TemporaryDirectory() as folder:
        start_django(folder)
        for work in (independent, *CLUSTERED):
            row(work.__name__, *(f"{share_ready(work, rate, size, runs=runs):.1%}" for rate, size in cases))


if __name__ == "__main__":
    main()
