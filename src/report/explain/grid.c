// A grid, its bounds checks and an array each state a size. Where they disagree, a bounds check is
// the repair only if the threads that it stops have no work: otherwise it would drop results.
#include "report/edit/guard.h"
#include "report/edit/sizes.h"
#include "report/explain/indices.h"
#include "report/sketch/sketch.h"

static const char *along(const Indexing *indexing, const IndexAxis *axis)
{
    return indexing->axis_count > 1 || axis->name != 'x' ? phrase(" along %c", axis->name) : "";
}

// So many positions of an axis, in the array's terms.
static const char *positions(const Draft *draft, const IndexAxis *axis, uint64_t count)
{
    uint64_t each = MAX(draft->array.element_size, 1);
    if ((uint64_t)axis->step <= each)
        return array_count(&draft->array, count);
    return phrase("%s of %s", phrase_count(count, "row"),
                  array_count(&draft->array, (uint64_t)axis->step / each));
}

static const char *workers(const IndexAxis *axis, uint64_t count)
{
    return phrase_count(count, axis->follows == FOLLOWS_BLOCK ? "block" : "thread");
}

static void compare_in_bars(Draft *draft, const Indexing *indexing, const IndexAxis *axis,
                            uint64_t given, const char *label, uint64_t wanted)
{
    sketch_bar(draft,
               phrase("%s%s", axis->follows == FOLLOWS_BLOCK ? "blocks" : "threads",
                      along(indexing, axis)),
               given, TONE_FAULT);
    sketch_bar(draft, label, wanted, TONE_GOOD);
}

static const char *advise_allocation(const Draft *draft, uint64_t elements)
{
    const Array *array = &draft->array;
    const Spot *made = draft->incident->allocation;
    // The name and the line within an allocating helper would say nothing.
    bool is_helper = made && made->callers && !allocation_is_for_one(draft->incident);
    Point at = is_helper ? made->callers[0] : made ? made->at : (Point){0};
    return phrase("%s %s for %s%s", made ? "allocate" : "declare", array_count(array, elements),
                  array->host_name && !is_helper ? array->host_name : array->name,
                  at.file ? phrase(" %s", point_from(at, draft->subject->at)) : "");
}

// --- Past the array

// Every element up to the end of the last row that is reached.
static uint64_t elements_needed(const Draft *draft, const Indexing *indexing)
{
    uint64_t needed = indexing->needed;
    if (indexing->flat_check)
        return needed;
    FOR_AXES(axis, indexing)
    needed = MAX(needed, axis->reached * axis->step / MAX(draft->array.element_size, 1));
    return needed;
}

static bool has_longer_peer(const Draft *draft, const Indexing *indexing)
{
    return indexing->profile && indexing->profile->longest_peer > draft->record->memory.size;
}

static bool diagnose_crossed_checks(Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    const IndexAxis *other = indexing_other_axis(indexing, axis);
    if (!other || !axis->is_checked || !other->is_checked || axis->limit != other->room ||
        other->limit != axis->room)
        return false;
    const IndexAxis *row = axis->step > other->step ? axis : other,
                    *column = row == axis ? other : axis;
    draft_label(draft, axis->check,
                "this lets %" PRIu64 " through along %c, and %" PRIu64 " along %c", row->limit,
                row->name, column->limit, column->name);
    draft_why(draft,
              "the index takes its row from %c, and so has room for %" PRIu64
              " threads along %c and "
              "%" PRIu64 " along %c. The bounds check has those two the other way round.",
              row->name, row->room, row->name, column->room, column->name);
    draft_fix(draft,
              "make the index and the check agree. If the check is right, %s. Otherwise exchange "
              "its two limits, and the grid's axes with them.",
              draft->array.is_python ? "exchange the two indices"
                                     : phrase("a row has %" PRIu64 " elements, and not %" PRIu64,
                                              column->limit, column->room));
    return true;
}

static bool diagnose_swapped_grid(Draft *draft, const IndexAxis *axis, uint64_t count,
                                  const IndexAxis *other, uint64_t other_count)
{
    if (!other || !axes_are_swapped(axis, count, other, other_count))
        return false;
    draft_label(draft, draft->incident->launch,
                "this launches %s along %c, and %" PRIu64 " along %c",
                workers(axis, axis->launched), axis->name, other->launched, other->name);
    draft_why(draft,
              "the grid's axes are the wrong way round: the kernel needs %s along %c, and %" PRIu64
              " along %c.",
              workers(axis, count), axis->name, other_count, other->name);
    draft_fix(draft, "exchange the grid's two dimensions, and divide each by the block's size "
                     "along its new axis.");
    if (axis->per_block == other->per_block && axis->is_checked && other->is_checked)
        edit_exchange_grid_axes(&draft->finding.edits, draft->incident, axis->name - 'x',
                                other->name - 'x');
    return true;
}

// The comparisons on the line of a check that let the bound itself through.
static const Token **inclusive_bounds(const Spot *check)
{
    Span line = source_line_tokens(check->at);
    const Statement *statement = tree_at(check->at);
    bool turns_away = statement && statement->kind == STATEMENT_IF && statement->children &&
                      statement->children[0]->kind == STATEMENT_JUMP;
    const Token **found = NULL;
    for (const Token *token = line.begin; token < line.end; token++)
        if (token_is(token, turns_away ? ">" : "<=") && !token_is(token - 1, "0") &&
            !token_is(token + 1, "0"))
            arrput(found, token);
    return found;
}

static bool diagnose_inclusive_check(Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    if (!axis->is_checked || axis->limit != axis->room + 1)
        return false;
    ptrdiff_t loose = 0;
    FOR_AXES(each, indexing)
    loose += each->is_checked && each->limit == each->room + 1 &&
             point_compare(each->check->at, axis->check->at) == 0;
    const Token **bounds = inclusive_bounds(axis->check);
    Edit *edits = NULL;
    bool are_all = arrlen(bounds) == loose;
    FOR_EACH (bound, bounds)
        are_all =
            are_all && edit_exclude_bound(&edits, source_line_tokens(axis->check->at), *bound);
    if (are_all && has_peer_one_longer(draft, indexing, axis->step)) {
        draft_why(draft,
                  "the %s %s lets %s through%s. Another array that the kernel indexes in the same "
                  "way has room for them, but %s has only %s.",
                  bounds[0]->text, draft_where(draft, axis->check), workers(axis, axis->limit),
                  along(indexing, axis), draft->array.name, positions(draft, axis, axis->room));
        draft_fix(draft, "if the last of them has no work, use %s in place of %s. Otherwise %s.",
                  exclusive_form(bounds[0]), bounds[0]->text,
                  advise_allocation(draft, elements_needed(draft, indexing)));
        arrfree(edits);
    } else if (are_all) {
        draft_why(draft, "it is off by one: indices start at 0, so the last%s is %" PRIu64 ".",
                  along(indexing, axis), axis->room - 1);
        draft_fix(draft, "use %s in place of %s %s.", exclusive_form(bounds[0]), bounds[0]->text,
                  draft_where(draft, axis->check));
        draft->finding.edits = edits;
    }
    arrfree(bounds);
    return are_all;
}

static bool diagnose_loose_check(Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    const Spot *check = axis->is_checked ? axis->check : indexing->flat_check;
    if (!check)
        return false;
    compare_in_bars(draft, indexing, axis, axis->reached, "room", axis->room);
    draft_label(draft, check, "this lets %s through%s", workers(axis, axis->reached),
                along(indexing, axis));
    draft_why(draft, "the bounds check lets %s through%s, but %s has room for only %s.",
              workers(axis, axis->reached), along(indexing, axis), draft->array.name,
              positions(draft, axis, axis->room));
    draft_fix(draft, "%s. If there are really only %s, correct the limit that the check is given.",
              advise_allocation(draft, elements_needed(draft, indexing)),
              positions(draft, axis, axis->room));
    return true;
}

// Whether the threads beyond the array's room have no work. Something other than the array's own
// size must say so: the grid's rounding, a count that the kernel has, or its other arrays.
static bool are_spare(const Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    const LaunchFacts *launch = &draft->record->launch;
    bool has_counts = !dialect_has_python_kernels(draft->dialect); // else arguments hold shapes
    if (has_longer_peer(draft, indexing))
        return false;
    if (axis->limit == axis->room ||
        (has_counts && launch_has_argument(launch, axis->room, axis->room)))
        return true;
    if (has_counts && launch_has_argument(launch, axis->room + 1, axis->launched) &&
        indexing->axis_count == 1)
        return false;
    return axis_is_rounded_from(axis, axis->room) ||
           (indexing->profile && indexing->profile->longest_peer == draft->record->memory.size);
}

static const char *advise_check(const Draft *draft, const BoundsCheck *check, const char *count)
{
    if (draft->dialect == DIALECT_TRITON)
        return phrase("guard the access with %s", draft_term(draft, TERM_MASK));
    if (!check->passes)
        return phrase("give the kernel the size, %s, and guard the access with it", count);
    return phrase(dialect_has_python_kernels(draft->dialect) ? "guard the access with `if %s:`"
                                                             : "guard the access with if (%s)",
                  check->passes);
}

// For spare threads that go on, and so must have a value in place of the one that they cannot load.
static const char *advise_neutral_value(const Draft *draft, const BoundsCheck *check,
                                        const char *count)
{
    const char *load = span_text(check->load), *choice;
    if (!check->passes)
        choice =
            phrase("give the kernel the size, %s, and past it use 0 in place of %s", count, load);
    else if (dialect_has_python_kernels(draft->dialect))
        choice = phrase("read `(%s if %s else 0)`", load, check->passes);
    else if (check->load.begin == check->value.begin && check->load.end == check->value.end)
        choice = phrase("read %s ? %s : 0", check->passes, load);
    else
        choice = phrase("read (%s ? %s : 0)", check->passes, load);
    return phrase(
        "give the spare threads a neutral value, since a guard around the statement would "
        "leave %s%s unset: %s. The 0 suits a sum; a product, minimum or maximum needs its own "
        "neutral value",
        check->fills_shared ? "their part of " : "", check->filled, choice);
}

static bool diagnose_spare_threads(Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    uint64_t counts[AXES] = {0};
    FOR_AXES(each, indexing)
    {
        if (each->reached <= each->room)
            continue;
        if (each->is_checked || !are_spare(draft, indexing, each))
            return false;
        counts[each - indexing->axes] = each->room;
    }
    compare_in_bars(draft, indexing, axis, axis->launched, "room", axis->room);
    bool is_rounded = axis_is_rounded_from(axis, axis->room);
    bool has_extra_block = axis->launched - axis->room == axis->per_block;
    const char *grid = is_rounded                 ? "is rounded up to whole blocks, so it has"
                       : !has_extra_block         ? "has"
                       : indexing->axis_count > 1 ? "has a whole extra row of blocks:"
                                                  : "has a whole extra block:";
    const char *unstopped = !indexing->profile ? ""
                            : axis->check ? phrase(", and the check %s does not cover this access",
                                                   draft_where(draft, axis->check))
                                          : ", and no bounds check stops the spare ones";
    draft_why(draft, "the grid %s %s%s for %s%s.", grid, workers(axis, axis->launched),
              along(indexing, axis), positions(draft, axis, axis->room), unstopped);
    BoundsCheck check = bounds_check_for(draft->incident, &draft->array, indexing, counts);
    bool can_return = edit_bounds_check(&draft->finding.edits, &check, indexing);
    const char *count = positions(draft, axis, axis->room);
    const char *advice = advise_check(draft, &check, count);
    if (check.filled && draft->dialect != DIALECT_TRITON)
        advice = can_return ? phrase("%s, together with all that uses %s", advice, check.filled)
                            : advise_neutral_value(draft, &check, count);
    if (!indexing->profile)
        draft_fix(draft,
                  "if the threads past the end have no work, %s. If they have, or there is such a "
                  "check already, make %s larger.",
                  advice, draft->array.name);
    else
        draft_fix(draft, "%s.%s", advice,
                  indexing->profile->synchronizes
                      ? " The spare threads must still reach each barrier and warp-wide call."
                      : "");
    return true;
}

static void explain_small_array(Draft *draft, const Indexing *indexing, const IndexAxis *axis)
{
    compare_in_bars(draft, indexing, axis, axis->reached, "room", axis->room);
    draft_label(draft, draft->incident->allocation, "this has room for %s",
                positions(draft, axis, axis->room));
    bool has_peer = has_longer_peer(draft, indexing);
    draft_why(
        draft,
        "the grid has %s%s, and each takes its own part of %s, which has room for only %" PRIu64
        ".%s",
        workers(axis, axis->reached), along(indexing, axis), draft->array.name, axis->room,
        has_peer ? " Another array that the kernel indexes in the same way is longer." : "");
    draft_fix(draft,
              "%s, since a bounds check would drop the work of the rest. If there is no such work, "
              "launch fewer%s.",
              advise_allocation(draft, elements_needed(draft, indexing)),
              axis->room % axis->per_block ? " and check the index" : "");
}

bool diagnose_grid_past_array(Draft *draft, const Indexing *indexing)
{
    const IndexAxis *axis = NULL; // the outermost that has too little room
    FOR_AXES(each, indexing)
    if (each->reached > each->room && (!axis || each->step > axis->step))
        axis = each;
    if (!indexing->is_regular || !axis || !draft->array.element_size)
        return false;
    if (indexing->flat_check && indexing->needed == draft->array.length + 1 &&
        !has_peer_one_longer(draft, indexing, draft->array.element_size))
        return false; // it is off by one
    const IndexAxis *other = indexing_other_axis(indexing, axis);
    if (diagnose_crossed_checks(draft, indexing, axis) ||
        diagnose_inclusive_check(draft, indexing, axis) ||
        (!axis->is_checked &&
         diagnose_swapped_grid(draft, axis, axis->room, other, other ? other->room : 0)))
        return true;
    // Only the outermost axis has its room from the allocation. The others have it from the index.
    bool is_outermost = true;
    FOR_AXES(each, indexing)
    is_outermost &= each->step <= axis->step;
    if (is_outermost && diagnose_loose_check(draft, indexing, axis))
        return true;
    if (diagnose_spare_threads(draft, indexing, axis))
        return true;
    if (!is_outermost || !indexing->profile)
        return false;
    explain_small_array(draft, indexing, axis);
    return true;
}

// --- Short of the array

// "4 blocks along x and 3 blocks along y", for the axes that fall short of their counts.
static const char *blocks_needed(const Indexing *indexing, const uint64_t *counts)
{
    const char **parts = NULL;
    FOR_AXES(axis, indexing)
    {
        uint64_t count = counts[axis - indexing->axes];
        if (axis->launched < count)
            arrput(parts,
                   phrase("%s%s",
                          phrase_count((count + axis->per_block - 1) / axis->per_block, "block"),
                          along(indexing, axis)));
    }
    const char *list = phrase_list(parts);
    arrfree(parts);
    return list;
}

static bool lacks_one_block_at_most(const Indexing *indexing, const uint64_t *counts)
{
    bool is_close = true;
    FOR_AXES(axis, indexing)
    is_close &= counts[axis - indexing->axes] < axis->launched + axis->per_block;
    return is_close;
}

// Rounds the grid up along each axis that falls short of its count. A kernel with no bounds check
// gets one.
static void advise_rounding_up(Draft *draft, const Indexing *indexing, const uint64_t *counts)
{
    Edit *edits = NULL;
    const char **changes = NULL;
    uint64_t unchecked[AXES] = {0};
    bool can_edit = true, needs_check = false;
    FOR_AXES(axis, indexing)
    {
        ptrdiff_t number = axis - indexing->axes;
        if (axis->launched >= counts[number])
            continue;
        GridDivision division = grid_division(draft->incident, (int)number);
        if (division.rounded_up)
            arrput(changes, division.rounded_up);
        can_edit = can_edit && division.rounded_up &&
                   counts[number] - axis->launched < axis->per_block &&
                   edit_replace(&edits, division.span, division.rounded_up);
        unchecked[number] = axis->is_checked ? 0 : counts[number];
        needs_check |= !axis->is_checked;
    }
    const char *advice = phrase("round the number of blocks up%s",
                                changes ? phrase(", as in %s", phrase_list(changes))
                                        : phrase(", to %s", blocks_needed(indexing, counts)));
    if (needs_check) {
        Array array = array_at(draft->incident, indexing->access);
        BoundsCheck check = bounds_check_for(draft->incident, &array, indexing, unchecked);
        can_edit = can_edit && edit_bounds_check(&edits, &check, indexing);
        advice = phrase("%s, and %s", advice,
                        check.passes ? advise_check(draft, &check, NULL)
                                     : "have a bounds check in the kernel");
    }
    draft_fix(draft, "%s.", advice);
    draft->finding.edits = can_edit ? edits : NULL;
    arrfree(changes);
}

// The grid has fewer positions along `axis` than its count.
static void explain_short_axis(Draft *draft, const Indexing *indexing, const IndexAxis *axis,
                               const uint64_t *counts)
{
    uint64_t count = counts[axis - indexing->axes];
    const IndexAxis *other = indexing_other_axis(indexing, axis);
    compare_in_bars(draft, indexing, axis, axis->launched, "needed", count);
    if (diagnose_swapped_grid(draft, axis, count, other,
                              other ? counts[other - indexing->axes] : 0))
        return;
    draft_label(draft, draft->incident->launch, "this launches %s%s", workers(axis, axis->launched),
                along(indexing, axis));
    draft_why(draft, "the grid covered %" PRIu64 " of %s%s.", axis->launched,
              positions(draft, axis, count), along(indexing, axis));
    if (axis->follows == FOLLOWS_THREAD)
        draft_fix(draft,
                  "the index follows threadIdx.%c alone. Add blockIdx.%c times blockDim.%c to it, "
                  "and launch %s%s.",
                  axis->name, axis->name, axis->name,
                  phrase_count((count + axis->per_block - 1) / axis->per_block, "block"),
                  along(indexing, axis));
    else if (lacks_one_block_at_most(indexing, counts))
        advise_rounding_up(draft, indexing, counts);
    else
        draft_fix(draft, "launch %s%s.", blocks_needed(indexing, counts),
                  axis->is_checked ? ", or use a grid-stride loop"
                                   : ", or fetch only the part that is computed");
}

static bool diagnose_tight_check(Draft *draft, const Indexing *indexing, const IndexAxis *axis,
                                 uint64_t fetched)
{
    if (!axis->is_checked || axis->limit > axis->launched || axis->limit >= fetched)
        return false;
    draft_label(draft, axis->check, "this lets %s through%s", workers(axis, axis->limit),
                along(indexing, axis));
    draft_why(draft,
              "the bounds check stops the kernel after %s, and the host fetches %" PRIu64 ".",
              positions(draft, axis, axis->limit), fetched);
    draft_fix(
        draft,
        "correct the limit that the check is given, or fetch only the part that is computed.");
    return true;
}

// With no profile, the only sign is that as many elements were written as there are threads.
static Indexing guess_flat_grid(const Draft *draft)
{
    uint64_t threads = incident_threads(draft->incident), each = draft->array.element_size;
    if (!draft->record->launch.number || !each ||
        draft->facts->gaps.bytes - draft->facts->gaps.unwritten != threads * each)
        return (Indexing){0};
    return (Indexing){
        .access = draft->subject,
        .is_regular = true,
        .axis_count = 1,
        .axes = {{FOLLOWS_GRID, 'x', (int64_t)each, incident_block_threads(draft->incident),
                  threads, threads, .room = draft->facts->gaps.bytes / each}}};
}

bool diagnose_grid_short_of_array(Draft *draft, const Indexing *observed)
{
    Indexing guess = guess_flat_grid(draft);
    const Indexing *indexing = observed->profile ? observed : &guess;
    if (!indexing->is_regular)
        return false;
    uint64_t end = observed->profile ? draft->record->memory.offset + draft->facts->gaps.bytes -
                                           draft->array.start
                                     : draft->facts->gaps.bytes;
    uint64_t counts[AXES] = {0};
    const IndexAxis *axis = NULL;
    FOR_AXES(each, indexing)
    {
        uint64_t fetched = MIN(each->room, (end + each->step - 1) / each->step);
        counts[each - indexing->axes] = each->is_checked ? each->limit : fetched;
        if (each->follows != FOLLOWS_THREAD && each->reached == each->launched &&
            each->launched < MIN(counts[each - indexing->axes], fetched))
            axis = each;
    }
    if (!axis) {
        FOR_AXES(each, indexing)
        if (diagnose_tight_check(draft, indexing, each, MIN(each->room, end / each->step)))
            return true;
        return false;
    }
    explain_short_axis(draft, indexing, axis, counts);
    return true;
}

void explain_short_grid(Draft *draft)
{
    Dim3 block = draft->record->launch.block;
    const uint32_t threads[AXES] = {block.x, block.y, block.z};
    Indexing indexing = {.access = draft->subject, .is_affine = true, .is_regular = true};
    uint64_t counts[AXES] = {0};
    const IndexAxis *axis = NULL;
    for (int number = AXES - 1; number >= 0; number--) {
        GridAxis found = draft->facts->short_grid.axes[number];
        indexing.axes[number] = (IndexAxis){found.follows,
                                            (char)('x' + number),
                                            llabs(found.step),
                                            found.follows == FOLLOWS_BLOCK ? 1 : threads[number],
                                            found.launched,
                                            .limit = found.limit,
                                            .is_checked = found.limit != 0};
        indexing.axis_count += found.follows != FOLLOWS_NOTHING;
        counts[number] = found.limit;
        axis = found.limit > found.launched ? &indexing.axes[number] : axis;
    }
    if (!axis)
        return;
    const char *name = draft->array.name;
    draft_message(draft, "the grid has %s%s where %s needs %" PRIu64 ", so part of %s %s",
                  workers(axis, axis->launched), along(&indexing, axis), draft_kernel(draft),
                  axis->limit, name,
                  draft->subject->role == ROLE_READ ? "is never read" : "keeps its old values");
    explain_short_axis(draft, &indexing, axis, counts);
    draft_label(draft, incident_spot(draft->incident, ROLE_CONDITION),
                "this would let %s through%s", workers(axis, axis->limit), along(&indexing, axis));
    draft_label(draft, incident_spot(draft->incident, ROLE_CALL),
                "this takes the rest of %s unchanged", name);
    draft_note(draft, "the first that no thread %s is %s", draft_does(draft->subject),
               draft->element);
}

// --- Blocks that share their part

bool diagnose_index_without_block(Draft *draft)
{
    Indexing indexing = indexing_of(draft->incident, &draft->array);
    // One access, often by thread 0, fits too much. Then the code or the text must agree.
    Span index = array_mention(&draft->array, indexing.access).subscripts;
    bool is_known =
        indexing.profile || draft->facts->race.ignores_block ||
        (declaration_trace(index, "threadIdx") && !declaration_trace(index, GRID_WORDS));
    if (!is_known || !indexing.is_regular || incident_apart(draft->incident) != APART_BLOCKS)
        return false;
    const Dim3 grid = draft->record->launch.grid;
    FOR_AXES(axis, &indexing)
    {
        uint64_t blocks = axis->name == 'x' ? grid.x : axis->name == 'y' ? grid.y : grid.z;
        uint64_t threads = blocks * axis->per_block;
        if (axis->follows != FOLLOWS_THREAD || axis->room <= threads - axis->per_block ||
            axis->room > threads || axis->reached < axis->per_block || indexing.flat_check)
            continue;
        draft_message(draft, "threads of different blocks use %s, which is meant for one",
                      draft->element);
        draft_why(
            draft,
            "the index follows threadIdx.%c alone, so every block uses the same %s, though %s has "
            "room for %" PRIu64 ".",
            axis->name, positions(draft, axis, axis->per_block), draft->array.name, axis->room);
        draft_fix(draft, "index %s by the thread's place in the whole grid%s.", draft->array.name,
                  indexing.axis_count == 1 && axis->name == 'x'
                      ? phrase(": %s", draft_term(draft, TERM_GLOBAL_INDEX))
                      : phrase(", with blockIdx.%c", axis->name));
        return true;
    }
    return false;
}
