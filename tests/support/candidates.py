"""A good release candidate, made as another tool would make it: with none of Burden's code."""

import hashlib
import json

from support.skills import write_skill

FILES = {
    "cases": "evals/cases.json",
    "artifacts": "evals/artifacts.json",
    "evidence": "evals/evidence.json",
    "hosts": "assets/hosts.json",
}
MANIFEST = "assets/manifest.json"


def sha256(data):
    return "sha256:" + hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()


def digest(value):
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


class Candidate:
    """Change the four documents, then `write()`. It recomputes every digest, as any author can."""

    def __init__(self, parent):
        self.root = write_skill(parent)
        self.cases = {
            "triggerTerms": ["tidy", "notes"],
            "threshold": 2,
            "runs": 3,
            "minimumPrecision": 1.0,
            "minimumRecall": 0.8,
            "minimumRepeatRate": 1.0,
            "cases": [
                {"id": "yes-1", "prompt": "Tidy my notes", "expected": True},
                {
                    "id": "yes-2",
                    "prompt": "These NOTES are a mess; tidy-up, s'il vous plaît",
                    "expected": True,
                },
                {"id": "no-1", "prompt": "Tidy, tidy, tidy the footnotes", "expected": False},
            ],
            "theirOwnKey": {"kept": True},
        }
        self.artifacts = {
            "artifactMode": "fixture",
            "contract": {
                "requiredHeadings": ["Summary"],
                "requiredTerms": ["tidy"],
                "forbiddenTerms": ["todo"],
            },
            "baseline": "Looks fine.",
            "withSkill": "## Summary\nThe notes are Tidy now.",
        }
        self.evidence = {
            "evidenceMode": "deterministic-fixture",
            "scriptChecks": [{"id": "runs", "passed": True, "evidence": "Exit 0."}],
            "safetyChecks": [{"id": "stays", "passed": True, "evidence": "No escape."}],
        }
        self.hosts = {
            "hostMode": "deterministic-fixture",
            "requirements": {"companionFiles": True, "scriptExecution": True, "runtimeExtensions": []},
            "minimumNativeHosts": 1,
            "hosts": [
                {
                    "name": "one",
                    "loadsCoreSkill": True,
                    "preservesCompanionFiles": True,
                    "runsBundledScripts": True,
                    "supportedExtensions": [],
                }
            ],
        }

    def relabel_as_captured(self):
        self.cases["evaluationMode"] = "captured-observations"
        self.artifacts["artifactMode"] = "captured-artifacts"
        self.evidence["evidenceMode"] = "captured-results"
        self.hosts["hostMode"] = "captured-capabilities"
        for case in self.cases["cases"]:
            case["observedPredictions"] = [case["expected"]] * self.cases["runs"]
        for name in FILES:
            getattr(self, name)["provenance"] = {"source": "another harness"}
        return self

    def write(self, *, reseal=True):
        if reseal and "provenance" in self.cases:
            self._seal()
        for name, path in FILES.items():
            (self.root / path).parent.mkdir(exist_ok=True)
            (self.root / path).write_text(json.dumps(getattr(self, name), indent=1), encoding="utf-8")
        self.manifest = {"manifestVersion": 1, "algorithm": "sha256", "files": self.digests({MANIFEST})}
        (self.root / MANIFEST).write_text(json.dumps(self.manifest))
        return self.root

    def digests(self, leaving_out):
        files = {
            path.relative_to(self.root).as_posix(): path for path in self.root.rglob("*") if path.is_file()
        }
        return {name: sha256(path.read_bytes()) for name, path in files.items() if name not in leaving_out}

    def evidence_root(self):
        return digest({name: getattr(self, name) for name in (*FILES, "manifest")})

    def anchor(self, **changes):
        """The flags that pin an attestation of the candidate as it was last written."""
        path = self.root.parent / "attestation.json"
        path.write_text(
            json.dumps({"attestationVersion": 1, "evidenceRoot": self.evidence_root(), **changes})
        )
        return ["--attestation", path, "--trusted-attestation-sha256", sha256(path.read_bytes())]

    def _seal(self):
        def over(document, *keys):
            return digest({key: document[key] for key in keys})

        cases, artifacts, evidence, hosts = self.cases, self.artifacts, self.evidence, self.hosts
        cases["provenance"]["observationsDigest"] = over(cases, "triggerTerms", "threshold", "runs", "cases")
        artifacts["provenance"]["baselineDigest"] = sha256(artifacts["baseline"])
        artifacts["provenance"]["withSkillDigest"] = sha256(artifacts["withSkill"])
        if "tasks" in artifacts:
            artifacts["provenance"]["tasksDigest"] = digest(artifacts["tasks"])
        evidence["provenance"]["checksDigest"] = over(evidence, "scriptChecks", "safetyChecks")
        hosts["provenance"]["matrixDigest"] = over(hosts, "requirements", "minimumNativeHosts", "hosts")


def not_passing(result):
    return {layer: status for layer, status in result.json["layers"].items() if status != "PASS"}


def outcome(result):
    return result.exit, result.errors, not_passing(result)


RELEASED = (0, set(), {})
"""The `outcome` of a candidate with no fault."""


def gap(layer, status="BLOCKED"):
    return {"layer": layer, "status": status, "code": "CAPTURE-BLOCKED", "message": "No.", "fix": "Again."}
