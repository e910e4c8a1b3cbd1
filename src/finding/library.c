// A library is known by where it is installed, or, wherever it lies, by its own headers. A name
// alone proves nothing, since users name their files and folders after the libraries they use.
#include "finding/library.h"

#include <dirent.h>
#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

// In a folder that has both `landmarks`, the paths that match `files` are the library's. Such a
// folder may hold the user's headers too.
// clang-format off
static const struct Layout {
    const char *name, *landmarks[2], *files;
} layouts[] = {
    {"Kokkos", {"Kokkos_Core.hpp", "Kokkos_Core_fwd.hpp"}, "?(*/)Kokkos[_A-Z]*|desul/*|mdspan/*|experimental/__p*"},
    {"Kokkos", {"core/src/Kokkos_Core.hpp", "core/src/Kokkos_Core_fwd.hpp"}, "@(core|containers|algorithms|simd)/src/*|tpls/@(desul|mdspan)/*"},
    {"CUTLASS", {"cutlass/cutlass.h", "cutlass/numeric_types.h"}, "cutlass/*"},
    {"CUTLASS", {"cutlass/util/host_tensor.h", "cutlass/util/device_memory.h"}, "cutlass/util/*"},
    {"CuTe", {"cute/tensor.hpp", "cute/layout.hpp"}, "cute/*"},
    {"ThunderKittens", {"kittens.cuh", "ops/ops.cuh"}, "kittens.cuh|@(common|types|ops|pyutils)/*"},
    {"RAJA", {"RAJA/RAJA.hpp", "RAJA/util/macros.hpp"}, "RAJA/*"},
    {"RAJA", {"camp/camp.hpp", "camp/tuple.hpp"}, "camp/*"},
    {"CuPy", {"cupy/carray.cuh", "cupy/complex.cuh"}, "cupy/*"},
    {"CUB", {"cub/cub.cuh", "cub/version.cuh"}, "cub/*"},
    {"libcu++", {"cuda/std/version", "cuda/atomic"}, "@(cuda|nv)/*"},
    {"Thrust", {"thrust/version.h", "thrust/device_vector.h"}, "thrust/*"},
};

static const struct {
    const char *scope, *name;
} namespaces[] = {
    {"Kokkos", "Kokkos"}, {"cutlass", "CUTLASS"}, {"cute", "CuTe"}, {"kittens", "ThunderKittens"},
    {"RAJA", "RAJA"}, {"cub", "CUB"}, {"thrust", "Thrust"},
};
// clang-format on

static const Ownership *ownership;

void library_set_ownership(const Ownership *stated)
{
    ownership = stated;
}

// --- Installed libraries

static bool holds_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

// A toolkit can be installed anywhere, so it is known by the header at the top of its include/.
static bool is_in_toolkit(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/include/")); at++) {
        char *header = must_format("%.*s/include/cuda_runtime_api.h", (int)(at - path), path);
        bool found = access(header, F_OK) == 0;
        free(header);
        if (found)
            return true;
    }
    return false;
}

static bool has_record_of(const char *folder, const char *package)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (struct dirent *entry = NULL; listing && !found && (entry = readdir(listing));)
        found = starts_with(entry->d_name, package) && ends_with(entry->d_name, ".dist-info") &&
                strchr("-_", entry->d_name[strlen(package)]);
    if (listing)
        closedir(listing);
    return found;
}

// `pip install --target` puts a package in any folder, with a .dist-info folder beside it.
static bool is_in_installed_package(const char *path)
{
    bool found = false;
    for (const char *name = path, *end = NULL; !found && (end = strchr(name, '/'));
         name = end + 1) {
        char *marker = must_format("%.*s/__init__.py", (int)(end - path), path),
             *folder = must_format("%.*s.", (int)(name - path), path),
             *package = strndup(name, end - name);
        found = access(marker, F_OK) == 0 && has_record_of(folder, package);
        free(marker);
        free(folder);
        free(package);
    }
    return found;
}

bool library_has_algorithms(const char *path)
{
    static const char *const folders[] = {
        "/cub/agent/",     "/cub/block/",     "/cub/detail/", "/cub/device/",
        "/cub/iterator/",  "/cub/thread/",    "/cub/warp/",   "/cub/util_",
        "/thrust/detail/", "/thrust/system/", NULL,
    };
    return holds_any(path, folders);
}

bool library_is_installed(const char *path)
{
    static const char *const folders[] = {
        "/site-packages/", "/dist-packages/", "/targets/x86_64-linux/", "/include/cccl/",
        "/include/c++/",   "/cuda/std/",      "/include/crt/",          NULL,
    };
    return starts_with(path, "/usr/include/") || starts_with(path, "/usr/lib/") ||
           holds_any(path, folders) || library_has_algorithms(path) || is_in_toolkit(path) ||
           is_in_installed_package(path);
}

// The name of its Python package, or else its folder.
static char *installed_name(const char *path)
{
    const char *package = strstr(path, "-packages/");
    package = package ? strchr(package, '/') + 1 : "";
    return strchr(package, '/') ? strndup(package, strcspn(package, "/"))
                                : strndup(path, MAX(basename(path) - path - 1, 1));
}

// --- Template libraries, wherever they lie

static bool has_layout(const char *path, const char *inside, const struct Layout *layout)
{
    char *pattern = must_format("@(%s)", layout->files);
    bool fits = fnmatch(pattern, inside, FNM_EXTMATCH) == 0;
    free(pattern);
    for (size_t i = 0; fits && i < COUNT_OF(layout->landmarks); i++) {
        char *landmark = must_format("%.*s%s", (int)(inside - path), path, layout->landmarks[i]);
        fits = access(landmark, F_OK) == 0;
        free(landmark);
    }
    return fits;
}

static char *recognized_name(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        for (size_t i = 0; i < COUNT_OF(layouts); i++)
            if (has_layout(path, slash + 1, &layouts[i]))
                return strdup(layouts[i].name);
    return library_is_installed(path) ? installed_name(path) : NULL;
}

bool library_is_known(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strcasecmp(name, layouts[i].name) == 0)
            return true;
    return false;
}

// --- What the user has stated

// The longest entry that is the file, a folder above it, or `name`; else "".
static const char *closest_entry(const char *list, const char *path, const char *name)
{
    const char *closest = "";
    for (const char *entry = list; *entry; entry += strlen(entry) + 1) {
        bool holds = starts_with(path, entry) && strchr("/", path[strlen(entry)]);
        if ((holds || (name && strcasecmp(entry, name) == 0)) && strlen(entry) > strlen(closest))
            closest = entry;
    }
    return closest;
}

// Of two paths the closer one wins. A claim of a folder that holds a whole library, such as the
// project's, takes the library in too.
static char *judge(const char *given, bool *is_claimed)
{
    char *path = realpath(given, NULL) ?: strdup(given);
    char *name = recognized_name(path);
    name = name ?: library_is_installed(given) ? installed_name(given) : NULL;
    const char *named = ownership ? closest_entry(ownership->libraries, path, NULL) : "";
    const char *own = ownership ? closest_entry(ownership->own, path, name) : "";
    free(path);
    *is_claimed = *own && (*own != '/' || strlen(own) >= strlen(named));
    if (!*is_claimed)
        return name ?: *named ? strdup(named) : NULL;
    free(name);
    return NULL;
}

char *library_of_file(const char *path)
{
    bool is_claimed = false;
    return judge(path, &is_claimed);
}

bool library_is_claimed(const char *path)
{
    bool is_claimed = false;
    if (ownership && *ownership->own)
        free(judge(path, &is_claimed));
    return is_claimed;
}

const char *library_of_symbol(const char *symbol)
{
    if (!symbol || !starts_with(symbol, "_Z"))
        return NULL;
    const char *nested = symbol + strspn(symbol, "_Z");
    if (*nested != 'N')
        return NULL;
    char *scope = NULL;
    size_t length = strtoul(nested + strspn(nested, "NVKRO"), &scope, 10);
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (length == strlen(namespaces[i].scope) && starts_with(scope, namespaces[i].scope) &&
            !(ownership && *closest_entry(ownership->own, "", namespaces[i].name)))
            return namespaces[i].name;
    return NULL;
}
