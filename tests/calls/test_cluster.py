import os
import signal
from importlib.util import find_spec

import pytest

from agentlocate import Budget, Locator, fuse
from agentlocate.cluster import judge_on_ray
from tests.runs import traces
from tests.server import blame_by_hash

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(require, tmp_path_factory):
    require(find_spec("ray"), "Ray is not installed")
    # Without this file Ray's head asks cloud metadata addresses where it runs, even with reporting off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on loopback, on Linux too
        import ray

        ray.init(address="local", num_cpus=2, include_dashboard=False, log_to_driver=False)
        yield
        ray.shutdown()


def kill_a_worker():
    """One of the actors that this test's own cluster started."""
    from ray._private.state import actors

    alive = [a for a in actors().values() if a["ActorClassName"] == "Worker" and a["State"] == "ALIVE"]
    os.kill(alive[0]["Pid"], signal.SIGKILL)
    return alive[0]["Pid"]


@pytest.mark.parametrize("kill", [False, True])
def test_two_workers_give_the_answers_of_one_process(cluster, server, kill):
    pool = [server.judge(name, concurrency=4) for name in "ab"]
    alone = {r.trace: r.ranking for r in Locator(pool, store="alone").attribute(traces(200))}
    server.calls.clear()
    server.delay, server.most_inside, killed = 0.02, 0, []

    def script(call):
        if kill and len(server.calls) == 150:
            killed.append(kill_a_worker())
        return blame_by_hash(call)

    server.script = script
    locator = Locator(pool)
    assert {
        case.trace.id: fuse(case).ranking for case in judge_on_ray(locator, traces(200), workers=2)
    } == alone
    assert len(killed) == kill and locator.summary.spent.calls == 400
    assert len(server.calls) <= 400 + 4 * kill and server.most_inside <= 8
    server.calls.clear()
    assert len(list(locator.attribute(traces(200)))) == 200 and not server.calls


def test_workers_share_the_budget(cluster, server):
    locator = Locator([server.judge()], budget=Budget(tokens=20_000))
    list(judge_on_ray(locator, traces(128), workers=2))
    assert 14_000 < server.billed["input"] + server.billed["output"] <= 20_000
