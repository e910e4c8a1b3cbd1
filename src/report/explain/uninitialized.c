// Uninitialized values, whether a kernel uses them or the host copies them back. Also kernels whose
// threads all do the same work, which is one way to leave an array uninitialized.
#include "report/sketch/sketch.h"

const char *draft_use(const Draft *draft)
{
    static const char *const uses[] = {
        [USE_BRANCH] = "decides a branch",
        [USE_ADDRESS] = "decides an address",
        [USE_PRINTED] = "is printed",
        [USE_REACHES_HOST] = "feeds a result that reaches the host",
    };
    return uses[draft->facts->unwritten.use];
}

static void label_use(Draft *draft)
{
    const Spot *use = incident_spot(draft->incident, ROLE_USE);
    if (use != draft->subject)
        draft_label(draft, use, "here the value %s", draft_use(draft));
}

// The line of a store to the shared array that is indexed by the global thread index; else 0.
static uint32_t store_by_global_index(const Draft *draft)
{
    if (!draft->array.is_named)
        return 0;
    Mention *mentions =
        statement_mentions(statement_function_up_to(draft->subject->at), draft->array.name);
    uint32_t line = 0;
    FOR_EACH (mention, mentions)
        if (!line && mention->assignment && declaration_trace(mention->subscripts, GRID_WORDS))
            line = mention->whole.begin->line;
    arrfree(mentions);
    return line;
}

static void explain_unwritten_shared(Draft *draft)
{
    uint32_t store = store_by_global_index(draft);
    if (store) {
        draft_why(draft,
                  "the store on line %u indexes %s by the thread's place in the whole grid. "
                  "Each block has its own copy, so only the first block's is set.",
                  store, draft->array.name);
        draft_fix(draft, "index shared memory by %s.", draft_term(draft, TERM_INDEX_IN_BLOCK));
        return;
    }
    draft_why(draft, "shared memory is not cleared when a block starts. It holds whatever was "
                     "there before.");
    draft_fix(draft,
              "give every element that is read a value first, then call %s. Threads past the end "
              "of the data must store one too, such as 0 for a sum.",
              draft_term(draft, TERM_BLOCK_BARRIER));
}

static const char *allocator(const Draft *draft)
{
    const Spot *made = draft->incident->allocation;
    const char *call = dialect_call(draft->dialect, made ? made->operation : NULL);
    bool is_plain =
        call && draft->record->memory.kind == MEMORY_DEVICE && !draft->record->memory.pitch;
    return is_plain ? dialect_fill(draft->dialect, TERM_UNCLEARED_ALLOCATOR, call, NULL) : call ?: "allocating";
}

void explain_unwritten_memory(Draft *draft)
{
    const Spot *load = draft->subject;
    MemoryKind kind = draft->record->memory.kind;
    bool is_local = kind == MEMORY_LOCAL;
    bool accumulates = load->role == ROLE_ATOMIC || load->place->strength >= STRENGTH_ATOMIC ||
                       strcmp(array_mention(&draft->array, load).assignment ?: "=", "=") != 0;
    draft_message(draft, "%s is %s before anything is written to it",
                  is_local ? draft->array.name : draft->element, accumulates ? "updated" : "read");
    draft_access(draft, load);
    label_use(draft);
    if (is_local) {
        draft_why(draft, "%s starts with whatever was there before.",
                  draft_term(draft, TERM_LOCAL_ARRAY));
        draft_fix(draft, "%s.", draft_term(draft, TERM_INITIALIZE_LOCAL));
    } else if (memory_kind_is_shared(kind)) {
        explain_unwritten_shared(draft);
    } else {
        draft_why(draft,
                  "%s does not clear memory. It often holds zeros by chance, so this can "
                  "seem to work.",
                  allocator(draft));
        if (accumulates)
            draft_fix(draft, "give it a first value before the launch, %s.",
                      draft_term(draft, TERM_WITH_ZEROS));
        else if (draft->record->memory.offset > draft->array.start)
            draft_fix(draft,
                      "fill all of it first. Check that %sthe kernel which fills it covers every "
                      "element.",
                      draft_term(draft, TERM_COPY_HAS_SIZEOF));
        else
            draft_fix(draft, "fill it before this launch, with %s or a kernel.",
                      draft_term(draft, TERM_COPY_OR_FILL));
    }
}

// The one variable on the line that was declared with no value.
static Declaration unset_on_line(Point at)
{
    Mention *mentions = statement_mentions(source_line_tokens(at), NULL);
    Span function = statement_function(at);
    Declaration *candidates = NULL;
    FOR_EACH (mention, mentions) {
        Declaration declared = declaration_find(at, mention->name);
        bool is_local =
            !declared.is_static && !declared.is_parameter && declared.line >= function.begin->line;
        if (is_local && span_is_empty(declared.value) &&
            strcmp(mention->assignment ?: "", "=") != 0)
            arrput(candidates, declared);
    }
    arrfree(mentions);
    return declaration_only(candidates);
}

void explain_unset_variable(Draft *draft)
{
    Declaration unset = unset_on_line(draft->subject->at);
    draft_message(draft, "%s is used before it is given a value", unset.name ?: "a variable");
    draft_access(draft, draft->subject);
    label_use(draft);
    draft_why(draft, "a local variable does not start at 0, and on the path that this thread took "
                     "nothing sets it.");
    draft_fix(draft, "give it a value where it is declared%s.",
              unset.name ? phrase(", on line %u", unset.line) : "");
}

void explain_absent_lane(Draft *draft)
{
    draft_message(draft, "a shuffle reads from a lane that does not take part");
    draft_access(draft, draft->subject);
    label_use(draft);
    draft_why(draft, "a lane that has returned, is not in the mask or lies beyond the block's last "
                     "thread gives an undefined value.");
    draft_fix(draft, "keep the whole warp in the shuffle, with a neutral value such as 0 for "
                     "spare threads. Or ignore what comes from the missing lanes.");
}

static void note_gaps(Draft *draft)
{
    uint64_t count = draft->facts->gaps.gap_count;
    const char **gaps = NULL;
    const ByteRange *known = draft->facts->gaps.gaps;
    for (const ByteRange *gap = known; gap < known + MIN(count, FINDING_MAX_GAPS); gap++)
        arrput(gaps, phrase_range(array_index(&draft->array, (int64_t)gap->start),
                                  array_index(&draft->array, (int64_t)gap->end - 1)));
    if (count > FINDING_MAX_GAPS)
        arrput(gaps, phrase_count(count - FINDING_MAX_GAPS, "more gap"));
    draft_note(draft, "never written: %s %s", draft->array.element_size ? "elements" : "bytes",
               phrase_list(gaps));
    arrfree(gaps);
}

static bool diagnose_copied_gap(Draft *draft)
{
    const Spot *load = incident_spot(draft->incident, ROLE_READ);
    if (!load)
        return false;
    draft_label(draft, load, "this reads what nothing has written");
    draft_why(draft, "a kernel did store there, but only copies of unwritten values, read %s.",
              draft_where(draft, load));
    draft_fix(draft, "fill all that is read there first. Check too that no input and output have "
                     "changed places.");
    return true;
}

static bool diagnose_idle_store(Draft *draft)
{
    const Spot *store = incident_spot(draft->incident, ROLE_IDLE_STORE);
    if (!store)
        return false;
    uint32_t on_its_line = 0; // an unrolled loop repeats a store
    FOR_EACH (spot, draft->incident->spots) {
        if (spot->role != ROLE_IDLE_STORE)
            continue;
        draft_label(draft, spot, "no thread reached this store");
        on_its_line += point_compare(spot->at, store->at) == 0;
    }
    draft_why(draft, "%s store to this array, %s, never ran.",
              draft->facts->gaps.stores == on_its_line ? "the only" : "a",
              draft_where(draft, store));
    draft_fix(draft, "check the conditions and loops that lead to it, and the arguments that they "
                     "depend on.");
    return true;
}

static bool diagnose_short_grid(Draft *draft)
{
    const Array *array = &draft->array;
    uint64_t threads = incident_threads(draft->incident);
    uint64_t each = array->element_size, fetched = draft->facts->gaps.bytes;
    if (!draft->record->launch.number || !each ||
        fetched - draft->facts->gaps.unwritten != threads * each)
        return false;
    draft_label(draft, draft->incident->launch, "this launches %s",
                phrase_count(threads, "thread"));
    sketch_bar(draft, "threads", threads, TONE_FAULT);
    sketch_bar(draft, "elements fetched", fetched / each, TONE_GOOD);
    draft_why(draft, "the grid covered %" PRIu64 " of %s.", threads,
              array_count(array, fetched / each));
    draft_fix(draft,
              "round the number of blocks up, as in (n + threads - 1) %s threads, and keep a "
              "bounds check in the kernel. Or use a grid-stride loop.",
              draft_term(draft, TERM_DIVIDED_BY));
    return true;
}

static bool diagnose_short_fill(Draft *draft)
{
    uint64_t each = draft->array.element_size, fetched = draft->facts->gaps.bytes;
    if (each < 2 || (fetched - draft->facts->gaps.unwritten) * each != fetched ||
        draft->facts->gaps.gap_count != 1 || draft->facts->gaps.stores)
        return false;
    draft_why(draft, "exactly %s were written, one for each element, as by %s.",
              phrase_bytes(fetched / each), draft_term(draft, TERM_FILL_WITHOUT_SIZEOF));
    draft_fix(draft, "multiply that size by %s.", array_sizeof(&draft->array));
    return true;
}

static void explain_other_gaps(Draft *draft)
{
    const char *name = draft->array.name, *kernel = draft_kernel(draft);
    if (draft->record->cause == CAUSE_PARTLY_WRITTEN) {
        draft_why(draft, "those parts hold whatever was there before. That is harmless only if the "
                         "host never looks at them.");
        draft_fix(draft,
                  "write every element, clear %s%s first, or fetch only the part that is filled.",
                  name, draft_term(draft, TERM_WITH_MEMSET));
        return;
    }
    if (!draft->record->launch.number)
        draft_why(draft, "no copy or fill wrote to %s, and no launch was given it.", name);
    else
        draft_why(draft, "%s was given %s, but wrote nothing to this part of it.", kernel, name);
    draft_fix(draft, "check that this is the array that holds the result, and the order of the "
                     "arguments in the launch and the copies.");
}

void explain_unwritten_copy(Draft *draft)
{
    const Array *array = &draft->array;
    uint64_t each = MAX(array->element_size, 1), fetched = draft->facts->gaps.bytes;
    uint64_t unwritten = draft->facts->gaps.unwritten;
    draft_label(draft, draft->subject, "%s fetches %s", draft_who(draft, draft->subject),
                phrase_bytes(fetched));
    if (draft->record->cause == CAUSE_NOTHING_WRITTEN) {
        draft_message(draft, "the host fetches %s, which nothing has written", array->name);
    } else {
        bool is_whole = unwritten % each == 0;
        draft_message(draft, "the host fetches %s of %s, and %" PRIu64 " of them %s never written",
                      is_whole ? array_count(array, fetched / each) : phrase_bytes(fetched),
                      array->name, is_whole ? unwritten / each : unwritten,
                      unwritten == each ? "was" : "were");
        note_gaps(draft);
    }
    if (!diagnose_copied_gap(draft) && !diagnose_short_grid(draft) && !diagnose_idle_store(draft) &&
        !diagnose_short_fill(draft))
        explain_other_gaps(draft);
}

void explain_index_never_used(Draft *draft)
{
    const Incident *incident = draft->incident;
    draft_message(draft, "all %" PRIu64 " threads of %s do the same work",
                  incident_threads(incident), draft_kernel(draft));
    draft_label(draft, draft->subject, "it never looks at %s", draft_term(draft, TERM_ANY_INDEX));
    FOR_EACH (spot, incident->spots)
        if (spot != draft->subject && spot_is_access(spot))
            draft_label(draft, spot, "every thread %s the same place", draft_does(spot));
    draft_why(draft,
              "each thread runs the whole kernel. Only its index can give it a share of its own.");
    draft_fix(draft, "let thread %s handle that element. If the work cannot be split, launch %s.",
              draft_term(draft, TERM_GLOBAL_INDEX), draft_term(draft, TERM_LAUNCH_ONE_THREAD));
}
