// Reads DWARF with libdw. An object is opened when a finding first
// names it, so a clean run pays nothing.
#include "report/source/symbols.h"

#include "finding/name.h"
#include "report/phrase.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glob.h>

// In a path, nvcc writes ? for each byte that is not valid UTF-8.
static char *real_path_by_pattern(const char *path)
{
    char *pattern = phrase("%s", path);
    for (char *special = pattern; (special = strpbrk(special, "*[\\"));)
        *special = '?';
    glob_t found = {0};
    bool is_one = strchr(path, '?') && glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1;
    char *real = is_one ? realpath(found.gl_pathv[0], NULL) : NULL;
    globfree(&found);
    return real;
}

const char *symbols_file(const char *path)
{
    static struct {
        char *key;
        const char *value;
    } * files;
    if (!path || !*path)
        return NULL;
    if (shgeti(files, path) < 0) {
        char *real = realpath(path, NULL) ?: real_path_by_pattern(path), *key = phrase("%s", path);
        shput(files, key, real ?: key);
    }
    return shget(files, path);
}

const char *symbols_plain_name(const char *symbol)
{
    if (!symbol || !*symbol)
        return NULL;
    const char *name = name_plain(symbol);
    return *name ? phrase_utf8(name) : NULL;
}

// The usual search for separate debug files may ask a server, and only finds system libraries'.
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static Dwfl_Module *open_object(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    static struct {
        char *key;
        Dwfl_Module *value;
    } * objects;
    if (shgeti(objects, path) < 0) {
        Dwfl *session = dwfl_begin(&callbacks);
        shput(objects, phrase("%s", path), dwfl_report_elf(session, path, path, -1, 0, true));
        dwfl_report_end(session, NULL, NULL);
    }
    return shget(objects, path);
}

static const char *file_in_unit(Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return symbols_file(path && *path != '/' && folder ? phrase("%s/%s", folder, path) : path);
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
    return value;
}

static Point inlined_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    const char *path = dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
    return (Point){file_in_unit(unit, path), NULL, number_attribute(inlined, DW_AT_call_line)};
}

// The scopes around an address as they were laid out, with the functions that they were inlined
// into, which dwarf_getscopes() alone leaves out.
static int concrete_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count = dwarf_getscopes(unit, address, &lexical);
    if (count > 0)
        count = dwarf_getscopes_die(lexical, scopes);
    free(lexical);
    return count;
}

// clang writes no table of the units' addresses, which is all that libdw searches.
static Dwarf_Die *unit_holding(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static Point *look_up(Dwfl_Module *module, uint64_t address)
{
    Point *frames = NULL, point = {0};
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_holding(module, address, &bias), *scopes = NULL;
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0)
        point = (Point){file_in_unit(unit, dwarf_linesrc(row, NULL, NULL)), NULL, line};

    int count = point.file ? concrete_scopes(unit, address - bias, &scopes) : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        point.function = symbols_plain_name(dwarf_diename(&scopes[i]));
        arrput(frames, point);
        point = inlined_call(unit, &scopes[i]);
    }
    free(scopes);
    point.function = symbols_plain_name(dwfl_module_addrname(module, address));
    arrput(frames, point);
    return frames;
}

const char *symbols_name_at(const char *object, uint64_t address)
{
    Dwfl_Module *module = open_object(object);
    return module ? dwfl_module_addrname(module, address) : NULL;
}

void symbols_add_frames(const char *object, uint64_t address, Point **frames)
{
    static struct {
        char *key;
        Point *value;
    } * known;
    char *key = phrase("%s+%" PRIx64, object, address);
    if (shgeti(known, key) < 0) {
        Dwfl_Module *module = open_object(object);
        shput(known, key, module ? look_up(module, address) : NULL);
    }
    Point *found = shget(known, key);
    FOR_EACH (frame, found)
        arrput(*frames, *frame);
}
