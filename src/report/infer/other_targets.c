// A branch of an #if counts if none of the targets that ran compiles it, and another one may. So
// does a block of libcu++'s NV_IF_TARGET. Code for a newer GPU is named before code for an older
// one.
#include "report/infer/other_targets.h"

#include "finding/kernel_files.h"
#include "finding/site.h"
#include "report/phrase.h"
#include "report/source/condition.h"
#include "report/source/lexer.h"

typedef struct {
    Point at;
    Target ran, needed;
} LeftOut;

// What a file's directives say. The arrays have an element for each branch.
typedef struct {
    const Source *source;
    const Token **directives;
    bool *has_code;
} Outline;

static Outline outline_of(const char *path)
{
    Span code = source_tokens(path), directives = source_directives(code.source);
    size_t count = arrlenu(code.source->branches) + 1;
    Outline outline = {code.source, NEW_ARRAY(const Token *, count), NEW_ARRAY(bool, count)};
    for (const Token *token = code.begin; token < code.end; token++)
        outline.has_code[token->branch] = true;
    for (const Token *token = directives.begin; token < directives.end; token++) {
        if (!token_is(token - 1, "#") || *token[-2].text)
            continue;
        outline.directives[token->branch] = outline.directives[token->branch] ?: token;
        outline.has_code[token->branch] |= token_is_any(token, "define include");
    }
    return outline;
}

// The newer ones first, from the nearest, and then the older ones.
static Target *targets_near(Target ran)
{
    static const uint32_t capabilities[] = {CAPABILITIES};
    Target *targets = NULL;
    for (size_t i = 0, newer = 0; i < COUNT_OF(capabilities); i++) {
        size_t at = capabilities[i] >= ran.number ? newer++ : newer;
        arrins(targets, at, ((Target){capabilities[i], ""}));
    }
    for (ptrdiff_t i = arrlen(targets) - 1; i >= 0; i--) {
        Target specific = {targets[i].number, "a"};
        if (specific.number >= FIRST_WITH_SUFFIX)
            arrins(targets, i + 1, specific);
    }
    return targets;
}

static Certainty is_compiled(const Outline *outline, uint32_t branch, Target target)
{
    return branch_is_compiled(outline->source, outline->directives, branch, target);
}

static bool has_run(const Outline *outline, uint32_t branch, const KernelFile *file,
                    const KernelFile *files)
{
    FOR_EACH (other, files)
        if (strcmp(other->path, file->path) == 0 && is_compiled(outline, branch, other->target))
            return true;
    return false;
}

// The target that a condition of NV_IF_TARGET names, if it fails for the one that ran.
static Target target_of_query(const Token *token, Target ran)
{
    const char *number = strstr(token->text, "_SM_");
    if (!starts_with(token->text, "NV_") || !number)
        return (Target){0};
    Target target = target_numbered(number + strlen("_SM_"));
    bool holds = starts_with(token->text, "NV_PROVIDES_")
                     ? target.number <= ran.number
                     : target.number == ran.number && (!*target.suffix || *ran.suffix == 'a');
    return holds || target.number < DEFAULT_CAPABILITY ? (Target){0} : target;
}

static void keep(LeftOut *best, const KernelFile *file, const Token *token, Target needed)
{
    bool is_first_newer =
        best->needed.number < best->ran.number && needed.number >= file->target.number;
    if (needed.number && (!best->needed.number || is_first_newer))
        *best = (LeftOut){{.file = file->path, .line = token->line}, file->target, needed};
}

static void search(const KernelFile *file, const KernelFile *files, LeftOut *best)
{
    Outline outline = outline_of(file->path);
    Target *targets = targets_near(file->target);
    for (uint32_t branch = 1; branch < arrlenu(outline.source->branches); branch++)
        if (outline.has_code[branch] && !has_run(&outline, branch, file, files))
            FOR_EACH (target, targets)
                if (is_compiled(&outline, branch, *target))
                    keep(best, file, outline.directives[branch], *target);
    Span code = source_whole(outline.source);
    for (const Token *token = code.begin; token < code.end; token++)
        keep(best, file, token, target_of_query(token, file->target));
    arrfree(targets);
    free(outline.directives);
    free(outline.has_code);
}

static void add_file(KernelFile **files, KernelFile file)
{
    FOR_EACH (other, *files)
        if (strcmp(other->path, file.path) == 0 && other->target.number == file.target.number &&
            *other->target.suffix == *file.target.suffix)
            return;
    arrput(*files, file);
}

// A header of macros has no lines in any kernel.
static void add_included(KernelFile **files, KernelFile file)
{
    Span directives = source_directives(source_tokens(file.path).source);
    for (const Token *token = directives.begin; token < directives.end; token++) {
        const char *name = token[1].text;
        if (!token_is(token, "include") || *name != '"' || strlen(name) < 3)
            continue;
        const char *path = realpath(
            phrase("%s/%.*s", path_folder(file.path), (int)strlen(name) - 2, name + 1), NULL);
        if (path && !source_is_library(path))
            add_file(files, (KernelFile){file.target, path});
    }
}

const char *other_targets_omission(const char *channel_folder)
{
    KernelFile *listed = kernel_files_collect(channel_folder), *files = NULL;
    FOR_EACH (file, listed)
        add_file(&files, *file);
    for (ptrdiff_t i = 0; i < arrlen(files); i++)
        add_included(&files, files[i]);
    LeftOut best = {0};
    FOR_EACH (file, files)
        search(file, files, &best);
    arrfree(listed);
    arrfree(files);
    if (!best.needed.number)
        return NULL;
    return phrase("%s:%u has code for another __CUDA_ARCH__ than that of sm_%u%s, which "
                  "--arch=sm_%u runs in a build for sm_%u%s",
                  path_from_here(best.at.file), best.at.line, best.ran.number, best.ran.suffix,
                  best.needed.number, best.needed.number, best.needed.suffix);
}
