import os

import pytest

import reference_checker
from both_checkers import HOLDS, formal, statements_in, sylver
from proof_file import Proof, compress


@pytest.fixture
def verdict(tmp_path, capsys):
    """Runs the checkers, and gives their common exit code with the Python checker's message."""

    def run_both(proof, *, compressed=False):
        contents = proof.encoded() if isinstance(proof, Proof) else proof
        path = tmp_path / "test.proof"
        path.write_bytes(contents if compressed else compress(contents))
        code = reference_checker.main([str(path)])
        message = "".join(capsys.readouterr())
        rust = sylver("verify", path)
        assert code == rust.returncode, f"Python: {message}Rust: {rust.stdout}{rust.stderr}"
        statements = statements_in(message)
        assert statements_in(rust.stdout) == statements
        assert len(statements) == (len(message.splitlines()) if code == HOLDS else 0), message
        # The Lean checker does not see the compression. tests/formal covers that.
        if "SYLVER_FORMAL" in os.environ and (code == HOLDS or not compressed):
            lean_code, lean_message = formal(reference_checker.decompress(path))
            assert lean_code == code, f"Python: {message}Lean: {lean_message}"
            assert code != HOLDS or lean_message == message
        return code, message

    return run_both
