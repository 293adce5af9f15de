"""Which assessor Burden runs as a judge, and what the study must state for it."""

from collections.abc import Iterator

from burden.cohort.study.model import LEAST_CHECKED, Assessor, SpotCheck, Study

JUDGE_HOSTS = ("api", "claude-code")


def judges_of(study: Study) -> list[Assessor]:
    """A `kind: model` that states nothing more is run elsewhere, and its rows are recorded."""
    return [one for one in study.assessors if one != Assessor(one.id, one.kind)]


def spot_check_of(study: Study) -> SpotCheck | None:
    if isinstance(study.spot_check, SpotCheck):
        return study.spot_check
    return SpotCheck(LEAST_CHECKED) if judges_of(study) else None


def judge_problems(study: Study) -> Iterator[tuple[str, str]]:
    """Each with its JSON pointer in the study."""
    if not study.promotes:
        for judge in judges_of(study):
            message = f"{judge.id} would never run: only `decides: promote` has reviews and claims to assess."
            yield message, f"/assessors/{study.assessors.index(judge)}"
        return
    for number, judge in enumerate(judges_of(study)):
        if problem := "is a second judge, and a study has one." if number else _problem(judge, study):
            yield f"{judge.id} {problem}", f"/assessors/{study.assessors.index(judge)}"
    kinds = {one.kind for one in study.assessors}
    if spot_check_of(study) and (lacking := [kind for kind in ("model", "person") if kind not in kinds]):
        yield f"The spot check needs a {lacking[0]} among the assessors.", "/assessors"


def _problem(judge: Assessor, study: Study) -> str | None:
    if judge.kind != "model":
        return f"is a {judge.kind}, and only `kind: model` takes a model, a host or a calibration."
    if judge.host not in (None, *JUDGE_HOSTS):
        return f"has the host `{judge.host}`, and a judge's is {' or '.join(JUDGE_HOSTS)}."
    if not judge.model:
        return "names no `model`."
    if not judge.calibration:
        return "has no `calibration`. `burden judge calibrate` writes one."
    if judge.model.strip().casefold() == (study.candidate.model or "").strip().casefold():
        return "is the candidate's own model, which would review its own work."
    return None
