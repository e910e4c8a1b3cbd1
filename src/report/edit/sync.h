// The edits that make a tried change in the source. Each is written only where it surely does what
// the change did in its trial.
#pragma once

#include "report/edit/edit.h"
#include "report/infer/array.h"
#include "report/infer/trial.h"

// A change, and the statement that its line begins.
typedef struct {
    const Incident *incident;
    const CodeChange *change;
    const Spot *spot;
    const Statement *statement; // or NULL
} SyncEdit;

SyncEdit sync_edit_for(const Incident *incident, const TriedChange *tried);
bool sync_edit_write(Edit **edits, const SyncEdit *edit);

// A term as the code at the change spells it, with the user's own name for Numba's module.
const char *sync_term(const SyncEdit *edit, Term term);
// The barrier or fence that the change puts in.
const char *sync_call(const SyncEdit *edit);
// The loop that a change is placed by, or NULL.
const Statement *sync_loop(const SyncEdit *edit);

// Whether a new barrier would stand in an `if` that some threads do not enter.
bool sync_is_skipped(const SyncEdit *edit);

static inline Span without_semicolon(Span span)
{
    return span_part(span, span.begin, span.end - token_is(span.end - 1, ";"));
}

// store.c has the changes to a store.
// The one atomic call that can make the update, or NULL.
const char *sync_atomic_call(const SyncEdit *edit);
// Whether CUDA has that function for the update's type.
bool sync_has_atomic(const SyncEdit *edit, Term function);
bool sync_make_atomic(Edit **edits, const SyncEdit *edit);
bool sync_split_store(Edit **edits, const SyncEdit *edit);
