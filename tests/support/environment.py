"""Loaded before Django is, so that no test can touch the user's own data or configuration."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="evidence-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for name in [name for name in os.environ if name.startswith("EVIDENCE_")]:
    del os.environ[name]
os.environ["EVIDENCE_HOME"] = _home
os.environ["DJANGO_SETTINGS_MODULE"] = "evidence_site.settings"
