import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from itertools import count
from pathlib import Path

import numpy
import pytest

import sylver
from sylver import Position, Solver

COMMAND = Path(sys.executable).with_name("sylver")


# A shell's background job starts with SIGINT ignored, and Python then leaves it so.
signal.signal(signal.SIGINT, signal.default_int_handler)


class SageInteger:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


@pytest.mark.parametrize(
    "given",
    [
        (26, 16, 42),
        ("⟨16, 26⟩",),
        ({16, 26},),
        (range(16, 27, 10),),
        (numpy.array([16, 26]),),
        (numpy.uint8(16), SageInteger(26)),
        (Position(16, 26),),
    ],
)
def test_a_position_is_the_same_however_it_is_given(given):
    position = Position(*given)
    assert position.generators == (16, 26)
    assert {position: 1} == {Position(16, 26): 1}
    assert pickle.loads(pickle.dumps(position)) == position


@pytest.mark.parametrize(
    "given",
    [(1,), (-4, 6), (2**70,), (4.0, 6), ("4, six",), (["4", "6"],), (b"46",), (None,), (count(2),)],
)
def test_a_bad_position_is_a_value_error(given):
    with pytest.raises(ValueError, match=r"\w"):
        Position(*given)


def test_an_infinite_position_has_the_invariants_of_its_quotient_and_no_list_of_moves():
    position = Position(8, 10)
    assert (position.gcd, position.genus, position.frobenius) == (2, 6, 11)
    assert [n in position for n in (-8, 0, 1, 18, numpy.int64(22))] == [0, 1, 0, 1, 0]
    with pytest.raises(ValueError, match="infinitely many"):
        position.moves()
    with pytest.raises(ValueError, match="18 cannot be named"):
        position.after(18)


@pytest.mark.parametrize(
    "options",
    [{"threads": 0}, {"threads": 5000}, {"memory": 1}, {"memory": "8G"}, {"time": -1}],
)
def test_a_bad_option_is_named_as_python_has_it(options):
    with pytest.raises(ValueError, match=next(iter(options))) as raised:
        sylver.solve([4, 6], **options)
    assert "--" not in str(raised.value)


def test_a_limit_gives_no_outcome_and_no_proof(tmp_path):
    with Solver(memory=32 << 20) as solver:
        answer = solver.solve([26, 32], time=timedelta(milliseconds=200))
        assert (answer.outcome, answer.verified, "--" in answer.reason) == (None, False, False)
        with pytest.raises(TimeoutError):
            solver.prove(16, tmp_path / "16.proof", time=0.2)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="closed"):
        solver.known(4)


def test_an_explanation_has_every_move():
    with Solver() as solver:
        explanation = solver.explain([4, 5], depth=2, verify=True)
    outcomes = {line.move: line.outcome for line in explanation.moves}
    assert outcomes == {2: "N", 3: "N", 6: "N", 7: "N", 11: "P"}
    assert [line.outcome for line in explanation.moves[-1].moves] == ["N"] * 4
    assert (explanation.verified, explanation.kind) == (True, "finite")


def test_a_proof_is_checked_and_a_damaged_one_raises(tmp_path):
    file = tmp_path / "my.proof"
    with Solver() as solver:
        solver.prove_all([[8, 14], [12, 27], (14, 8)], file)
    assert [(it.outcome, it.one_of) for it in sylver.verify(file)] == [("P", []), ("N", [30, 42])]
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(sylver.VerificationError):
        sylver.verify(file)
    with pytest.raises(FileNotFoundError):
        sylver.verify(tmp_path / "absent")


def test_ctrl_c_from_another_thread_stops_a_search_and_leaves_the_solver_usable():
    # The timer can only fire while the search has let go of the GIL.
    with Solver() as solver:
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            solver.solve(16, time=60)
        assert solver.solve([4, 10], verify=True).winning_moves == [6]


def test_ctrl_c_ends_the_wait_for_a_turn_and_closing_stops_the_other_call():
    has_begun, answers = threading.Event(), []
    with Solver(progress=lambda *_: has_begun.set()) as solver:
        other = threading.Thread(target=lambda: answers.append(solver.solve(16, time=60)))
        other.start()
        has_begun.wait()
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            solver.known(4)
    other.join()
    assert [answer.outcome for answer in answers] == [None]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_told_to_make_its_own_solver():
    solver = Solver()
    if (child := os.fork()) == 0:
        code = 1
        try:
            with pytest.raises(ValueError, match="after a fork"):
                solver.solve([5, 7])
            del solver
            code = int(sylver.solve([4, 10]).winning_moves != [6])
        finally:
            os._exit(code)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_closing_frees_the_store_while_a_forked_process_lives_on(tmp_path):
    solver = Solver(tmp_path / "store")
    if (child := os.fork()) == 0:
        time.sleep(60)
        os._exit(0)
    try:
        solver.close()
        subprocess.run([COMMAND, "verify", "--store", tmp_path / "store"], check=True)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def test_progress_is_told_and_may_end_the_call():
    def give_up(kind, value):
        if kind == "shapes":
            raise InterruptedError(value)

    with Solver(progress=give_up) as solver, pytest.raises(InterruptedError):
        solver.solve(16, time=60)


def test_a_store_keeps_the_work_and_is_never_overwritten(tmp_path):
    with Solver(tmp_path) as solver:
        solver.solve([8, 10, 22], verify=True)
        with pytest.raises(ValueError, match="among the files of the store"):
            solver.prove([4, 6], tmp_path / "packs" / "000001.pack")
    with Solver(str(tmp_path), read_only=True) as solver:
        assert solver.known([8, 10, 22]).verified
        assert solver.known([8, 10, 22, 14]).outcome == "N"
        assert Position(4, 5, 11) in solver.p_positions(gcd=1)
    with pytest.raises(ValueError, match="there is no store") as raised:
        Solver(tmp_path / "absent", read_only=True)
    assert "--" not in str(raised.value)


def test_the_command_runs_the_main_job_beside_a_solver_and_stops_on_ctrl_c(tmp_path):
    line = [COMMAND, "search", "--target", "2,3", "--resume", "--json", "--threads", "1"]
    store = tmp_path / "sylver-store"
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as search:
        try:
            while not list(store.glob("packs/*.pack")):
                assert search.poll() is None
                time.sleep(0.05)
            with pytest.warns(RuntimeWarning, match="will not be kept"), Solver(store) as solver:
                assert (solver.keeps_work, solver.solve([6, 9]).outcome) == (False, "P")
        finally:
            search.send_signal(signal.SIGINT)
        summary = json.loads(search.communicate()[0].splitlines()[-1])
    assert (search.returncode, summary["stopped"]) == (0, "signal")


def test_a_conditional_result_is_no_outcome(tmp_path):
    with Solver() as solver:
        answer = solver.solve([12, 27, 30], verify=True)
        assert (answer.outcome, answer.winning_moves, answer.verified) == (None, [], False)
        assumes = [sylver.Assumption(position=Position(12, 15, 21), no_winner_up_to=1000)]
        assert answer.conditional == sylver.Conditional(
            outcome="P", winning_moves=[], verified=True, assumes=assumes
        )
        assert Position(12, 27, 30) not in solver.p_positions()
        assert solver.explain([12, 27, 30]).argument
        solver.prove([12, 27, 30], tmp_path / "proof", conditional=True)
    (proved,) = sylver.verify(tmp_path / "proof")
    assert (proved.outcome, proved.conditional.outcome) == (None, "P")
