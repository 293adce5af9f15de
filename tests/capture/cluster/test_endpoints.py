"""A worker's key goes with the worker's own variable."""

from burden.capture.agents import Choice, chosen_agents
from burden.capture.runner import open_runner
from burden.capture.settings import Settings, open_machine
from burden.capture.trial import Trial

from support.endpoints import endpoint
from support.gateways import REPLY


def test_endpoint_is_the_workers_and_one_with_another_is_left_out(new_cluster, monkeypatch, tmp_path, capsys):
    cluster = new_cluster()
    settings = Settings(jobs=2, scheduler=cluster.address)
    with endpoint(lambda _: REPLY) as server:
        ours = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "for-the-gateway"}
        # On a tie, a variable comes before none.
        for worker in [cluster.add_worker(env=env) for env in (ours, {"OPENAI_API_KEY": "personal"})]:
            worker.wait()
        monkeypatch.setenv("OPENAI_BASE_URL", "http://the-clients.test")
        with open_machine(settings) as machine:
            [agent] = chosen_agents(Choice(["api"], "m"), machine)
        assert agent.endpoint.base_url == server.url
        with open_runner(settings, "test", root=tmp_path) as runner:
            results = list(runner.run([Trial(agent, ("Hello",), repeat) for repeat in range(2)], "trials"))
    assert [result.record.output for result in results] == ["hello"] * 2
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer for-the-gateway"}
    assert "Its OPENAI_BASE_URL is not the other workers'" in capsys.readouterr().err
