import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from agentlocate import HeuristicJudge, InputError, LLMJudge, Locator, Member, Pool, tradeoff
from agentlocate.pool import load_pool, pool_of_verdicts
from agentlocate.pool.writing import subpool, write_pool
from tests.runs import command, write
from tests.server import candidates
from tests.tradeoff.pools import judged, labelled, save


def mean_usage(cases, field):
    return np.mean([getattr(case.usage, field) for case in cases])


def test_the_written_pool_runs_from_elsewhere_at_the_stated_cost(tmp_path, monkeypatch):
    cases = judged(labelled(60), cheap=(0.6, 100), dear=(0.95, 2000))
    flags = ["--by", "USD", "--budget", 0.0015, "-o", "out/pool.toml", "--plot", "out/chart.svg", "--json"]
    done = command("tradeoff", *save(cases), *flags)
    assert done.returncode == 0
    stated = json.loads(done.stdout)["choice"]["pool"]
    assert stated["seats"][1]["ask_below"] and "<svg" in Path("out/chart.svg").read_text()
    monkeypatch.chdir("out")
    ran = list(Locator.from_config(tmp_path / "out/pool.toml").judge([case.trace for case in cases]))
    assert mean_usage(ran, "total_tokens") == pytest.approx(stated["cost"]["tokens"])
    assert mean_usage(ran, "cost_usd") == pytest.approx(stated["cost"]["usd"])
    assert mean_usage(ran, "latency_s") == pytest.approx(stated["cost"]["latency"])


def test_the_tables_fit_100_columns_and_say_what_is_hindsight():
    names = {"provider/a-model-with-a-rather-long-name-2027": (0.6, 100), "[red]b\x1b[2J": (0.9, 2000)}
    done = command("tradeoff", *save(judged(labelled(30, synthetic=True), **names)), "--method", "consensus")
    assert done.returncode == 0 and done.stdout.startswith("SYNTHETIC")
    assert "hindsight" in done.stdout and "[red]b" in done.stdout and "\x1b" not in done.stdout
    assert max(len(line.rstrip()) for line in done.stdout.splitlines()) <= 100


def test_it_sends_nothing_and_says_how_to_get_missing_replies(server):
    runs = labelled(12)
    arguments = ["tradeoff", write(runs), *server.flags("a", "b"), "--method", "consensus", "--json"]
    done = command(*arguments)
    assert (done.returncode, done.stdout, server.calls) == (2, "", [])
    assert "12 of 12" in done.stderr and "agentlocate evaluate" in done.stderr
    command("attribute", write(runs[:10], "some.jsonl"), *server.flags("a", "b"))
    done = command(*arguments)
    assert (done.returncode, len(server.calls)) == (3, 20) and "2 of 12" in done.stderr
    assert json.loads(done.stdout)["traces"] == 10


def test_a_verifier_stays_behind_its_stage_and_every_pool_replays_from_the_store(server):
    runs = labelled(30)

    def script(call):
        number = int(re.search(r"Run (\d+)", call.user)[1])
        right = call.body["model"] == "v" or number % 2
        return candidates(
            ((runs[number].label.step + (not right)) % 8, 0.3 + number / 50), (runs[number].label.step, 0.1)
        )

    server.script = script
    verifier = Member(server.judge("v", mode="verify"), 1, 0.7)
    pool = Pool([server.judge("a"), HeuristicJudge(), verifier])
    result, paid = tradeoff(Locator(pool).judge(runs), method="consensus"), len(server.calls)
    points = [*result.frontier, *result.dominated]
    verified = [point for point in points if point.seats[-1].judge == "v"]
    assert verified and all([s.judge for s in point.seats] == ["a", "builtin", "v"] for point in verified)
    assert next(worth for worth in result.judges if worth.judge == "v").alone is None
    for point in points:
        write_pool(subpool(pool, point.seats), "pool.toml")
        ran = list(Locator.from_config("pool.toml").judge(runs))
        assert mean_usage(ran, "total_tokens") == pytest.approx(point.cost.tokens)
    assert len(server.calls) == paid


def test_a_live_judge_keeps_its_settings_and_no_key_is_written(monkeypatch):
    monkeypatch.setenv("MY_KEY", "not-a-real-key-1234")
    Path("angle.txt").write_text("Look at the hand-offs.")
    settings = {"base_url": "http://127.0.0.1:9/v1", "api_key_env": "MY_KEY", "perspective": "angle.txt"}
    judge = LLMJudge(
        name='a "b"', model="openai/m", hints=["links"], price={"input": 1, "output": 2}, **settings
    )
    write_pool(Pool([judge, Member(HeuristicJudge("rules"), 1, 0.25)]), "deep/pool.toml", "One\nTwo")
    text = Path("deep/pool.toml").read_text()
    assert text.startswith("# One\n# Two\n") and "not-a-real-key" not in text
    monkeypatch.chdir("deep")
    first, second = load_pool("pool.toml").members
    assert first.judge.fingerprint == judge.fingerprint
    assert first.judge.settings.model_copy(update={"perspective": "angle.txt"}) == judge.settings
    assert second == Member(HeuristicJudge("rules"), 1, 0.25)


def test_a_recorded_judge_names_every_file_that_it_came_from():
    save(judged(labelled(4), a=(1, 10)))
    lines = Path("verdicts.jsonl").read_text().splitlines(keepends=True)
    Path("one.jsonl").write_text("".join(lines[:2]))
    Path("two.jsonl").write_text("".join(lines[2:]))
    write_pool(pool_of_verdicts(["one.jsonl", "two.jsonl"]), "pool.toml")
    assert tomllib.loads(Path("pool.toml").read_text())["judges"][0]["verdicts"] == ["one.jsonl", "two.jsonl"]
    assert len(load_pool("pool.toml").members[0].judge.verdicts) == 4


def test_what_a_file_cannot_hold_is_refused():
    class Mine:
        name, fingerprint = "mine", "1"

    keyed = LLMJudge(
        name="k", model="openai/m", base_url="http://127.0.0.1:9/v1?api_key=abcdef0123456789abcd"
    )
    for judge, message in (Mine(), "only in Python"), (keyed, "api_key_env"):
        with pytest.raises(InputError, match=message):
            write_pool(Pool([judge]), "pool.toml")
    assert not Path("pool.toml").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "verdicts.jsonl"], "overwritten"),
        (["--plot", "chart.txt"], ".png"),
        (["--max-cost-per-trace", 1], "--budget"),
    ],
)
def test_a_wrong_flag_is_refused_before_the_work(flags, message):
    done = command("tradeoff", *save(judged(labelled(4), a=(1, 10))), *flags)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
