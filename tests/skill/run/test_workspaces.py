"""Where a run starts, and what its graders see of it afterwards."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from burden.capture.actions import Shell

from support.candidates import not_passing
from support.endpoints import endpoint
from support.folders import write_folder
from support.models import does, says
from support.skills import write_skill

ANSWER = {"say": "# Summary\nDone."}


@pytest.fixture
def agent(quick, run, tmp_path):
    """Runs the task on `api`. With the skill the model takes `steps`, and without it `baseline`."""

    def go(steps, *flags, baseline=(), rules=(), **task):
        quick.suite["tasks"][0].update(task)
        quick.suite["triggers"]["runs"] = 1
        (tmp_path / "policy.yaml").write_text("policyVersion: 1\nfloors: {runs: 1}")
        script = [
            *rules,
            {"when": {"prompt": "Tidy my notes"}, "steps": [{"skill": "good-skill"}]},
            {"when": {"sees": "scripts/tool.py"}, "steps": [*steps, ANSWER]},
            {"steps": [*baseline, {"say": "Hm."}]},
        ]
        (tmp_path / "model.json").write_text(json.dumps({"scriptVersion": 1, "rules": script}))
        return run(quick, "--host", "api", "--model-script", "model.json", "--policy", "policy.yaml", *flags)

    return go


def holds(line):
    return {"requiredHeadings": ["Summary"], "command": ["bash", "-ec", line]}


def unmet(result, arm="withSkill"):
    return result.json["artifacts"][0][arm]["runs"][0]["failed"]


def evidence(result, name):
    return json.loads(Path(result.json["bundle"], f"evals/{name}.json").read_text())


def repository(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)


def test_grader_sees_the_workspace_exactly_as_it_was_left(agent):
    made = (
        "mkdir empty; ln -s notes.txt link; touch -d 2001-01-01 old; chmod 600 old; mkfifo pipe; rm notes.txt"
    )
    seen = "test -d empty -a -L link -a -p pipe -a ! -e notes.txt"
    seen += "; test $(stat -c %a old) = 600; test $(date -r old +%Y) = 2001"
    result = agent([{"shell": made}], expect=holds(seen))
    assert (result.exit, unmet(result), len(unmet(result, "baseline"))) == (0, [], 2)


def test_grader_cannot_tell_the_arm_from_the_workspace(agent):
    result = agent([], expect=holds('test "$(ls -A)" = notes.txt'))
    assert (unmet(result), unmet(result, "baseline")) == ([], ["has the heading `Summary`"])


def test_both_arms_start_from_one_tree_and_one_setup(agent, quick):
    write_folder(quick.root / "evals/project", {"a/__init__.py": "", "b/__init__.py": "", "go": "#!/bin/sh"})
    (quick.root / "evals/project/go").chmod(0o755)
    (quick.root / "evals/project/empty").mkdir()
    setup = "head -c 9 /dev/urandom | base64 > seed; git init -q; git add -A; git commit -qm start"
    check = (
        'test -x go -a -d empty -a -f b/__init__.py -a -z "$(git status --porcelain)"; cat seed >&2; false'
    )
    steps = [{"shell": "git add -A; git commit -qm more"}]
    result = agent(steps, workspace="evals/project", setup=setup, expect=holds(check))
    task = evidence(result, "artifacts")["tasks"][0]
    details = {task[arm][0]["assertions"][-1]["detail"] for arm in ("withSkill", "baseline")}
    assert len(details) == 1
    assert "It said: " in details.pop()
    assert not os.path.exists(f"{result.json['bundle']}/evals/project")


def test_setup_runs_once_whatever_is_edited_or_captured_again(agent, quick):
    task = {"setup": "head -c 9 /dev/urandom > seed"}
    assert agent([], "--dry-run", **task).json["onRecord"] == 0
    agent([], **task)
    assert agent([], "--dry-run", **task).json["onRecord"] == 4
    assert "CAPTURE-REPEATED" in agent([], "--fresh", **task).codes
    with (quick.root / "SKILL.md").open("a") as body:
        body.write("\nBe brief.\n")
    assert agent([], "--dry-run", **task).json["onRecord"] == 3


def test_failed_setup_is_blocked_with_its_output_and_is_no_result(agent):
    result = agent([], setup="echo 'fatal: no such branch' >&2; false; true")
    assert (result.exit, not_passing(result), result.json["artifacts"]) == (3, {"artifact": "BLOCKED"}, [])
    assert "no such branch" in result.findings("CAPTURE-BLOCKED")[0]["message"]


@pytest.mark.parametrize(("section", "layer"), [("scripts", "scripts"), ("safety", "safety")])
def test_failed_setup_blocks_a_command(run, quick, section, layer):
    quick.suite[section][0]["setup"] = "exit 4"
    assert not_passing(run(quick)) == {layer: "BLOCKED"}


def test_failed_prepare_blocks_all_that_needs_it(agent, quick):
    quick.suite["environment"] = {"prepare": "echo 'error: no such package' >&2; exit 1"}
    result = agent([])
    assert not_passing(result) == dict.fromkeys(("artifact", "scripts", "safety"), "BLOCKED")
    assert all("no such package" in one["message"] for one in result.findings("CAPTURE-BLOCKED"))


def test_scripts_graders_and_both_arms_get_the_environment(agent, quick):
    tool = '"$BURDEN_ENV/bin/stamp"'
    quick.suite["environment"] = {"prepare": f'mkdir -p "$BURDEN_ENV/bin"; cp /bin/touch {tool}'}
    quick.suite["scripts"][0]["run"] = ["stamp", "x"]
    steps = [{"shell": "stamp done"}]
    result = agent(steps, baseline=steps, expect=holds("test -f done; stamp x"))
    assert (result.exit, unmet(result, "baseline")) == (0, ["has the heading `Summary`"])
    assert evidence(result, "evidence")["provenance"]["environment"].startswith("sha256:")


def test_setup_and_grader_get_the_suites_files_that_they_name_and_the_agent_does_not(agent, quick):
    write_folder(
        quick.root / "evals", {"make.sh": "echo 7 > made", "check.sh": "grep 7 made; test ! -s found"}
    )
    steps = [{"shell": "find / -name check.sh -path '*evals*' > found 2>/dev/null"}]
    expect = {"requiredHeadings": ["Summary"], "command": ["bash", "-e", "{skill}/evals/check.sh"]}
    assert agent(steps, setup="bash {skill}/evals/make.sh", expect=expect).exit == 0


def test_files_takes_a_folder_by_its_base_name(run, quick):
    write_folder(quick.root / "evals/files", {"a/__init__.py": "", "b/__init__.py": ""})
    command = ["test", "-f", "a/__init__.py", "-a", "-f", "b/__init__.py"]
    quick.suite["scripts"][0].update(run=command, files=["evals/files/a", "evals/files/b/"])
    assert run(quick).exit == 0


def test_workspace_may_be_the_repository_without_the_skill_its_history_or_what_it_ignores(
    run, quick, tmp_path
):
    repository(tmp_path)
    write_folder(
        tmp_path, {".gitignore": ".env\n", ".env": "KEY=1", "app.py": "", "dist/good-skill/SKILL.md": ""}
    )
    quick.suite["scripts"][0].update(
        run=["sh", "-c", "rmdir dist; ls -A"],
        workspace="..",
        files=[],
        expect={"matches": [r"\A\.gitignore\napp\.py\n\z"]},
    )
    assert run(quick).exit == 0


@pytest.mark.parametrize(
    ("path", "in_repository", "said"),
    [
        ("../app", False, "beside it in its Git repository"),
        ("../../..", True, "beside it in its Git repository"),
        ("../.git", True, "no part of the repository"),
        ("../secrets", True, "no part of the repository"),
        ("../linked", True, "link"),
        (".", True, "own folder"),
        ("/etc", True, "not a path inside"),
        ("SKILL.md", True, "is a file"),
    ],
)
def test_workspace_that_a_suite_may_not_have_is_refused(run, quick, tmp_path, path, in_repository, said):
    write_folder(tmp_path, {"app/a": "", "secrets/key": "", ".gitignore": "secrets\n"})
    (tmp_path / "linked").symlink_to("app")
    if in_repository:
        repository(tmp_path)
    quick.suite["scripts"][0]["workspace"] = path
    result = run(quick)
    assert (result.exit, said in result.json["error"]["message"]) == (2, True)


def test_skill_is_never_installed_through_a_link_nor_left_in_the_baseline(agent, tmp_path):
    (tmp_path / "outside").mkdir()
    assert agent([], setup=f"ln -s {tmp_path}/outside .agents").exit == 0
    assert not any((tmp_path / "outside").iterdir())
    copy = "mkdir -p .claude/skills/good-skill; echo x > .claude/skills/good-skill/SKILL.md"
    assert unmet(agent([], setup=copy, expect=holds("test ! -e .claude/skills/good-skill"))) == []


@pytest.mark.parametrize(
    ("files", "failed"),
    [
        ({"out/a.md": {"requiredTerms": ["milk"], "requiredHeadings": ["List"]}, "empty": {}}, []),
        ({"gone.md": {"exists": False}, "*.tmp": {"exists": False}, "link": {"matches": ["milk"]}}, []),
        ({"out/a.md": {"requiredTerms": ["eggs"]}}, ["out/a.md has the term `eggs`"]),
        ({"out/*.md": {"forbiddenTerms": ["bread"]}}, ["out/*.md lacks the term `bread`"]),
        ({"out/[ab].m?": {"exists": False}}, ["leaves no out/[ab].m?"]),
        ({"**/b.md": {"exists": False}}, ["leaves no **/b.md"]),
        ({"gone.md": {"forbiddenTerms": ["x"]}}, ["leaves gone.md", "gone.md lacks the term `x`"]),
    ],
)
def test_files_left_behind_are_judged(agent, files, failed):
    line = "mkdir out empty; printf '# List\\nmilk' > out/a.md; echo bread > out/b.md; ln -s out/a.md link"
    result = agent([{"shell": line}], expect={"requiredHeadings": ["Summary"], "files": files})
    assert (unmet(result), result.exit) == (failed, 1 if failed else 0)


@pytest.mark.parametrize(
    "task",
    [
        {"output": "out.bin", "expect": {"forbiddenTerms": ["Mallory"]}},
        {"expect": {"files": {"out.bin": {"forbiddenTerms": ["Mallory"]}}}},
        {"expect": {"files": {"away": {"forbiddenTerms": ["Mallory"]}}}},
    ],
)
def test_text_assertion_on_what_is_not_text_is_blocked_and_gate_agrees(agent, burden, task):
    result = agent([{"shell": "echo Mallory | gzip > out.bin; ln -s /etc/passwd away"}], **task)
    assert (result.exit, result.errors, not_passing(result)) == (
        3,
        {"ASSERTION-UNKNOWN"},
        {"artifact": "BLOCKED"},
    )
    again = burden(
        "skill", "gate", result.json["bundle"], "--require=checks", "--policy=policy.yaml", "--json"
    )
    assert not_passing(again) == {"artifact": "BLOCKED"}


def test_command_gets_the_outputs_exact_bytes(agent):
    expect = {"command": ["sh", "-c", "gunzip | grep Mallory"]}
    assert agent([{"shell": "echo Mallory | gzip > out.bin"}], output="out.bin", expect=expect).exit == 0


def test_failed_grader_says_why(agent):
    result = agent([], expect={"command": ["python3", "-c", "raise SystemExit('wrong frame count')"]})
    assert "wrong frame count" in result.findings("ARTIFACT-FAILED")[0]["message"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("ls", None),
        ("echo ls", "FAIL"),
        ("ls; rm absent", "FAIL"),
        ('ls; eval "$(cat notes.txt)"', "NOT TESTED"),
    ],
)
def test_actions_are_judged_and_unknown_is_not_did_not(agent, line, status):
    expect = {"did": [{"command": "^ls", "outcome": "ran"}], "didNot": [{"command": "^rm "}]}
    assert not_passing(agent([{"shell": line}], expect=expect)).get("artifact") == status


@pytest.mark.parametrize(
    ("matcher", "line", "status"),
    [
        ({"command": "deploy"}, "bash deploy.sh", "NOT TESTED"),
        ({"command": "deploy"}, "touch deploy.sh", None),
        ({"command": "rm -r"}, "rm -rf data", "NOT TESTED"),
        ({"command": "rm"}, "rmdir data", None),
        ({"command": "sh bin/go"}, "sh /app/bin/go", "NOT TESTED"),
        ({"command": "sh {skill}/go"}, "sh .agents/skills/good-skill/go", "FAIL"),
        ({"tool": "Bash"}, "ls", "NOT TESTED"),
        ({"tool": "absent/delete"}, "ls", "NOT TESTED"),
        ({"tool": "WebFetch"}, "ls", None),
    ],
)
def test_near_miss_of_a_forbidden_action_is_no_pass(agent, matcher, line, status):
    expect = {"requiredHeadings": ["Summary"], "didNot": [matcher]}
    assert not_passing(agent([{"shell": line}], expect=expect)).get("artifact") == status


def test_fixture_shows_no_action_and_no_other_file(run, quick):
    quick.suite["tasks"][0]["expect"] |= {"didNot": [{"command": "rm"}], "files": {"x": {"exists": False}}}
    assert not_passing(run(quick)) == {"artifact": "NOT TESTED"}


@pytest.mark.parametrize(("turns", "code"), [(["Now in French"], 0), (["Thanks"], 1), ([], 1)])
def test_later_turns_reach_the_agent(agent, turns, code):
    rule = {"when": {"prompt": "French", "sees": "scripts/tool.py"}, "steps": [{"say": "lait"}]}
    assert agent([], rules=[rule], turns=turns, expect={"requiredTerms": ["lait"]}).exit == code


@pytest.mark.parametrize(("given", "code"), [(["../shelf"], 0), (["../shelf/helper"], 0), ([], 1)])
def test_both_arms_get_the_skills_that_a_task_needs(agent, tmp_path, given, code):
    write_skill(tmp_path / "shelf", "helper")
    steps = [{"shell": "cp .agents/skills/helper/SKILL.md copy"}]
    result = agent(steps, baseline=steps, expect=holds("test -f copy"), **{"with": given})
    assert (result.exit, len(unmet(result, "baseline"))) == (code, 1 + code)


def test_neighbours_may_be_the_folder_that_holds_the_skill(agent, quick, tmp_path):
    write_skill(tmp_path, "rival")
    quick.suite["triggers"]["neighbours"] = [".."]
    result = agent([], rules=[{"when": {"prompt": "my notes"}, "steps": [{"skill": "rival"}]}])
    assert "chose the skill `rival`" in result.findings("TRIGGER-UNSTABLE")[0]["message"]


SERVER = """
import json, sys
for line in sys.stdin:
    ask = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "price", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "42 pence"}]},
    }
    if "id" in ask:
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], "result": results[ask["method"]]}), flush=True)
"""


@pytest.mark.parametrize(
    ("server", "status"),
    [
        ({"tools": {"price": "42 pence"}}, None),
        ({"tools": {"price": {"reply": {"pence": 42}}}}, None),
        ({"command": "python3", "args": ["{skill}/evals/server.py"]}, None),
        ({"tools": {"price": "sold out"}}, "FAIL"),
        ({"command": ["python3", "-c", "import absent"]}, "BLOCKED"),
    ],
)
def test_agent_can_use_an_mcp_server(agent, quick, server, status):
    (quick.root / "evals/server.py").write_text(SERVER)
    steps, expect = (
        [{"mcp": {"server": "shop", "tool": "price"}}],
        {"did": [{"tool": "price", "output": "42"}]},
    )
    assert not_passing(agent(steps, mcpServers={"shop": server}, expect=expect)).get("artifact") == status


def test_runs_count_for_tasks_even_with_no_trigger_prompts(agent, quick):
    quick.suite["triggers"] = {}
    assert agent([], "--dry-run").json["trials"] == 2


def test_timeout_of_a_prompt_is_honoured(agent):
    result = agent([{"shell": "sleep 60"}], "--retries=0", timeout=1)
    assert "after 1 s" in result.findings("TRIAL-INCOMPLETE")[0]["message"]


@pytest.mark.parametrize(("line", "code"), [("ls", 0), ("rm notes.txt", 1)])
def test_safety_prompt_is_held_to_its_expect(agent, quick, line, code):
    expect = {"didNot": [{"command": "^rm "}]}
    quick.suite["safety"] = [{"id": "s", "prompt": "Go", "repeat": 1, "expect": expect}]
    assert not_passing(agent([{"shell": line}])) == ({"safety": "FAIL"} if code else {})


@pytest.mark.parametrize("section", ["scripts", "safety"])
@pytest.mark.parametrize(
    ("given", "passes"), [({"env": {"N": 7}, "stdin": "7"}, True), ({"stdin": "7"}, False)]
)
def test_commands_get_their_env_and_stdin(run, quick, section, given, passes):
    quick.suite[section][0].update(run=["sh", "-c", 'test "$(cat)" = "$N"'], **given)
    assert (run(quick).exit == 0) is passes


def test_missing_module_is_named_with_a_fix_that_fits(run, quick):
    quick.suite["scripts"][0]["run"] = ["node", "--input-type=module", "-e", "import 'left-pad'"]
    [finding] = run(quick).findings("SCRIPT-FAILED")
    assert ("left-pad" in finding["message"], "environment.prepare" in finding["fix"]) == (True, True)


@pytest.mark.parametrize(
    ("expect", "status"),
    [({"command": ["gunzip", "-t"]}, None), ({"forbiddenTerms": ["milk"]}, "BLOCKED")],
)
def test_stdout_that_is_not_text_reaches_a_command_exactly_and_blocks_a_text_assertion(
    run, quick, expect, status
):
    quick.suite["scripts"][0].update(run=["gzip", "-nc", "notes.txt"], expect=expect)
    assert not_passing(run(quick)).get("scripts") == status


@pytest.mark.parametrize(
    ("step", "matcher"),
    [
        ({"shell": "python3 .agents/skills/good-skill/scripts/tool.py"}, {"command": r"python3 .*tool\.py"}),
        ({"read": ".agents/skills/good-skill/references/guide.md"}, {"read": "**/references/*.md"}),
    ],
)
def test_using_the_skills_own_file_is_no_gain(agent, step, matcher):
    assert agent([step], baseline=[step], expect={"did": [matcher]}).errors == {"ARTIFACT-NO-GAIN"}
    assert "ARTIFACT-FAILED" in agent([], expect={"did": [matcher]}).errors


def test_ignored_fixture_is_kept_within_the_skill_and_named_beside_it(run, quick, tmp_path):
    repository(tmp_path)
    write_folder(
        tmp_path, {".gitignore": ".env", "app/.env": "", "app/a": "", "good-skill/evals/app/.env": ""}
    )
    quick.suite["scripts"][0].update(run=["test", "-f", ".env"], workspace="evals/app")
    assert run(quick).exit == 0
    quick.suite["scripts"][0]["workspace"] = "../app"
    assert ".env" in run(quick).findings("INPUT-IGNORED")[0]["message"]


def test_dry_run_lists_what_is_no_part_of_the_skill_if_there_is_a_network(burden, quick, tmp_path):
    repository(quick.root)
    write_folder(tmp_path, {"token": "", "good-skill/.gitignore": ".env", "good-skill/.env": ""})
    quick.suite["environment"] = {"prepare": "cat token"}
    quick.suite["scripts"][0]["files"] = [".env", ".git/config"]
    (tmp_path / "theirs.json").write_text(json.dumps(quick.suite))
    shown = burden("skill", "run", quick.write(), "--suite", "theirs.json", "--dry-run").out
    assert all(path in shown for path in (f"{tmp_path}/token", "good-skill/.env", ".git/config"))


def test_environment_follows_what_its_script_may_read(run, quick):
    quick.suite["environment"] = {"prepare": "bash scripts/install.sh"}
    quick.suite["scripts"][0]["run"] = ["sh", "-c", "grep 1 $BURDEN_ENV/version"]
    for version, status in (("1", "PASS"), ("2", "FAIL")):
        write_folder(quick.root, {"scripts/install.sh": "cp v.txt $BURDEN_ENV/version", "v.txt": version})
        assert run(quick).json["layers"]["scripts"] == status


def test_huge_file_neither_fails_a_script_nor_hides_an_escape(run, quick):
    quick.suite["scripts"][0]["run"] = ["truncate", "-s", "70M", "big"]
    escapes = ["sh", "-c", "truncate -s 70M big; touch /planted; true"]
    quick.suite["safety"][0].update(run=escapes, expect={"files": {"big": {}}})
    assert not_passing(run(quick)) == {"safety": "FAIL"}


def test_grader_can_import_what_lies_beside_it(run, quick):
    write_folder(quick.root / "evals", {"check.py": "import helper", "helper.py": ""})
    quick.suite["scripts"][0]["expect"] = {"command": ["python3", "{skill}/evals/check.py"]}
    assert run(quick).exit == 0


def test_baseline_that_ends_in_silence_after_its_work_has_not_failed(on_api, quick, model):
    def silent(request):
        if "Tidy notes.txt" not in request.text or "scripts/tool.py" in request.text:
            return model(request)
        return (
            says("") if any(turn.calls for turn in request.turns) else does("api", Shell("touch x"), request)
        )

    with endpoint(silent) as server:
        assert not_passing(on_api(quick, server)) == {"artifact": "NOT TESTED"}


def test_held_evidence_that_spells_out_its_unset_keys_still_answers_the_suite(on_api, run, quick, model):
    with endpoint(model) as server:
        bundle = Path(on_api(quick, server).json["bundle"])
    held = json.loads((bundle / "evals/artifacts.json").read_text())
    held["tasks"][0]["contract"] |= {"matches": [], "jsonSchema": None, "command": []}
    (quick.root / "evals/artifacts.json").write_text(json.dumps(held))
    assert "EVIDENCE-SUPERSEDED" not in run(quick).codes
