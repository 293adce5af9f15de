import os
import venv

from burden.capture.dependencies import skill_environment
from burden.capture.runner import open_runner
from burden.capture.settings import Settings
from burden.capture.trial import NO_AGENT, Job, Trial
from burden.core.tree import scan


def test_the_packages_are_the_workers_and_a_worker_that_lacks_them_is_unfit(new_cluster, tmp_path):
    cluster = new_cluster()
    own = cluster.folder / "venv"
    venv.create(own, symlinks=True)
    (tmp_path / "skill").mkdir()
    # The worker's `python3` is not the one that Dask runs on.
    cluster.add_worker(env={"PATH": f"{own}/bin:{os.environ['PATH']}"}).wait()

    def opened():
        return open_runner(Settings(scheduler=cluster.address), "test", root=tmp_path / "store")

    def trial(runner):
        found = skill_environment(runner, None, scan(tmp_path / "skill"), {})
        return Trial(NO_AGENT, (), job=Job(("true",)), packages=found.packages)

    with opened() as runner:
        before = trial(runner)
    (next(own.glob("lib/*/site-packages")) / "ant-1.0.dist-info").mkdir()
    with opened() as runner:
        assert runner.get_or_run(trial(runner)).record.exit_code == 0
        assert "Python packages are not" in runner.get_or_run(before).record.reason
