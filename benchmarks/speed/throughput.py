"""Whole commands against a loopback server, beside bare loops of as many calls."""

import subprocess
import sys
from pathlib import Path

from agentlocate.masking import masked
from benchmarks.recorded import print_header, print_row
from benchmarks.speed import traces
from benchmarks.speed.rig import (
    AT_ONCE,
    COMMAND,
    HERE,
    PERSPECTIVES,
    Timing,
    Traffic,
    server,
    timed,
    traffic,
    write_pool,
)

TRACES, DELAY = 1840, 0.2
CLAUDE = "anthropic/claude-sonnet-5-5"


def throughput(data: Path, work: Path, peers: Path) -> None:
    """The product on real and on small traces, and the peers."""
    real = traces.write(work / "real.jsonl", traces.real(data, TRACES))
    small = traces.write(work / "small.jsonl", traces.small(TRACES))
    with server(DELAY) as root:
        pool = write_pool(work / "pool.toml", "openai/m", f"{root}/v1")
        _warm_up(data, pool, root)
        judged = _attribute(real, work / "real", "--config", pool)
        sent = traffic(root)
        assert sent.calls == TRACES * len(PERSPECTIVES), sent
        bare = _peer(peers, "aiohttp", "m", root, sent)
        print(f"{TRACES:,} traces, {real.stat().st_size / 1e6:.0f} MB, {sent.calls:,} calls.")
        _header()
        _row("a bare aiohttp loop", bare, bare)
        _row("`attribute`", judged, bare)
        _row("the same again, all from the store", _attribute(real, work / "real", "--config", pool), bare)
        assert traffic(root).calls == 0
        _row("the built-in judge", _attribute(real, work / "built-in"), bare)
        on_small = _attribute(small, work / "small", "--config", pool)
        _row("`attribute` on 7 KB traces", on_small, _peer(peers, "aiohttp", "m", root, traffic(root)))
        for name, client, model in (
            ("a bare litellm loop", "litellm", "openai/m"),
            ("inspect-ai", "inspect", "m"),
        ):
            peer = _peer(peers, client, model, root, sent)
            _row(f"{name} (`attribute` is {peer.seconds / judged.seconds:.1f} times as fast)", peer, bare)


def through_litellm(data: Path, work: Path, peers: Path) -> None:
    """A provider that does not speak OpenAI's protocol, beside a bare litellm loop on that protocol."""
    real = traces.write(work / "real.jsonl", traces.real(data, TRACES // 5))
    with server(DELAY) as root:
        pool = write_pool(work / "claude.toml", CLAUDE, root)
        _warm_up(data, pool, root)
        judged = _attribute(real, work / "claude", "--config", pool)
        bare = _peer(peers, "litellm", CLAUDE, root, traffic(root))
    _header()
    _row("a bare litellm loop on Anthropic's protocol", bare, bare)
    _row("`attribute` on that protocol", judged, bare)


def large(data: Path, work: Path) -> None:
    """The server answers at once, so that the product's own work is all that is timed."""
    print_header("Input", "Judges", "Seconds", "MB/s", "Peak MB")
    with server(0) as root:
        pool = write_pool(work / "pool.toml", "openai/m", f"{root}/v1")
        for number, (name, runs) in enumerate(
            [
                ("100 traces of 1 MB, mostly in 20 steps", traces.long_steps(data, 100, 1, 20)),
                ("40 traces of 1 MB, in 800 steps", traces.many_steps(data, 40, 1)),
                ("a step of 20 MB in ASCII, with secrets", traces.long_steps(data, 1, 20, 1, "ascii")),
                ("a step of 20 MB with emoji", map(masked, traces.long_steps(data, 1, 20, 1))),
                ("a step of 20 MB with emoji and secrets", traces.long_steps(data, 1, 20, 1)),
            ]
        ):
            path = traces.write(work / "large.jsonl", runs)
            for judges, flags in ("three models", ["--config", pool]), ("built-in", []):
                seconds, _, megabytes = _attribute(path, work / f"large-{number}", *flags)
                speed = path.stat().st_size / 1e6 / seconds
                print_row(name, judges, f"{seconds:.1f}", f"{speed:.0f}", f"{megabytes:.0f}")


def scale(data: Path, work: Path) -> None:
    print_header("Traces", "Milliseconds a trace", "Peak MB")
    with server(DELAY) as root:
        pool = write_pool(work / "pool.toml", "openai/m", f"{root}/v1")
        for count in TRACES, 10 * TRACES:
            path = traces.write(work / "many.jsonl", traces.real(data, count))
            seconds, _, megabytes = _attribute(path, work / f"many-{count}", "--config", pool)
            print_row(f"{count:,}", f"{seconds / count * 1000:.1f}", f"{megabytes:.0f}")


def _warm_up(data: Path, pool: Path, root: str) -> None:
    """Has the modules compiled, as an installed package's are."""
    one = traces.write(pool.with_suffix(".jsonl"), traces.real(data, 1))
    _attribute(one, pool.with_suffix(".store"), "--config", pool)
    traffic(root)


def _attribute(path: Path, store: Path, *flags: object) -> Timing:
    return timed(COMMAND, "attribute", path, "--json", "--store", store, *flags)


def _peer(environment: Path, client: str, model: str, root: str, sent: Traffic) -> Timing:
    """As many calls as the product made, of the same mean size."""
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        packages = ["aiohttp", "litellm!=1.82.7,!=1.82.8", "inspect-ai", "openai"]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    url = root if model == CLAUDE else f"{root}/v1"
    timing = timed(
        python, HERE / "peers.py", client, model, url, sent.calls, AT_ONCE, sent.size // sent.calls
    )
    assert traffic(root).calls == sent.calls, client
    return timing


def _header() -> None:
    print_header("Whole process", "Seconds", "CPU seconds", "Peak MB", "Share of the bare loop's speed")


def _row(name: str, timing: Timing, bare: Timing) -> None:
    seconds, cpu, megabytes = timing
    print_row(name, f"{seconds:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}", f"{bare.seconds / seconds:.2f}")
