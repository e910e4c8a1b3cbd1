// The tables behind kinds.h.
#include "finding/kinds.h"

#include "finding/name.h"

#define X(name, text, severity) text,
static const char *const kind_names[] = {FINDING_KINDS(X)};
#undef X

const char *kind_name(Kind kind)
{
    return kind_names[kind];
}

Kind kind_named(const char *name)
{
    return name_index(name, kind_names, KIND_COUNT);
}

Kind cause_kind(Cause cause)
{
#define X(name, kind) KIND_##kind,
    static const Kind kinds[] = {FINDING_CAUSES(X)};
#undef X
    return kinds[cause];
}

Severity cause_severity(Cause cause)
{
#define X(name, text, severity) SEVERITY_##severity,
    static const Severity severities[] = {FINDING_KINDS(X)};
#undef X
    switch (cause) {
    case CAUSE_PARTLY_WRITTEN: // a correct program may fetch a buffer that it filled only in part,
    case CAUSE_READ_BEYOND_VIEW:       // discard what it reads,
    case CAUSE_CONSTANT_SET_ELSEWHERE: // want a variable's zeros,
    case CAUSE_INDEX_WRAPS:            // count from the end,
    case CAUSE_FORTRAN_ORDER:          // or index by columns
        return SEVERITY_WARNING;
    default:
        return severities[cause_kind(cause)];
    }
}

Cause cause_named(const char *name)
{
#define X(cause, kind) #cause,
    static const char *const names[] = {FINDING_CAUSES(X)};
#undef X
    return name_index(name, names, CAUSE_COUNT);
}
