"""Notebooks.

cells       gives each cell's code its name and its lines, in any IPython under warpcheck
shell       shows a cell's findings below it
jupyter     what the two programs below need of Jupyter
run         the program behind `warpcheck book.ipynb`
install     the program behind `warpcheck install-kernel`
"""
