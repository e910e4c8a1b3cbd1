"""A search for silent passes that needs no labels: `make mutants`.

Each program in programs/ is correct, and prints its whole result. A mutant is such a program with
one piece of synchronization removed or weakened. If any order of execution changes a mutant's
result or makes it hang, warpcheck's default run must report an error. Otherwise it is a survivor.

    statements.py  finds the statements of a program's functions
    operators.py   the ways to weaken a program, and the mutants that they give
    bundle.py      builds all mutants of a program into one executable
    verdict.py     runs a mutant by default and shuffled, and judges the runs
    search.py      does so for a whole program
    __main__.py    the options and the report
"""
