"""Speed, against a loopback server and beside peers: `python -m benchmarks.speed`."""
