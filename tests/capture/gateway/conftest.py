import pytest

from burden.capture.gateway import relay
from burden.capture.gateway.credentials import VARIABLES


@pytest.fixture(autouse=True)
def _no_keys_and_no_guessed_waits(monkeypatch):
    for names in VARIABLES.values():
        for name in names:
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(relay, "UNGUIDED_WAIT", 0)
