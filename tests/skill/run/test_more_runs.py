"""A prompt and a task that begin badly, with a simulated agent and judge on loopback."""

from support import judges
from support.endpoints import endpoint
from support.models import says


def test_extra_runs_are_made_judged_reused_and_left_out_of_the_rates(on_api, quick, model):
    quick.suite["tasks"][0]["expect"] = {"rubric": ['The answer has a "Summary"']}
    quick.suite["hosts"] = {"targets": ["api"]}
    slips = {"prompt", "task"}

    def slips_once(request):
        reply = model(request)
        kind = "task" if "Summary" in reply.text else "prompt" if reply.calls else None
        if kind in slips:
            slips.remove(kind)
            return says("Looks fine.")
        return reply

    with endpoint(slips_once) as agent, judges.judge(judges.truthful) as judge:
        first = on_api(quick, agent, "--jobs", "1", *judges.flags(judge))
        again = on_api(quick, agent, *judges.flags(judge))
    assert [False, True, True, True, True] in first.json["triggerObservations"].values()
    assert (first.json["layers"]["stability"], first.json["triggerMetrics"]["recall"]) == ("PASS", 2 / 3)
    [task] = first.json["artifacts"]
    answers = [run["rubric"][0]["answer"] for run in task["withSkill"]["runs"]]
    assert (answers, len(task["baseline"]["runs"])) == (["not met"] + ["met"] * 4, 3)
    assert (first.json["layers"]["artifact"], first.json["gains"][0]["pValue"]) == ("NOT TESTED", 0.2)
    assert (again.json["spent"]["attempts"], again.json["findings"]) == (0, first.json["findings"])
