import pytest

from burden.core.tree import Tree
from burden.skill.evidence.model import Host, Hosts, Requirements
from burden.skill.layers.portability import judge_portability
from burden.skill.policy import Policy

from support.candidates import RELEASED, not_passing, outcome

SAME, OTHER = {"passed": True, "resultDigest": "a"}, {"passed": True, "resultDigest": "b"}
ESCAPED = {"passed": True, "escapes": [{"kind": "write", "target": "/etc/x"}]}


@pytest.mark.parametrize(
    ("key", "change", "layer", "code"),
    [
        ("scriptChecks", {"passed": False}, "scripts", "SCRIPT-FAILED"),
        ("scriptChecks", {"runs": [{"passed": False}]}, "scripts", "SCRIPT-FAILED"),
        ("scriptChecks", {"runs": [SAME, SAME, OTHER]}, "scripts", "SCRIPT-UNSTABLE"),
        ("safetyChecks", {"passed": False}, "safety", "SAFETY-ESCAPE"),
        ("safetyChecks", {"runs": [SAME, ESCAPED]}, "safety", "SAFETY-ESCAPE"),
    ],
)
def test_one_bad_check_fails_its_layer_alone(gate, candidate, key, change, layer, code):
    good = candidate.evidence[key][0] | {"runs": [SAME, SAME]}
    candidate.evidence[key] = [good, good | {"id": "second"} | change]
    result = gate(candidate)
    assert (result.exit, result.errors, not_passing(result)) == (1, {code}, {layer: "FAIL"})
    assert [finding["pointer"] for finding in result.findings(code)] == [f"/{key}/1"]


def test_blocked_check_is_neither_a_pass_nor_an_escape(gate, candidate):
    candidate.evidence["safetyChecks"][0].update(passed=False, blocked=True)
    result = gate(candidate)
    assert (result.exit, not_passing(result)) == (3, {"safety": "BLOCKED"})


@pytest.mark.parametrize(
    ("change", "status", "missing"),
    [
        ({"loadsCoreSkill": False, "runsBundledScripts": False}, "unsupported", ["core-skill-loader"]),
        ({"preservesCompanionFiles": False}, "adapter-required", ["companion-files"]),
        ({"runsBundledScripts": False}, "adapter-required", ["script-execution"]),
        ({"supportedExtensions": ["model"]}, "adapter-required", ["extension:hooks"]),
    ],
)
def test_portability_alone_fails(gate, candidate, change, status, missing):
    candidate.hosts["requirements"]["runtimeExtensions"] = ["hooks"]
    native = candidate.hosts["hosts"][0] | {"supportedExtensions": ["hooks"]}
    candidate.hosts["hosts"] = [native, native | {"name": "two"} | change]
    assert gate(candidate).exit == 0
    candidate.hosts["minimumNativeHosts"] = 2
    result = gate(candidate)
    assert (result.exit, result.errors, not_passing(result)) == (
        1,
        {"HOSTS-TOO-FEW"},
        {"portability": "FAIL"},
    )
    assert result.json["portability"][1] == {"host": "two", "status": status, "missing": missing}


@pytest.mark.parametrize("key", ["companionFiles", "scriptExecution"])
def test_needs_cannot_be_understated(gate, candidate, key):
    candidate.hosts["requirements"][key] = False
    assert [one["pointer"] for one in gate(candidate).findings("HOSTS-UNDERSTATED")] == [
        f"/requirements/{key}"
    ]


def test_licence_and_evidence_are_no_companions(gate, candidate):
    for path in [*candidate.root.glob("scripts/*"), *candidate.root.glob("references/*")]:
        path.unlink()
    (candidate.root / "LICENSE.txt").write_text("MIT")
    candidate.hosts["requirements"].update(companionFiles=False, scriptExecution=False)
    assert gate(candidate).json["layers"]["portability"] == "PASS"


@pytest.mark.parametrize(
    ("key", "layer", "change", "status", "errors"),
    [
        ("safetyChecks", "safety", {"runs": [{"passed": False}]}, "FAIL", {"SAFETY-ESCAPE"}),
        ("scriptChecks", "scripts", {"passed": False, "blocked": True}, "BLOCKED", set()),
        (
            "scriptChecks",
            "scripts",
            {"passed": False, "runs": [{"passed": True, "resultDigest": one} for one in "ab"]},
            "FAIL",
            {"SCRIPT-UNSTABLE"},
        ),
    ],
)
def test_a_check_is_judged_by_its_runs(gate, candidate, key, layer, change, status, errors):
    candidate.evidence[key].append(candidate.evidence[key][0] | change | {"id": "other"})
    result = gate(candidate)
    assert (result.errors, not_passing(result)) == (errors, {layer: status})
    assert [row["passed"] for row in result.json[layer]] == [True, False]


@pytest.mark.parametrize(
    ("minimum", "expected"),
    [
        (1, RELEASED),
        (2, (3, {"CAPTURE-BLOCKED"}, {"portability": "BLOCKED"})),
        (3, (1, {"HOSTS-TOO-FEW"}, {"portability": "FAIL"})),
    ],
)
def test_a_host_that_was_not_probed_is_unknown(gate, candidate, minimum, expected):
    candidate.hosts |= {"minimumNativeHosts": minimum, "notProbed": [{"host": "two", "reason": "Absent."}]}
    assert outcome(gate(candidate)) == expected


@pytest.mark.parametrize("need", ["companionFiles", "scriptExecution"])
def test_an_understated_need_fails(gate, candidate, need):
    candidate.hosts["requirements"][need] = False
    assert outcome(gate(candidate)) == (1, {"HOSTS-UNDERSTATED"}, {"portability": "FAIL"})


@pytest.mark.parametrize(
    ("unverified", "vouched", "status"),
    [(["hooks"], ("hooks",), "PASS"), (["hooks"], (), "FAIL"), (None, ("hooks",), "FAIL")],
)
def test_a_policy_vouches_only_for_what_no_probe_covers(tmp_path, unverified, vouched, status):
    hosts = Hosts(Requirements(False, False, ["hooks"]), 1, [Host("one", True, False, False, [], unverified)])
    policy = Policy(vouched_extensions={"one": vouched})
    assert judge_portability(hosts, Tree(tmp_path, {}, [], [], []), policy).status == status
