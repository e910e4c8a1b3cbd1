// A Triton kernel has programs, offsets and masks. Its threads are the compiler's, so a diagnosis
// by threads and blocks would name nothing that the user can change. These take its place.
#include "report/explain/explain.h"

#define ATOMIC_CALLS "atomic_add atomic_max atomic_min atomic_and atomic_or atomic_xor atomic_xchg"

// A call of tl.load, tl.store or an atomic.
typedef struct {
    Span pointer, value;
    bool is_known, has_mask;
} Access;

// Of the calls on the line that fit the role, the only one, or the only one that names the array.
static const Token *find_call(const Draft *draft, const Spot *spot, Span line)
{
    const char *names = spot->role == ROLE_READ    ? "load"
                        : spot->role == ROLE_WRITE ? "store " ATOMIC_CALLS
                                                   : ATOMIC_CALLS;
    const Token *any = NULL, *naming = NULL;
    int calls = 0, naming_calls = 0;
    for (const Token *token = line.begin; token < line.end; token++) {
        if (!token_is_any(token, names) || !token_is(token + 1, "("))
            continue;
        any = token;
        calls++;
        if (span_find(span_part(line, token + 2, token_expression_end(token + 2)),
                      draft->array.name)) {
            naming = token;
            naming_calls++;
        }
    }
    return calls == 1 ? any : naming_calls == 1 ? naming : NULL;
}

static Access access_at(const Draft *draft, const Spot *spot)
{
    Span line = source_line_tokens(spot->at);
    const Token *call = spot->in_library ? NULL : find_call(draft, spot, line);
    Access access = {.is_known = call != NULL};
    int before_mask = call && token_is(call, "load") ? 1 : 2, position = 0;
    for (const Token *at = call ? call + 1 : NULL; at && token_is_any(at, "( ,"); position++) {
        Span argument = span_part(line, at + 1, token_expression_end(at + 1));
        bool is_keyword = token_is(argument.begin + 1, "=");
        if (is_keyword)
            access.has_mask |= token_is_any(argument.begin, "mask boundary_check");
        else if (position < before_mask)
            *(position ? &access.value : &access.pointer) = argument;
        else
            access.has_mask |= !span_is_empty(argument);
        at = argument.end;
    }
    return access;
}

// --- Bounds

void triton_advise_on_mask(Draft *draft, const char *tensor)
{
    Access access = access_at(draft, draft->subject);
    const char *other = draft->subject->role == ROLE_READ ? ", and an other= for the rest" : "";
    if (access.has_mask)
        draft_fix(draft,
                  "its mask= lets this offset through. Check that the mask bounds every axis, by "
                  "the sizes of %s, and check the strides and the grid.",
                  tensor);
    else
        draft_fix(draft,
                  "%s a mask= that keeps its offsets within %s, as in mask=offsets < n%s. If they "
                  "are all meant to be inside, check the strides and the grid.",
                  access.is_known ? "give the access" : "see that the access has", tensor, other);
}

static void explain_offsets_outside(Draft *draft)
{
    draft_why(draft,
              "a program accesses its whole block of offsets, also where that reaches %s the "
              "tensor. Only a mask leaves offsets out.",
              draft->record->memory.offset < draft->array.start ? "before the start of"
                                                                : "past the end of");
    triton_advise_on_mask(draft, draft->array.name);
}

// --- Races

// "x", of a value such as tl.load(pointer) + x.
static const char *term_added(Span value)
{
    const Token *load = span_find(value, "load");
    if (!load || load - value.begin > 2 || !token_is(load + 1, "("))
        return NULL;
    const Token *plus = token_closing(load + 1) + 1;
    return plus < value.end && token_is(plus, "+")
               ? span_text(span_part(value, plus + 1, value.end))
               : NULL;
}

static bool loads_from(Span code, Span pointer)
{
    for (const Token *load = code.begin; load < code.end; load++)
        if (token_is(load, "load") && token_is(load + 1, "(") &&
            strcmp(span_text(span_part(code, load + 2, token_expression_end(load + 2))) ?: "",
                   span_text(pointer) ?: " ") == 0)
            return true;
    return false;
}

// Whether the value has a load of the store's own pointer, or a variable just set from one.
static bool stores_what_it_loaded(Access store, const Spot *write)
{
    enum { LINES_BACK = 4 };
    bool does = loads_from(store.value, store.pointer);
    for (Point at = write->at; !does && --at.line > 0 && write->at.line - at.line <= LINES_BACK;) {
        Span line = source_line_tokens(at);
        const Token *equals = span_find(line, "=");
        does = equals && span_find(store.value, equals[-1].text) && loads_from(line, store.pointer);
    }
    return does;
}

static bool diagnose_update(Draft *draft, const Spot *read, const Spot *write)
{
    Access load = access_at(draft, read), store = access_at(draft, write);
    const char *to = span_text(store.pointer),
               *from = !load.is_known && loads_from(store.value, store.pointer)
                           ? to
                           : span_text(load.pointer);
    // A GPU may show the two stores of an update, before either meets the other's load.
    bool are_stores = read->role == ROLE_WRITE && point_compare(read->at, write->at) == 0 &&
                      store.is_known && stores_what_it_loaded(store, write);
    bool is_update = are_stores || (read->role == ROLE_READ && from && to &&
                                    strcmp(from, to) == 0 && read->at.line <= write->at.line);
    if (write->role != ROLE_WRITE || !to || !is_update)
        return false;
    draft_message(draft, "programs update %s at the same time, so updates are lost",
                  draft->element);
    draft_why(draft,
              "two programs can load the same old value, and then one store overwrites the other.");
    const char *term = term_added(store.value);
    const char *mask = store.has_mask ? ", with the same mask=" : "";
    draft_fix(draft,
              "%s%s. If each program is meant to have elements of its own, check how the offsets "
              "depend on tl.program_id().",
              term ? phrase("make it one step: tl.atomic_add(%s, %s)", to, term)
                   : phrase("if this is a sum, drop the load and use tl.atomic_add(%s, term); "
                            "likewise tl.atomic_max and tl.atomic_min",
                            to),
              mask);
    return true;
}

static void explain_programs_race(Draft *draft)
{
    bool subject_writes = draft->subject->role == ROLE_WRITE || draft->partner->role == ROLE_READ;
    const Spot *write = subject_writes ? draft->subject : draft->partner;
    const Spot *other = subject_writes ? draft->partner : draft->subject;
    if (incident_apart(draft->incident) != APART_BLOCKS) {
        draft_message(draft, "one program stores different values to %s, in no order",
                      draft->element);
        draft_why(draft, "the elements of a block are spread over threads, which keep no order "
                         "between their stores. Either value may be left.");
        draft_fix(draft,
                  point_compare(write->at, other->at) == 0
                      ? "see that the offsets of this store do not repeat, or mask all but one "
                        "of those that do. To add the values up, use tl.atomic_add."
                      : "put tl.debug_barrier() between the two stores, or mask this element "
                        "out of the first.");
    } else if (diagnose_update(draft, other, write)) {
        return;
    } else if (other->role == ROLE_WRITE) {
        draft_message(draft, "programs store different values to %s", draft->element);
        draft_why(draft,
                  "programs run in any order, or at the same time, so either value may be left.");
        draft_fix(draft,
                  "give each program offsets of its own, from tl.program_id(), and a mask= that "
                  "ends its block where the next one's begins. To add the values up, use "
                  "tl.atomic_add on a tensor of zeros.");
    } else {
        draft_message(draft, "%s is %s by one program while another %s it", draft->element,
                      draft_done(other), draft_does(write));
        draft_why(draft,
                  "programs run in any order, or at the same time. Nothing in a kernel makes one "
                  "wait for another, not even tl.debug_barrier().");
        draft_fix(draft,
                  other->role == ROLE_ATOMIC
                      ? "do not store there in this launch. Give the tensor its first value "
                        "before the launch, as with torch.zeros."
                      : "write the results to a second tensor, or split the kernel in two: one "
                        "launch ends before the next begins.");
    }
}

static void explain_same_store(Draft *draft)
{
    draft_message(draft, "programs store the same value to %s, in no order", draft->element);
    draft_fix(draft,
              "let one program store it, as under `if tl.program_id(0) == 0:`, or check that "
              "the offsets depend on every axis of the grid.");
}

// --- Gaps

static void explain_offsets_short(Draft *draft)
{
    draft_why(draft,
              "the programs of %s stored to a part of %s only. The rest holds whatever was "
              "there before.",
              draft_kernel(draft), draft->array.name);
    draft_fix(draft,
              "round the grid up, with triton.cdiv(n, BLOCK), and see that BLOCK and the mask "
              "cover a whole row. If the rest is meant to be 0, allocate with torch.zeros.");
}

void explain_in_programs(Draft *draft)
{
    Cause cause = draft->record->cause;
    bool is_gap = cause == CAUSE_PARTLY_WRITTEN
                      ? draft->facts->gaps.stores && !incident_spot(draft->incident, ROLE_READ)
                      : cause == CAUSE_UNWRITTEN_MEMORY && draft->subject->on_host &&
                            draft->facts->unwritten.filling == FILLING_PART;
    if (draft->dialect != DIALECT_TRITON || !draft->record->memory.id)
        return;
    if (cause == CAUSE_ACCESS_OUTSIDE)
        explain_offsets_outside(draft);
    else if (cause == CAUSE_GLOBAL_RACE && !draft->facts->race.handoff &&
             !draft->facts->race.follows_lock)
        explain_programs_race(draft);
    else if (cause == CAUSE_SAME_VALUE)
        explain_same_store(draft);
    else if (is_gap)
        explain_offsets_short(draft);
    else
        return;
    draft->finding.edits = NULL;
    draft->finding.trial = NULL;
    draft->finding.was_tried = false;
}
