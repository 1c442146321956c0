import os

# Each of pytest-xdist's processes takes its own cluster, if `python -m tests.postgres` has started some.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and (clusters := os.environ.pop("TEST_CLUSTERS", "").split()):
    os.environ["DATABASE_URL"] = clusters[int(worker.removeprefix("gw")) % len(clusters)]
