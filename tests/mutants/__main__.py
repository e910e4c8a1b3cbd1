"""Searches for mutants whose result can change, and which warpcheck passes all the same.

WARPCHECK names the command under test, and defaults to the one that `make` builds. The status is 1
if a mutant survives, an original is not clean, or anything could not be built or checked.
With --patch, it is 1 if a patch that is called tried does not repair its program.
"""

import argparse
import os
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from .bundle import BUILDS, BuildError
from .operators import OPERATORS, mutants_of
from .patches import Fate, Patched, patch_mutants
from .search import Result, all_programs, search
from .verdict import Checker, Outcome

ROOT = Path(__file__).resolve().parents[2]


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mutants", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["*"], metavar="NAME", help="programs, by name or glob")
    add("--build", choices=BUILDS, action="append", help="only this build (default: both)")
    add("--shuffles", type=int, default=16, help="orders to try (default: %(default)s)")
    add("--seed", type=int, default=1, help="that of the first order (default: %(default)s)")
    add("--timeout", type=float, default=10, help="seconds to a hang (default: %(default)s)")
    add("--jobs", type=int, default=os.cpu_count(), help="programs to work on at once")
    add("--cache", type=Path, default=ROOT / "build/mutants", help="where executables are kept")
    add("--verbose", action="store_true", help="list every mutant, and count them by operator")
    add("--diff", action="store_true", help="show the change that each listed mutant makes")
    add("--patch", action="store_true", help="apply what --fix writes, and check again")
    add("--list", action="store_true", help="only list the mutants: build and run nothing")
    options = parser.parse_args(arguments)

    options.programs = []
    for name in options.names:
        matches = [path for path in all_programs() if fnmatch(path.stem, name.removesuffix(".cu"))]
        if not matches:
            parser.error(f"no program is called {name}")
        options.programs += [path for path in matches if path not in options.programs]
    return options


def list_mutants(programs: Sequence[Path], with_diffs: bool) -> None:
    for program in programs:
        text = program.read_text()
        for mutant in mutants_of(text):
            print(f"{program.name}:{mutant.line} {mutant.operator}")
            if with_diffs:
                print(textwrap.indent(mutant.diff(text), "    "))


def print_results(results: Sequence[Result], is_verbose: bool, with_diffs: bool) -> None:
    for outcome in Outcome:
        is_notable = outcome.is_failure or outcome is Outcome.SHUFFLED_ERROR
        listed = [result for result in results if result.verdict.outcome is outcome]
        if not listed or not (is_notable or is_verbose):
            continue
        print(f"\n{outcome.value}:")
        for result in listed:
            executable, number = result.command
            print(f"  {result}  [{os.path.relpath(executable)} {number}]")
            if with_diffs and result.mutant:
                print(textwrap.indent(result.mutant.diff(result.program.read_text()), "      "))


def print_operators(results: Sequence[Result]) -> None:
    print(f"\n  {'operator':24} mutants  caught  survived")
    for name in OPERATORS:
        own = [result for result in results if result.mutant and result.mutant.operator == name]
        counts = Counter(result.verdict.outcome for result in own)
        print(f"  {name:24} {len(own):7} {counts[Outcome.CAUGHT]:7} {counts[Outcome.SURVIVED]:9}")


def print_totals(build: str, results: Sequence[Result]) -> None:
    mutants = sum(result.mutant is not None for result in results)
    print(f"\n{build} build: {mutants} mutants of {len(results) - mutants} programs")
    counts = Counter(result.verdict.outcome for result in results)
    for outcome in Outcome:
        print(f"{counts[outcome]:7}  {outcome.value.lower()}")


def search_build(build: str, checker: Checker, options: argparse.Namespace) -> bool:
    """Searches and reports on one build of every program, and says whether all is well."""
    print(f"\n=== {build} build, {len(checker.seeds)} shuffled orders", flush=True)
    results: list[Result] = []
    is_built = True
    pool = ThreadPoolExecutor(options.jobs)
    try:
        cache = options.cache.resolve()
        searches = [pool.submit(search, path, build, checker, cache) for path in options.programs]
        for pending in searches:
            try:
                results += pending.result()
            except BuildError as error:
                print(error, file=sys.stderr)
                is_built = False
    finally:
        pool.shutdown(cancel_futures=True)

    print_results(results, options.verbose, options.diff)
    if options.verbose:
        print_operators(results)
    print_totals(build, results)
    return is_built and not any(result.verdict.outcome.is_failure for result in results)


def print_fates(results: Sequence[Patched], is_verbose: bool) -> None:
    for fate in Fate:
        listed = [result for result in results if result.fate is fate]
        if listed and (fate is Fate.FAILED or (is_verbose and fate is not Fate.REPAIRED)):
            print(f"\n{fate.value}:")
            for result in listed:
                executable, number = result.attempt.command
                print(f"  {result}  [{os.path.relpath(executable)} {number}]")
    print(f"\n  {'operator':24}  faulty  repaired")
    for name in OPERATORS:
        if fates := [result.fate for result in results if result.attempt.mutant.operator == name]:
            print(f"  {name:24} {len(fates):7} {fates.count(Fate.REPAIRED):9}")
    print(f"\n{len(results):7}  faulty mutants with a mistake in a kernel")
    for fate in Fate:
        print(f"{sum(result.fate is fate for result in results):7}  {fate.value.lower()}")


def patch_build(build: str, checker: Checker, options: argparse.Namespace) -> bool:
    """Tries the patches for one build of every program, and says whether none fails."""
    print(f"\n=== {build} build, patched", flush=True)
    patch = partial(patch_mutants, build=build, checker=checker, cache=options.cache.resolve())
    with ThreadPoolExecutor(options.jobs) as pool:
        results = [result for some in pool.map(patch, options.programs) for result in some]
    print_fates(results, options.verbose)
    return not any(result.fate is Fate.FAILED for result in results)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_options(arguments)
    if options.list:
        list_mutants(options.programs, options.diff)
        return 0
    command = Path(os.environ.get("WARPCHECK", ROOT / "build/bin/warpcheck")).resolve()
    seeds = range(options.seed, options.seed + options.shuffles)
    checker = Checker(command, seeds, options.timeout)
    task = patch_build if options.patch else search_build
    passes = [task(build, checker, options) for build in options.build or BUILDS]
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
