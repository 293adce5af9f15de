import pytest

from burden.cohort.units.drafts import default_check
from burden.core.patterns import compile_pattern
from burden.core.shell import commands_in, is_command


@pytest.mark.parametrize(
    ("test", "counts", "does_not"),
    [
        ("python3 -m pytest", "python -m unittest", "python3 -m pip list"),
        ('python3 -m xmlrunner --output-file "$BURDEN_JUNIT"', "python -m unittest", "python3 -m pip list"),
        ("python3 -m ward --junit x", "python -m ward", "python3 -m pip list"),
        ("npx jest --reporters=jest-junit", "npm test", "npx eslint ."),
        ("npm run verify -- --junit", "npm run verify", "npm run build"),
        ("node --test --test-reporter=junit", "npm test", "node build.js"),
        ('cd api && gotestsum --junitfile "$BURDEN_JUNIT"', "go test ./...", "cd api"),
        ("go test -v ./... | go-junit-report > $BURDEN_JUNIT", "go test ./x", "go vet"),
        ("CI=1 sh ./check.sh", "./check.sh", "sh other.sh"),
        ("./check.sh $BURDEN_JUNIT", "bash check.sh", "cat check.sh"),
        ('mvn test; cp target/junit.xml "$BURDEN_JUNIT"', "mvn test -q", "mvn compile"),
    ],
)
def test_running_the_tests_counts_and_a_command_that_only_starts_alike_does_not(test, counts, does_not):
    pattern = compile_pattern(default_check(test))
    met = [is_command(commands_in(line, True)[0], pattern) for line in (counts, does_not)]
    assert met == [True, False]


@pytest.mark.parametrize("test", ["./build && ./verify", "python3 -c 'import t'", "true"])
def test_no_check_is_guessed_where_the_runner_is_unclear(test):
    assert default_check(test) is None
