// The tables behind kinds.h.
#include "finding/kinds.h"

#include <string.h>

const char *kind_name(Kind kind)
{
#define X(name, text, severity) text,
    static const char *const names[] = {FINDING_KINDS(X)};
#undef X
    return names[kind];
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
    // A correct program may fetch a buffer that it filled only in part.
    return cause == CAUSE_PARTLY_WRITTEN ? SEVERITY_WARNING : severities[cause_kind(cause)];
}

Kind kind_named(const char *name)
{
    Kind kind = 0;
    while (kind < KIND_COUNT && strcmp(name, kind_name(kind)) != 0)
        kind++;
    return kind;
}

Cause cause_named(const char *name)
{
#define X(cause, kind) #cause,
    static const char *const names[] = {FINDING_CAUSES(X)};
#undef X
    Cause cause = 0;
    while (cause < CAUSE_COUNT && strcmp(names[cause], name) != 0)
        cause++;
    return cause;
}
