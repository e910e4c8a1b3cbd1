// Uninitialized values, whether a kernel uses them or the host copies them back. Also kernels whose
// threads all do the same work, which is one way to leave an array uninitialized.
#include "report/edit/sizes.h"
#include "report/explain/host.h"
#include "report/explain/indices.h"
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

// Without a profile: the line of a store to the shared array whose index, by its text, counts
// across the grid; else 0.
static uint32_t store_by_global_index(const Draft *draft)
{
    Dim3 block = draft->subject->place->block;
    if (!draft->array.is_named || block.x + block.y + block.z == 0)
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
    const Profile *profile = indexing_of(draft->incident, &draft->array).profile;
    int64_t offset = draft->record->memory.offset;
    bool is_observed = profile && profile->only_in_first_block && offset >= profile->lowest &&
                       offset < profile->highest + draft->incident->profile->subject->place->size;
    uint32_t line = is_observed ? 0 : store_by_global_index(draft);
    if (is_observed || line) {
        draft_why(draft,
                  "the store %s goes by the thread's place in the whole grid. Each block has its "
                  "own copy of %s, so only the first block's is set.",
                  line ? phrase("on line %u", line)
                       : draft_where(draft, draft->incident->profile->subject),
                  draft->array.name);
        draft_fix(draft,
                  "index shared memory by %s, and choose the threads that set it in the same way.",
                  draft_term(draft, TERM_INDEX_IN_BLOCK));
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

// What a line does with the element that it loads.
typedef enum { LOAD_READS, LOAD_UPDATES, LOAD_ADDS } LoadUse;

static LoadUse use_of_load(const Draft *draft)
{
    const Spot *load = draft->subject;
    if (load->role == ROLE_ATOMIC || load->place->strength >= STRENGTH_ATOMIC)
        return span_find(source_line_tokens(load->at),
                         "atomicAdd atomicAdd_block atomicAdd_system atomicSub "
                         "atomicInc atomicOr fetch_add fetch_sub atomic_add add sub")
                   ? LOAD_ADDS
                   : LOAD_UPDATES;
    Mention *mentions = draft->array.is_named
                            ? statement_mentions(source_line_tokens(load->at), draft->array.name)
                            : NULL;
    LoadUse use = LOAD_READS;
    FOR_EACH (target, mentions) {
        if (target->assignment && strcmp(target->assignment, "=") != 0)
            use = word_is_any(target->assignment, "+= -= ++ -- |=") ? LOAD_ADDS : LOAD_UPDATES;
        // Spelled out, as in a[i] = a[i] + x.
        FOR_EACH (term, mentions)
            if (target->assignment && term->whole.begin == target->value.begin &&
                strcmp(span_text(term->whole), span_text(target->whole)) == 0)
                use = token_is_any(term->whole.end, "+ -") ? LOAD_ADDS : LOAD_UPDATES;
    }
    arrfree(mentions);
    return use;
}

// Zeros are the repair only for a sum of several terms, in memory that holds nothing else. A single
// y[i] += x[i] may as well lack the copy that brings y, and zeros would hide that.
static bool is_sum_of_several(const Draft *draft, LoadUse use)
{
    const Spot *load = draft->subject;
    const Statement *statement = tree_at(load->at);
    const Statement *loop = statement ? tree_enclosing(statement, STATEMENT_LOOP) : NULL;
    Span index = array_mention(&draft->array, load).subscripts;
    bool repeats = loop != NULL;
    for (const Token *name = index.begin; loop && name < index.end; name++)
        repeats &= !token_is_name(name) ||
                   !span_find(span_part(loop->header, loop->header.begin,
                                        span_find(loop->header, "= in") ?: loop->header.end),
                              name->text);
    return use == LOAD_ADDS && (load->role == ROLE_ATOMIC || repeats);
}

static void advise_first_value(Draft *draft, LoadUse use)
{
    bool is_sum = is_sum_of_several(draft, use);
    if (use != LOAD_ADDS)
        draft_fix(draft, "give it the value that the update should start from, before the launch.");
    else if (!is_sum)
        draft_fix(draft,
                  "if it is an input, copy its values to the device first. If it is a sum that "
                  "starts here, give it a first value, %s.",
                  draft_term(draft, TERM_WITH_ZEROS));
    else
        draft_fix(draft, "give it a first value before the launch, %s.",
                  draft_term(draft, TERM_WITH_ZEROS));
    if (is_sum && draft->facts->unwritten.filling == FILLING_NONE)
        edit_clear_allocation(&draft->finding.edits, draft->incident, &draft->array);
}

void explain_unwritten_memory(Draft *draft)
{
    const Spot *load = draft->subject;
    MemoryKind kind = draft->record->memory.kind;
    bool is_local = kind == MEMORY_LOCAL;
    LoadUse use = use_of_load(draft);
    draft_message(draft, "%s is %s before anything is written to it",
                  is_local ? draft->array.name : draft->element, use ? "updated" : "read");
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
        Filling filling = draft->facts->unwritten.filling;
        bool has_a_part = filling ? filling == FILLING_PART
                                  : !use && draft->record->memory.offset > draft->array.start;
        if (diagnose_unfilled_by_host(draft, has_a_part, is_sum_of_several(draft, use)))
            return;
        if (use && !has_a_part)
            advise_first_value(draft, use);
        else if (has_a_part)
            draft_fix(draft,
                      "fill all of it first. Check that %sthe kernel which fills it covers every "
                      "element.",
                      draft_term(draft, TERM_COPY_HAS_SIZEOF));
        else
            draft_fix(
                draft,
                "give it its data before this launch, with %s or the kernel that computes it.",
                draft_term(draft, TERM_UPLOAD));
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
                  "write every element of %s that the host needs, or %s only the part that is "
                  "computed.",
                  name, draft->facts->gaps.is_read_in_place ? "read" : "fetch");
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
    const char *read = array_element(array, (int64_t)draft->facts->gaps.read_at);
    if (draft->facts->gaps.is_read_in_place)
        draft_label(draft, draft->subject, "host code reads %s", read);
    else
        draft_label(draft, draft->subject, "%s fetches %s", draft_who(draft, draft->subject),
                    phrase_bytes(fetched));
    if (draft->facts->gaps.is_read_in_place) {
        draft_message(draft, "the host reads %s, which nothing has written", read);
        note_gaps(draft);
    } else if (draft->record->cause == CAUSE_NOTHING_WRITTEN) {
        draft_message(draft, "the host fetches %s, which nothing has written", array->name);
    } else {
        bool is_whole = unwritten % each == 0;
        draft_message(draft, "the host fetches %s of %s, and %" PRIu64 " of them %s never written",
                      is_whole ? array_count(array, fetched / each) : phrase_bytes(fetched),
                      array->name, is_whole ? unwritten / each : unwritten,
                      unwritten == each ? "was" : "were");
        note_gaps(draft);
    }
    Indexing indexing = indexing_of(draft->incident, array);
    if (!diagnose_copied_gap(draft) && !diagnose_idle_store(draft) &&
        !diagnose_grid_short_of_array(draft, &indexing) && !diagnose_short_fill(draft))
        explain_other_gaps(draft);
}

void explain_index_never_used(Draft *draft)
{
    const Incident *incident = draft->incident;
    draft_message(draft, "all %" PRIu64 " threads of %s do the same work",
                  incident_threads(incident), draft_kernel(draft));
    draft_label(draft, draft->subject, "nothing that it does depends on %s",
                draft_term(draft, TERM_ANY_INDEX));
    FOR_EACH (spot, incident->spots)
        if (spot != draft->subject && spot_is_access(spot))
            draft_label(draft, spot, "every thread %s the same place", draft_does(spot));
    draft_why(draft,
              "each thread runs the whole kernel. Only its index can give it a share of its own.");
    draft_fix(draft, "let thread %s handle that element. If the work cannot be split, launch %s.",
              draft_term(draft, TERM_GLOBAL_INDEX), draft_term(draft, TERM_LAUNCH_ONE_THREAD));
}
