"""The set-up script, with pip replaced by a record of what it was asked."""

import importlib.util
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helpers import ROOT


@pytest.fixture
def install(monkeypatch):
    """On Linux with no GPU, no torch at hand and no compiler."""
    spec = importlib.util.spec_from_file_location("install", ROOT / "install.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    script.asked = []

    def pip(*words, log=None):
        script.asked.append(" ".join(words))
        return "--no-index" not in words and "lightfm" not in script.asked[-1]

    script.pip, script.make_venv = pip, lambda: None
    monkeypatch.setattr(script.sys, "platform", "linux")
    monkeypatch.setenv("PATH", os.devnull)
    return script


@pytest.fixture
def index(install, monkeypatch, tmp_path):
    Path("torch").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    install.CPU_INDEX = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.delenv("RECGRID_TORCH_INDEX", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_it_takes_the_cpu_build_and_goes_on_without_what_cannot_be_built(index, install, capsys):
    install.main(["lightfm", "tune"])
    _, torch, core, extra = install.asked
    assert torch == f"--index-url http://127.0.0.1:{index.server_port} --no-deps torch"
    assert "optuna" in core and "lightfm" not in core and "pytest" not in core and extra.startswith("lightfm")
    assert "Left out lightfm" in capsys.readouterr().out


def test_an_index_that_the_user_names_is_left_to_pip_and_never_printed(install, monkeypatch, capsys):
    monkeypatch.setenv("RECGRID_TORCH_INDEX", "http://me:TOKEN@127.0.0.1:1/")
    install.answers, install.pip = None, lambda *words, log=None: install.asked.append(words) or "torch" not in words
    install.main([])
    assert "http://me:TOKEN@127.0.0.1:1/" in install.asked[1] and "TOKEN" not in capsys.readouterr().out


def test_an_index_that_does_not_answer_is_passed_over(index, install, capsys):
    index.shutdown()
    index.server_close()
    install.main([])
    assert not any("--index-url" in words for words in install.asked) and "--editable" in install.asked[-1]
    assert "3 GB of CUDA" in capsys.readouterr().out


def test_an_old_python_is_refused_before_anything_is_made(index, install):
    install.OLDEST = (99, 0)
    with pytest.raises(SystemExit, match="needs Python"):
        install.main([])
    assert install.asked == []
