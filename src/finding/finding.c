// Builds finding records.
#include "finding/finding.h"

#include "finding/host_stack.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

// Template instances have names of many kilobytes, which must not crowd out the file names.
enum { LONGEST_TEXT = 4096, RESERVED_FOR_PATHS = 12 << 10 };

Finding *finding_new(Cause cause)
{
    Finding *finding = NEW(Finding);
    finding->cause = cause;
    finding->text_used = 1;
    return finding;
}

Text finding_text(Finding *finding, const char *string)
{
    if (!string || !*string)
        return 0;
    size_t room = FINDING_TEXT_BYTES - finding->text_used;
    const char *earlier = memmem(finding->text, finding->text_used, string, strlen(string) + 1);
    if (earlier)
        return (Text)(earlier - finding->text);
    if (room < 2)
        return 0;

    Text text = finding->text_used;
    size_t length = strnlen(string, MIN(room - 1, LONGEST_TEXT));
    memcpy(finding->text + text, string, length);
    if (length == LONGEST_TEXT) // a mangled name ends with that of its variable or lambda
        memcpy(finding->text + text + length / 2, strchr(string, 0) - length / 2, length / 2);
    finding->text_used += length + 1;
    return text;
}

const char *finding_string(const Finding *finding, Text text)
{
    return text < finding->text_used ? finding->text + text : "";
}

static Place *add_place(Finding *finding, Role role)
{
    if (finding->place_count < FINDING_MAX_PLACES)
        finding->place_count++;
    Place *place = &finding->places[finding->place_count - 1];
    *place = (Place){.role = role, .parameter = NO_PARAMETER};
    return place;
}

static bool is_users(const Site *site)
{
    return site && site->file && !source_is_library(site->file);
}

// Of a deep stack: both ends, and between them the user's frames, each with the one that it calls.
// A lambda lies in the middle of a template library's stack.
static bool is_kept(const Site *site, uint32_t index, uint32_t depth, uint32_t kept)
{
    enum { END = FINDING_MAX_FRAMES / 3 };
    if (depth <= FINDING_MAX_FRAMES || index < END || depth - index <= END)
        return true;
    return kept < 2 * END && (is_users(site) || is_users(site->caller));
}

Place *finding_add_site(Finding *finding, Role role, const Site *site)
{
    uint32_t depth = 0;
    for (const Site *frame = site; frame; frame = frame->caller)
        depth++;

    Place *place = add_place(finding, role);
    place->has_no_line = site && site->is_borrowed;
    for (uint32_t index = 0; site; site = site->caller, index++) {
        if (!is_kept(site, index, depth, place->frame_count))
            continue;
        bool has_room = finding->text_used + RESERVED_FOR_PATHS < FINDING_TEXT_BYTES;
        place->frames[place->frame_count++] = (Frame){
            .file = finding_text(finding, site->file),
            .function = has_room ? finding_text(finding, site->function) : 0,
            .line = site->line,
        };
    }
    return place;
}

static Text object_path(Finding *finding, const struct link_map *object)
{
    char path[PATH_MAX], origin[PATH_MAX] = "";
    // A relative name is relative to the working directory at the time the object was loaded.
    bool is_relative = *object->l_name != '/' && strchr(object->l_name, '/') &&
                       dlinfo((void *)object, RTLD_DI_ORIGIN, origin) == 0;
    char *name = is_relative
                     ? must_format("%s/%s", origin, basename(object->l_name))
                     : must_format("%s", *object->l_name ? object->l_name : "/proc/self/exe");
    bool found = realpath(name, path);
    free(name);
    return finding_text(finding, found ? path : object->l_name);
}

static const struct link_map *object_holding(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP);
    return object;
}

Place *finding_add_host(Finding *finding, Role role, const HostStack *stack, const char *operation)
{
    Place *place = finding_add_site(finding, role, stack ? stack->script : NULL);
    place->operation = finding_text(finding, operation);
    for (uint32_t i = 0; i < place->frame_count; i++)
        place->frames[i].object = finding_text(finding, "script");

    Place script = *place;
    place->frame_count = 0;
    const struct link_map *ours = object_holding(finding_add_host);
    for (uint32_t i = 0; stack && i < stack->depth && place->frame_count < FINDING_MAX_FRAMES;
         i++) {
        const struct link_map *object = object_holding(stack->instructions[i]);
        if (object && object != ours)
            place->frames[place->frame_count++] = (Frame){
                .object = object_path(finding, object),
                .address = (uintptr_t)stack->instructions[i] - object->l_addr,
            };
    }
    for (uint32_t i = 0; i < script.frame_count && place->frame_count < FINDING_MAX_FRAMES; i++)
        place->frames[place->frame_count++] = script.frames[i];
    return place;
}

Finding *finding_new_refusal(WayOut way_out, const Site *site)
{
    Finding *finding = finding_new(CAUSE_UNSUPPORTED);
    finding->facts.way_out = way_out;
    if (site)
        finding_add_site(finding, ROLE_KERNEL, site);
    else
        finding_add_host(finding, ROLE_CALL, host_stack_capture(), NULL);
    return finding;
}

const char *role_name(Role role)
{
#define X(name, text) text,
    static const char *const names[] = {FINDING_ROLES(X)};
#undef X
    return names[role];
}
