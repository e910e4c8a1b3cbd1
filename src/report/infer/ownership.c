// A library also allocates the user's arrays, and accesses them on the user's behalf. So both the
// code and the memory must be the library's, and where either is in doubt the race is reported.
#include "report/infer/ownership.h"

#include "report/source/declaration.h"
#include "report/source/symbols.h"

// One call of the user's made both accesses, so no code of theirs lies between the two.
static bool is_within_one_call(const Spot *a, const Spot *b)
{
    return a->owner && b->owner && spot_has_same_calls(a, b);
}

// If one access is the library's alone, the other may be in a function that it calls back, such as
// a reducer's join, on a reference that the library has handed over.
static const char *library_at_work(const Incident *race)
{
    const Spot *a = race->subject, *b = race->partner ?: a;
    if (a->in_library || b->in_library)
        return a->in_library ? a->owner : b->owner;
    return is_within_one_call(a, b) ? a->owner : NULL;
}

static bool is_declared_inside(const Spot *spot, const char *name)
{
    FOR_EACH (frame, spot->inside)
        if (declaration_find(*frame, name).is_static)
            return true;
    return false;
}

// It was allocated by the very call that made the launch, or is what the library calls its scratch.
static bool is_scratch(const Incident *race)
{
    static const char *const words[] = {"scratch", "temporary", "workspace"};
    const Spot *made = race->allocation, *launch = race->launch;
    if (!made)
        return false;
    FOR_EACH (frame, made->inside)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strcasestr(frame->function ?: "", words[i]))
                return true;
    if (!launch || !made->at.file || !spot_has_same_calls(made, launch))
        return false;
    // A script's line may also allocate an argument for the user's own kernel.
    return (point_is_python(made->at) && race->kernel_owner) ||
           (made->entry && strcmp(made->entry, launch->entry ?: "") == 0);
}

static bool is_on_librarys_memory(const Incident *race)
{
    const MemoryFacts *memory = &race->record->memory;
    const Spot *a = race->subject, *b = race->partner ?: a;
    // The user's function in a library's kernel can declare a shared array as well.
    if (race->kernel_owner && memory_kind_is_shared(memory->kind) &&
        (memory->kind == MEMORY_DYNAMIC_SHARED || a->in_library || b->in_library))
        return true;
    if (memory->kind == MEMORY_SHARED || memory->kind == MEMORY_VARIABLE) {
        const char *name = symbols_plain_name(incident_text(race, memory->name));
        return name && is_declared_inside(a, name) && is_declared_inside(b, name);
    }
    return is_scratch(race);
}

// Only the library decides how the different kernels of one call overlap, whatever the memory.
static bool is_between_librarys_launches(const Incident *race)
{
    const Spot *a = race->subject, *b = race->partner;
    return b && a->in_library && b->in_library && is_within_one_call(a, b) &&
           strcmp(finding_string(race->record, a->place->operation),
                  finding_string(race->record, b->place->operation)) != 0;
}

// No library means to use an operand that is in flight, and what it computes then goes to the user.
bool ownership_has_operation(const Incident *race)
{
    return race->subject->place->agent || (race->partner && race->partner->place->agent);
}

static bool is_race_on_librarys_memory(const Incident *mistake)
{
    if (mistake->record->cause == CAUSE_STARTED_EARLY)
        return is_between_librarys_launches(mistake);
    bool is_so = cause_is_provable(mistake->record->cause) && !ownership_has_operation(mistake) &&
                 is_on_librarys_memory(mistake);
    FOR_EACH (other, mistake->merged)
        is_so = is_so && is_on_librarys_memory(other);
    return is_so;
}

const char *ownership_of_race(const Incident *mistake)
{
    const char *library = library_at_work(mistake);
    FOR_EACH (other, mistake->merged)
        library = library ?: library_at_work(other);
    return library && is_race_on_librarys_memory(mistake) ? library : NULL;
}

bool ownership_is_in_doubt(const Incident *mistake)
{
    return mistake->kernel_owner && !mistake->kernel.file && is_race_on_librarys_memory(mistake);
}
