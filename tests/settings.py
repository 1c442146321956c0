import atexit
import os
import shutil
import tempfile

# Before the real settings load, so that no test touches a real data folder.
os.environ["SELFMODEL_DATA_DIR"] = tempfile.mkdtemp(prefix="selfmodel-test-")
atexit.register(shutil.rmtree, os.environ["SELFMODEL_DATA_DIR"], ignore_errors=True)

from selfmodel_site.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
RESERVE_MB = 0
TRANSACTION_SILENCE = 0  # No limit, since a whole test is one transaction.
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):  # noqa: F405
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405 (pytest-django knows only Django's own backend.)
