import pytest

from burden.core.shell.can_fail import can_fail


@pytest.mark.parametrize(
    ("lost", "kept"),
    [
        ("npm ci && npm test | tee log", "npm ci && npm test"),
        ("npm ci && (npm test || true)", "npm ci && (npm test || exit 1)"),
        ("set -e; pip install -e .; pytest || true", "set -e; pip install -e .; pytest; echo done"),
        ("python3 -m pip install . && pytest | tail", "python3 -m pip install . && echo installed"),
        ("uv sync && uv run pytest | tee log", "uv sync --locked"),
        ("npm ci | tee log", "npm ci"),
        ("pytest; docker compose down", "pytest && docker compose down"),
        ("pytest; docker compose -f ci.yml down -v", "pytest; rc=$?; docker compose down; exit $rc"),
        ("docker compose up -d && pytest | cat", "make | cat; docker compose up --exit-code-from tests"),
        ("pytest; kill %1", "./start | cat; kill -0 $pid"),
        ("npm ci && npx jest --listTests", "npx jest --listTests | grep -q export"),
        ("jest --listTests", "jest"),
        ("cargo test --no-run", "cargo test --no-fail-fast"),
        ("go test -list . ./...", "go test -run list ./..."),
        ("make -n test", "make test ARGS='-q -n 4'"),
        ("make test --dry-run", "make -j4 test"),
        ("mvn test -DskipTests", "mvn package -DskipTests"),
        ("./mvnw test -DskipTests=true", "./mvnw test -DskipTests=false"),
        ("mvn verify -Dmaven.test.failure.ignore=true", "mvn verify"),
        ("uv run --frozen pytest --co", "uv run --frozen pytest"),
    ],
)
def test_only_the_check_itself_makes_a_line_able_to_fail(lost, kept):
    assert (can_fail(lost), can_fail(kept)) == (False, True)
