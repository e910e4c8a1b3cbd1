"""A seeded sample of `make mutants`, and tests of the mutation tool itself."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
from conftest import COMMAND, NOT_CHECKED, PATIENCE_SECONDS
from mutants.__main__ import main
from mutants.bundle import BUILDS
from mutants.operators import OPERATORS, mutants_of
from mutants.search import all_programs, search
from mutants.verdict import Checker, Outcome, judge_mutant, judge_original

SLICE_SEED = 1
SLICE_PROGRAMS_PER_BUILD = 3
SLICE_SHUFFLES = range(1, 5)


def seeded_slice():
    draw = random.Random(SLICE_SEED)
    for build in BUILDS:
        for program in draw.sample(all_programs(), SLICE_PROGRAMS_PER_BUILD):
            yield pytest.param(program, build, id=f"{program.stem}-{build}")


@pytest.mark.parametrize(("program", "build"), list(seeded_slice()))
def test_no_mutant_survives(program, build, tmp_path):
    results = search(program, build, Checker(COMMAND, SLICE_SHUFFLES, PATIENCE_SECONDS), tmp_path)
    assert [str(result) for result in results if result.verdict.outcome.is_failure] == []
    assert Outcome.CAUGHT in {result.verdict.outcome for result in results}


def test_the_corpus_is_large_and_uses_every_operator():
    mutants = [mutants_of(program.read_text()) for program in all_programs()]
    assert len(mutants) >= 60
    assert all(mutants)
    assert sum(map(len, mutants)) >= 500
    assert {mutant.operator for own in mutants for mutant in own} == set(OPERATORS)


# --- The operators


def mutated_bodies(operator: str, body: str, qualifier: str = "__global__") -> list[str]:
    mutants = mutants_of(f"{qualifier} void function()\n{{\n{body}\n}}\n")
    texts = [mutant.text for mutant in mutants if mutant.operator == operator]
    return [" ".join(text.splitlines()[2:-1]) for text in texts]


@pytest.mark.parametrize(
    ("operator", "body", "expected"),
    [
        ("remove-barrier", "if (a) tile.sync(); else b();", ["if (a) ; else b();"]),
        ("remove-barrier", 'puts("__syncthreads();"); // __syncthreads();', []),
        ("remove-barrier", "int n = __syncthreads_count(a);", []),
        ("narrow-barrier", "grid.sync();", ["__syncthreads();"]),
        (
            "move-barrier",
            "a[t] = 1; __syncwarp(); for (;;) { b(); }",
            [
                "__syncwarp(); a[t] = 1; for (;;) { b(); }",
                "a[t] = 1; for (;;) { b(); } __syncwarp();",
            ],
        ),
        ("move-barrier", "int mask = 3; __syncwarp(mask); if (a) return;", []),
        ("signal-earlier", "cuda::atomic_ref<int> flag(a); flag.store(1, order);", []),
        ("narrow-scope", "b = atomicAdd(a, 1);", ["b = atomicAdd_block(a, 1);"]),
        ("atomic-to-plain", "atomicOr_block(a, 1);", ["*a |= 1;"]),
        ("atomic-to-plain", "b[atomicAdd(&a[i], 1)] = 2;", ["b[(a[i])++] = 2;"]),
        (
            "atomic-to-plain",
            "b = atomicCAS(a, 0, 2);",
            ["auto old = *a; if (old == 0)     *a = 2; b = old;"],
        ),
        (
            "atomic-to-plain",
            "while (atomicExch(a, 1) != 0) { }",
            ["{ while (*a != 0) { } *a = 1; }"],
        ),
        ("atomic-to-volatile", "int a; atomicExch(&a, 2);", ["int a; *(volatile int *)&a = 2;"]),
        (
            "atomic-to-volatile",
            "cuda::atomic_ref<int> a(*p); b = a.load(order);",
            ["cuda::atomic_ref<int> a(*p); b = *(volatile int *)p;"],
        ),
        ("remove-volatile", 'asm volatile("exit;");', []),
        ("remove-spin-wait", "while (atomicCAS(a, 0, 1) != 0) { } b();", ["; b();"]),
        ("remove-spin-wait", "while (a < 3) { a++; }", []),
        ("weaken-copy-wait", "__pipeline_wait_prior(1);", ["__pipeline_wait_prior(2);"]),
        ("other-stream", "k<<<1, 2, 0, s>>>(a);", ["k<<<1, 2, 0, non_blocking_stream()>>>(a);"]),
        (
            "remove-graph-edge",
            "cudaGraphAddHostNode(&n, g, &before, 1, p);",
            ["cudaGraphAddHostNode(&n, g, nullptr, 0, p);"],
        ),
    ],
)
def test_an_operator_finds_its_sites_and_no_others(operator, body, expected):
    assert mutated_bodies(operator, body) == expected


def test_atomics_on_the_host_are_left_alone():
    assert mutated_bodies("atomic-to-plain", "a.load(order);", qualifier="static") == []


def test_a_mutant_keeps_the_lines_of_its_original():
    text = "__device__ void wait()\n{\n    while (!*flag) {\n    }\n    use();\n}\n"
    (removal,) = [mutant for mutant in mutants_of(text) if mutant.operator == "remove-spin-wait"]
    assert (removal.line, removal.text.splitlines()[4]) == (3, "    use();")


# --- The verdicts


def script(path: Path, text: str) -> Path:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def mock_checker(folder: Path, by_default: str, at_seed_2: str) -> Checker:
    """A mock warpcheck that runs a line of shell for two of its runs, and passes the others."""
    text = f"""
        report=${{2#--json=}}
        case $3 in
        --schedule=2) {at_seed_2} ;;
        --schedule=*) {CORRECT} ;;
        *) {by_default} ;;
        esac"""
    timeout = 1 if HANG in (by_default, at_seed_2) else PATIENCE_SECONDS
    return Checker(script(folder / "mock", text), [2, 3], timeout)


def reports(kind: str, severity: str = "error") -> str:
    report = shlex.quote(json.dumps({"findings": [{"kind": kind, "severity": severity}]}))
    return f'{CORRECT}; echo {report} >"$report"; exit {int(severity == "error")}'


CORRECT, WRONG, HANG = "echo right", "echo wrong", "sleep 600 & wait"
RACE, WARNING = reports("global-race"), reports("fragile-sync", "warning")


@pytest.mark.parametrize(
    ("by_default", "at_seed_2", "outcome", "evidence"),
    [
        (RACE, WRONG, Outcome.CAUGHT, "global-race"),
        (WARNING, CORRECT, Outcome.WARNED, "fragile-sync"),
        (CORRECT, CORRECT, Outcome.UNCHANGED, ""),
        (CORRECT, RACE, Outcome.SHUFFLED_ERROR, "--schedule=2"),
        (WRONG, CORRECT, Outcome.SURVIVED, "the default run changes the result"),
        (WARNING, WRONG, Outcome.SURVIVED, "--schedule=2 changes the result"),
        (CORRECT, reports("deadlock"), Outcome.SURVIVED, "cannot finish"),
        (CORRECT, f"{CORRECT}; exit 139", Outcome.SURVIVED, "ends with status 139"),
        (f"{CORRECT}; exit 1", CORRECT, Outcome.SURVIVED, "ends with status 1"),
        (HANG, CORRECT, Outcome.SURVIVED, "hangs"),
        (CORRECT, f"exit {NOT_CHECKED}", Outcome.NOT_CHECKED, "--schedule=2"),
    ],
    ids=lambda value: value.name if isinstance(value, Outcome) else "",
)
def test_the_verdict_on_a_mutant(tmp_path, by_default, at_seed_2, outcome, evidence):
    verdict = judge_mutant(mock_checker(tmp_path, by_default, at_seed_2), ["program"], "right\n")
    assert verdict.outcome is outcome
    assert evidence in verdict.evidence


@pytest.mark.parametrize("at_seed_2", [WRONG, WARNING, RACE], ids=["result", "warning", "error"])
def test_an_original_must_be_clean_in_every_order(tmp_path, at_seed_2):
    verdict, _ = judge_original(mock_checker(tmp_path, CORRECT, at_seed_2), ["program"])
    assert verdict.outcome is Outcome.FAULTED_ORIGINAL


def test_a_checker_that_never_reports_fails_the_search(tmp_path, monkeypatch, capsys):
    run_quietly = f'shift 2; exec {shlex.quote(str(COMMAND))} --device=cpu --error-exitcode=0 "$@"'
    monkeypatch.setenv("WARPCHECK", str(script(tmp_path / "blind", run_quietly)))
    options = ["--build=debug", f"--cache={tmp_path}", f"--timeout={PATIENCE_SECONDS}", "--diff"]
    assert main([*options, "--shuffles=4", "product_by_compare_and_swap"]) == 1
    survivors = capsys.readouterr().out.partition("SURVIVED:")[2]
    assert re.search(r"swap\.cu:11 atomic-to-plain: .* changes the result", survivors)
    assert "+        seen = old;" in survivors
