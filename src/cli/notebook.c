// Both jobs are Python's, since they use Jupyter's own libraries.
#include "cli/notebook.h"

#include "cli/fail.h"
#include "cli/installation.h"
#include "report/phrase.h"

#include <fnmatch.h>
#include <unistd.h>

bool path_is_notebook(const char *path)
{
    return fnmatch("*.ipynb", path, FNM_CASEFOLD) == 0;
}

void notebook_check_options(const Options *options)
{
    if (options->command[1])
        fail("a notebook takes no arguments, and '%s' follows it. Put options before its name, and "
             "check one notebook at a time.",
             options->command[1]);
    if (options->outputs[OUTPUT_PATCH])
        fail("a patch cannot change a notebook's cells. Leave out --fix: each finding shows its "
             "repair.");
}

// With -c, the working directory would come first in the path, and a file there such as queue.py
// would pass for Python's own.
static void add_module(char ***words, const char *name)
{
    arrput(*words, "-c");
    arrput(*words,
           phrase("import sys; sys.path[:] = [*filter(None, sys.path), sys.argv.pop(1)]\n"
                  "import runpy; runpy.run_module('warpcheck_hooks.notebook.%s', None, '__main__')",
                  name));
    arrput(*words, phrase("%s/lib/warpcheck/python", installation_prefix()));
}

void notebook_add_runner(char ***words)
{
    add_module(words, "run");
}

void notebook_install_kernel(const Options *options, char **argv)
{
    // Jupyter starts a kernel in each notebook's folder.
    FOR_EACH (file, options->suppression_files)
        if (**file != '/')
            fail("a kernel needs the whole path of %s, from /.", *file);

    char **words = NULL;
    arrput(words, (char *)installation_python());
    add_module(&words, "install");
    arrput(words, realpath("/proc/self/exe", NULL));
    for (char **word = argv + 1; *word; word++)
        arrput(words, word == options->command - 1 ? "--" : *word);
    arrput(words, NULL);
    execvp(words[0], words);
    fail("cannot run %s: %m. Activate the environment that has the notebook's packages.", words[0]);
}
