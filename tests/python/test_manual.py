import doctest
import re
import subprocess
import sys
from pathlib import Path

import sylver

PAGE = Path(__file__).parents[2] / "docs" / "library.md"


def test_the_manual_shows_what_its_examples_give(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    search = re.search("After `sylver (.*?)`", PAGE.read_text(encoding="utf-8"))[1]
    subprocess.run([sys.executable, "-m", "sylver", *search.split(), "--quiet"], check=True)
    failed, tried = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert (failed, tried > 15) == (0, True)
    assert (tmp_path / "winning-moves.png").stat().st_size > 0
    assert tuple(doctest.testmod(sylver)) == (0, 2)


def test_the_stubs_match_the_native_module(tmp_path):
    line = [sys.executable, "-m", "mypy.stubtest", "sylver._native"]
    run = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
