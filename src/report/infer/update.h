// Tells a lost update from other races: two threads each read an element, change the value and
// write it back. An atomic repairs that, and no barrier does.
#pragma once

#include "report/incident.h"
#include "report/source/statement.h"

// The atomic call that can replace an update.
typedef struct {
    Term function;
    const char *arguments; // "&total[0], x"; NULL if there is no such call
    bool in_python;
    Mention target;
    Span subtracted; // the operand, if the call adds its negative
} AtomicCall;

typedef struct {
    bool is_lost;
    const char *operation; // "+=", as the source spells it; NULL if it takes several steps
    AtomicCall atomic;
} Update;

Update update_in_race(const Incident *race);
// Whether updates are lost, going by the repairs that were tried where there are any.
bool update_is_lost(const Incident *mistake);
// The atomic call that does what the last assignment among some statements does.
AtomicCall update_call_for(Span statements);
// `function` on an element, with one more argument.
AtomicCall atomic_call_on(Term function, const Mention *target, const char *value);
// The atomic that makes such an update; for UPDATE_OTHER, the compare-and-swap.
Term atomic_function_for(UpdateKind kind);
// The element as an atomic takes it: "&a[i]" in C, and "a, i" in Python. NULL unless it has one
// index.
const char *atomic_target(const Mention *target);
