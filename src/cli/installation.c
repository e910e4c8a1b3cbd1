// What the user has chosen in the environment comes first, then what was installed with warpcheck.
#include "cli/installation.h"

#include "cli/fail.h"
#include "report/phrase.h"
#include "report/point.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

const char *installation_prefix(void)
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        fail("cannot tell where warpcheck is installed: /proc/self/exe: %m. Mount /proc.");
    return path_folder(path_folder(command));
}

static const char *program_in(const char *folder, const char *name)
{
    const char *path = phrase("%s/%s", folder, name);
    return *folder && access(path, X_OK) == 0 ? path : NULL;
}

static const char *program_in_path(const char *name)
{
    const char *found = NULL;
    for (char *rest = phrase("%s", getenv("PATH") ?: ""); rest && !found;)
        found = program_in(strsep(&rest, ":"), name);
    return found;
}

// Where pip puts the toolkit of the extra `nvcc`. It is in no PATH, even in an activated venv.
static const char *toolkit_from_pip(const char *prefix)
{
    glob_t found = {0};
    const char *pattern = "lib*/python3*/*-packages/nvidia/cu13/bin/nvcc";
    bool exists =
        glob(phrase("%s/%s", phrase_escaped(prefix, "*?[\\", '\\'), pattern), 0, NULL, &found) == 0;
    const char *toolkit = exists ? path_folder(path_folder(found.gl_pathv[0])) : NULL;
    globfree(&found);
    return toolkit;
}

const char *installation_nvcc(void)
{
    const char *prefix = installation_prefix(), *nvcc = program_in_path("nvcc");
    const char *toolkits[] = {
        getenv("CUDA_HOME"),      getenv("CUDA_PATH"),
        toolkit_from_pip(prefix), phrase("%s/lib/warpcheck-toolkit", prefix),
        "/usr/local/cuda",
    };
    char toolkit[PATH_MAX];
    for (size_t i = 0; !nvcc && i < COUNT_OF(toolkits); i++)
        if (toolkits[i] && realpath(toolkits[i], toolkit))
            nvcc = program_in(toolkit, "bin/nvcc");
    return nvcc;
}

// Only for a command that was named by its path. Symbolic links are not followed: pipx links to the
// command in a venv that holds only warpcheck.
static const char *python_of_own_venv(void)
{
    if (!strchr(program_invocation_name, '/'))
        return NULL;
    const char *folder = path_folder(program_invocation_name);
    bool is_in_venv = access(phrase("%s/../pyvenv.cfg", folder), F_OK) == 0;
    return is_in_venv ? program_in(folder, "python") : NULL;
}

const char *installation_python(void)
{
    bool has_active_venv = *(getenv("VIRTUAL_ENV") ?: "");
    const char *own = has_active_venv ? NULL : python_of_own_venv();
    return own ?: !program_in_path("python") && program_in_path("python3") ? "python3" : "python";
}
