import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agentlocate.calibration import Calibration
from agentlocate.errors import AgentLocateError
from agentlocate.evaluation import evaluate
from agentlocate.fusion import fuse
from benchmarks.download import checksum, download
from benchmarks.recorded import pools

FITTED = Path(__file__).parents[2] / "calibration"


@pytest.fixture
def serve():
    """Serves runs on loopback, laid out as in GitHub's archive."""
    archive = io.BytesIO()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue())

    def url_of(runs):
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr("repo-f4d2b6d/README.md", "Not a run.")
            for name, content in runs.items():
                folder, stem = name.split("/")
                file.writestr(f"repo-f4d2b6d/Who&When/{folder.title()}/{stem}", content)
        return f"http://127.0.0.1:{server.server_port}/archive.zip"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield url_of
        server.shutdown()


def test_only_the_pinned_runs_are_written(serve):
    runs = {"hand-crafted/1.json": b"{}", "algorithm-generated/2.json": b"[]"}
    url = serve(runs)
    with pytest.raises(AgentLocateError, match="pinned commit"):
        download(Path("data"), url)
    assert not Path("data").exists()
    assert download(Path("data"), url, checksum(runs)) == 2
    assert Path("data/who-and-when/hand-crafted/1.json").read_bytes() == b"{}"


def test_the_pinned_checksum_is_that_of_who_and_when(serve, data):
    runs = {
        f"{path.parent.name}/{path.name}": path.read_bytes() for path in data.glob("who-and-when/*/*.json")
    }
    assert download(Path("data"), serve(runs)) == 184


def test_two_small_models_gain_from_calibration_on_who_and_when(data):
    pooled = evaluate(next(pools(data))[1], repeats=1).pooled
    metrics = pooled.metrics
    assert metrics.step_accuracy.value > 0.35 and metrics.log_loss.value < 2.06
    assert (
        metrics.set_coverage.value > 0.87 and abs(metrics.stated.value - metrics.step_accuracy.value) < 0.06
    )
    assert pooled.rival("without calibration").step_lead.low > 0


def test_the_fitted_example_applies_to_its_own_pool(data):
    calibration = Calibration.load(FITTED / "who-and-when-model-labelled.json")
    assert all(fuse(case, calibration).calibrated for case in dict(pools(data))["model-labelled"][::20])
