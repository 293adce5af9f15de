import os

import pytest

from burden.capture.sandbox import online


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NPM_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".config/pip").mkdir(parents=True)
    return tmp_path


def test_addresses_in_the_home_reach_pip_uv_and_npm(home, monkeypatch):
    (home / ".config/pip/pip.conf").write_text("[global]\nindex-url = https://a.invalid\ntarget = /x\n")
    (home / ".npmrc").write_text("registry=https://b.invalid\n@own:registry=https://c.invalid\n")
    given = online.variables()
    assert given["PIP_INDEX_URL"] == given["UV_DEFAULT_INDEX"] == "https://a.invalid"
    assert given["npm_config_registry"] == "https://b.invalid"
    assert given["npm_config_@own:registry"] == "https://c.invalid"
    assert "PIP_TARGET" not in given
    monkeypatch.setenv("PIP_INDEX_URL", "https://d.invalid")
    assert online.variables()["UV_DEFAULT_INDEX"] == "https://d.invalid"


def test_credentials_in_the_home_stay_there(home):
    (home / ".config/pip/pip.conf").write_text("[global]\nindex-url = https://ann:hunter2@a.invalid\n")
    (home / ".npmrc").write_text("registry=https://b.invalid\n//b.invalid/:_authToken=hunter2\n")
    assert not any("hunter2" in value or ".invalid" in value for value in online.variables().values())
    assert not any(path.is_relative_to(home) for path in online.files().values())


def test_of_a_find_links_folder_only_the_packages_are_shown(home, monkeypatch):
    (home / "a-1-py3-none-any.whl").touch()
    (home / "diary.txt").touch()
    monkeypatch.setenv("PIP_FIND_LINKS", f"file://{home} {home}/gone")
    assert [path.name for path in online.files().values() if path.is_relative_to(home)] == [
        "a-1-py3-none-any.whl"
    ]
    assert online.variables()["UV_FIND_LINKS"] == f"file://{home}"
