// The edits that make a tried change in the source. Each is written only where it surely does what
// the change did in its trial.
#pragma once

#include "report/edit/edit.h"
#include "report/infer/array.h"
#include "report/infer/trial.h"
#include "report/infer/update.h"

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
// Whether the change frees a lock on a jump that leads past its release.
bool sync_is_on_way_out(const SyncEdit *edit);
// The statement that something new goes before or after, or NULL.
const Statement *sync_neighbor(const SyncEdit *edit);

// Whether a new barrier or fence takes the place of a narrower one, and does not just follow it.
bool sync_replaces(const SyncEdit *edit);
// Whether a new barrier would stand in an `if` that some threads do not enter.
bool sync_is_skipped(const SyncEdit *edit);

static inline Span without_semicolon(Span span)
{
    return span_part(span, span.begin, span.end - token_is(span.end - 1, ";"));
}

// store.c has the changes to a store.
// The statement that stores: the line's own, or the one that its `if` or loop holds; or NULL.
const Statement *sync_store(const SyncEdit *edit);
// The one atomic call that can make the update, or NULL.
const char *sync_atomic_call(const SyncEdit *edit);
// Whether CUDA has that function for the update's type.
bool sync_has_atomic(const SyncEdit *edit, Term function);
bool sync_make_atomic(Edit **edits, const SyncEdit *edit);
bool sync_split_store(Edit **edits, const SyncEdit *edit);

// swap.c: for an update that CUDA has no atomic for.
bool sync_make_swap_loop(Edit **edits, const SyncEdit *edit);

// exchange.c: for an UPDATE_EXCHANGE or an UPDATE_CLAIM.
// For `variable = element`, the variable's name and the element; else both are empty.
Span sync_copied_by(const Statement *copy, Span element, Span *read);
const char *sync_exchange_call(const SyncEdit *edit); // or NULL
bool sync_make_exchange(Edit **edits, const SyncEdit *edit);

// flag.c has the changes to a flag or a lock, and what all atomic calls need.
// The declared type of an element, or the one that it is cast to; NULL if that is not known.
const char *sync_type_of(const SyncEdit *edit, const Mention *element);
// The call's text, with a cast if its element is volatile; NULL if that cannot be written.
const char *sync_spell_atomic(const SyncEdit *edit, AtomicCall call);
// The atomic call that takes the place of the flag's plain access, or NULL.
const char *sync_flag_call(const SyncEdit *edit);
bool sync_make_flag_atomic(Edit **edits, const SyncEdit *edit);

// branch.c takes a barrier out of an `if`.
// Whether the condition of an `if` is the same when its body has run up to a token.
bool sync_can_test_again(const Statement *guard, const Token *until);
// Ends the `if` after one of its statements, and begins it again after `barrier`.
bool sync_split_if(Edit **edits, const Statement *last, const char *barrier);

// counterpart.c writes signals and waits as the user's own are written.
// The one statement on a line of the change's file, or NULL.
const Statement *sync_statement_on(const SyncEdit *edit, uint32_t line);
// As the next, for a part of the statement `home`.
bool sync_names_mean_same(Span code, const Statement *home, const SyncEdit *edit);
// Whether a statement's names stand for the same values at the place of the change.
bool sync_means_same_at(const Statement *statement, const SyncEdit *edit);
// The code of a CHANGE_REPEAT, CHANGE_SIGNAL or CHANGE_WAIT; NULL if it cannot be written.
const char *sync_counterpart(const SyncEdit *edit);
bool sync_await_arrival(Edit **edits, const SyncEdit *edit);

// operations.c
// The code of a CHANGE_PROXY_FENCE, CHANGE_GROUP_WAIT or CHANGE_COMMIT; NULL if it cannot be
// written.
const char *sync_operation_code(const SyncEdit *edit);
// The output operands of the product that a CHANGE_GROUP_WAIT is for, if they can be named there.
const char *sync_accumulators(const SyncEdit *edit);
