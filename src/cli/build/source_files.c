// A symbolic link can stand in for a path, except for a source file, whose real path nvcc also
// hands to the shell. A source gets a file that includes it. Reports name real paths either way.
#include "cli/build/source_files.h"

#include "cli/fail.h"
#include "cli/process/scratch.h"
#include "report/phrase.h"
#include "report/point.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_HEADERS = 1000 };

static const char *const include_options[] = {"-I", "--include-path=", NULL};

bool path_is_cuda(const char *path)
{
    return fnmatch("*.cu", path, FNM_CASEFOLD) == 0;
}

static bool is_source(const char *path)
{
    return path_is_cuda(path) || fnmatch("*.@(c|cc|cpp|cxx)", path, FNM_EXTMATCH) == 0;
}

// What follows one of the options in a word, or else the whole word.
static char *value_of(char *word, const char *const *options)
{
    for (; *options; options++)
        if (starts_with(word, *options))
            return word + strlen(*options);
    return word;
}

// --- Names

bool path_is_plain(const char *path)
{
    return !strpbrk(path, "$`'\"\\,\n") && phrase_utf8(path) == path;
}

char *path_as_argument(char *path)
{
    return *path == '-' ? phrase("./%s", path) : path;
}

static bool write_includer(const char *path, const char *source)
{
    bool has_quote = strchr(source, '"');
    if (strchr(source, '\n') || (has_quote && strchr(source, '>')))
        fail("nvcc cannot be given %s, whose path has a line break, or both \" and >. Rename it.",
             source);
    FILE *file = fopen(path, "we");
    if (file)
        fprintf(file, has_quote ? "#include <%s>\n" : "#include \"%s\"\n", source);
    return file && fclose(file) == 0;
}

char *source_for_nvcc(char *word, const char *folder)
{
    static const char *const options[] = {"-I", "--include-path=", "-L", "--library-path=", NULL};
    static unsigned made;
    char *path = value_of(word, options), real[PATH_MAX];
    const char *ending = path_is_cuda(path) ? ".cu" : strrchr(path, '.');
    if (!realpath(path, real) ||
        (path_is_plain(path) &&
         (!is_source(path) || (path_is_plain(real) && ends_with(path, ending)))))
        return word;

    char *stand_in = phrase("%s/given-%u%s", folder, ++made,
                            ending && path_is_plain(ending) && !strchr(ending, '/') ? ending : "");
    if (is_source(path) ? !write_includer(stand_in, real) : symlink(real, stand_in) != 0)
        scratch_fail();
    return phrase("%.*s%s", (int)(path - word), word, stand_in);
}

// --- Encodings

// Refuses UTF-16, known by its byte order mark or by a zero byte in its first character.
static char *read_checked(const char *path)
{
    size_t size = 0;
    char *bytes = read_file(path, &size);
    if (!bytes)
        return NULL;
    bool has_mark = starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff");
    if (has_mark || (size >= 2 && (!bytes[0] || !bytes[1])))
        fail("%s is saved as UTF-16 or UTF-32, which %s cannot read. Save it as UTF-8.", path,
             ends_with(path, ".py") ? "Python" : "nvcc");
    return bytes;
}

void source_check_encoding(const char *path)
{
    free(read_checked(path));
}

static bool add_file(char ***files, const char *path)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FOR_EACH (file, *files)
        if (strcmp(*file, real) == 0)
            return true;
    arrput(*files, phrase("%s", real));
    return true;
}

static void add_headers(char ***files, const char *path, char *text, char **words)
{
    for (char *line; (line = strsep(&text, "\r\n"));) {
        char name[PATH_MAX];
        if (!strchr(line, '#') ||
            sscanf(strchr(line, '#'), "# include %*1[\"<]%4095[^\">]", name) != 1)
            continue;
        const char *beside = phrase("%s/%s", path_folder(path), name);
        bool found = add_file(files, *name == '/' ? name : beside);
        for (char **word = words; *word && !found; word++)
            found = add_file(files, phrase("%s/%s", value_of(*word, include_options), name));
    }
}

void sources_check_encoding(char **words)
{
    char **files = NULL;
    for (char **word = words; *word; word++)
        if (is_source(*word))
            add_file(&files, *word);
    for (ptrdiff_t i = 0; i < MIN(arrlen(files), MOST_HEADERS); i++) {
        char *text = read_checked(files[i]);
        add_headers(&files, files[i], text, words);
        free(text);
    }
    arrfree(files);
}
