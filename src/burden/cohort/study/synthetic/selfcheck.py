"""Each red control through the real evaluator, and the untouched study again after each."""

from burden.cohort.study.synthetic.faults import FAULTS
from burden.cohort.study.synthetic.sample import anchored_verdict, sound_sample
from burden.cohort.verdict.judge import Verdict
from burden.core.findings import Finding, Rule
from burden.core.report import Report, Table
from burden.core.status import pass_if

SELFCHECK_FAILED = Rule(
    "SELFCHECK-FAILED",
    "The evaluator misjudged a study whose answer is known, so no PROMOTE of its can be trusted.",
    "Install Burden again. If this stays, report it with the output of `burden cohort selfcheck --json`.",
)


def selfcheck() -> Report:
    sound = sound_sample()
    untouched = sound.cohort()
    findings: list[Finding] = []
    cases, rows = [], []
    for name, code, change in FAULTS:
        sample = sound.copy()
        change(sample)
        broken, after = sample.verdict(), anchored_verdict(untouched)
        codes = _errors(broken)
        is_caught = broken.outcome == "HOLD" and codes == [code]
        is_clean = after.outcome == "PROMOTE" and not _errors(after)
        if not is_caught:
            findings.append(_misjudged(f"The case {name}", broken, f"HOLD, with only {code}"))
        if not is_clean:
            findings.append(_misjudged(f"After {name}, the sound study", after, "PROMOTE"))
        is_right = is_caught and is_clean
        case = {"name": name, "outcome": broken.outcome, "codes": codes}
        cases.append(case | {"cleanAfter": is_clean, "asExpected": is_right})
        rows.append(
            (pass_if(is_right), name, broken.outcome, ", ".join(codes), "clean" if is_clean else "held")
        )
    right = sum(case["asExpected"] is True for case in cases)
    headline = f"The evaluator judged {right} of {len(cases)} faults in a made-up study rightly."
    table = Table(("Status", "Fault", "Outcome", "Code", "Sound study after"), rows)
    return Report("cohort.selfcheck", pass_if(not findings), headline, findings, {"cases": cases}, [table])


def _errors(verdict: Verdict) -> list[str]:
    return sorted({finding.code for finding in verdict.findings if finding.severity == "error"})


def _misjudged(what: str, verdict: Verdict, wanted: str) -> Finding:
    found = ", ".join(_errors(verdict)) or "no error"
    return SELFCHECK_FAILED.finding(f"{what} gave {verdict.outcome}, with {found}. It must give {wanted}.")
