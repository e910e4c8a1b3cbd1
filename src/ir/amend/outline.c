// Finds the statements of a kernel's source in its IR, from line numbers alone, and the gaps
// between them. Optimizers scatter arithmetic, so only instructions with an effect count. A gap is
// left out where the IR does not show that it lies between two statements.
#include "ir/passes.h"

bool ir_has_effect(const Instruction *instruction)
{
    if (instruction->effect == EFFECT_BRANCH)
        return instruction->guard;
    return instruction->effect != EFFECT_COMPUTE && instruction->effect != EFFECT_DECLARE &&
           instruction->effect != EFFECT_STOP &&
           !OPCODE_IS(instruction->opcode, PTX_enter, PTX_leave);
}

const Site *line_frame(const Line *line, const Instruction *instruction)
{
    const Site *frame = instruction->site;
    while (frame && (frame->line != line->site->line || frame->file != line->site->file))
        frame = frame->caller;
    return frame;
}

// The frame of an instruction in the same call as `other`, or NULL.
static const Site *frame_beside(const Site *other, const Instruction *instruction)
{
    uint64_t call = site_key(other->caller);
    const Site *frame = instruction->site;
    while (frame && site_key(frame->caller) != call)
        frame = frame->caller;
    return frame;
}

static bool is_users(const Site *frame)
{
    return frame->file && frame->line && !source_is_library(frame->file);
}

// --- Lines

static bool is_copy_of(const Instruction *one, const Instruction *other)
{
    return one->opcode->operation == other->opcode->operation &&
           site_key(one->site) == site_key(other->site);
}

// In an unrolled loop, later rounds may lack a statement's first effects. A line above it that has
// begun again since shows the new round all the same.
static bool is_in_new_round(const Line *lines, const Line *line)
{
    FOR_EACH (other, lines)
        if (other->site->file == line->site->file && other->site->line < line->site->line &&
            other->depth == line->depth && arrlen(other->copies) > arrlen(line->copies) &&
            arrlast(other->copies).first > arrlast(line->copies).last)
            return true;
    return false;
}

// `previous` is the position of the last instruction with an effect.
static void extend_line(const Ir *ir, const Line *lines, Line *line, const Site *frame,
                        uint32_t position, uint32_t previous)
{
    const Instruction *instruction = &ir->code[position];
    bool is_direct = frame == instruction->site;
    bool is_own_branch = is_direct && instruction->effect == EFFECT_BRANCH;
    line->steers_loop |= is_own_branch && goes_back(ir, position);
    line->leaves_loop |= is_own_branch && !goes_back(ir, position) && instruction->leaves_loop;
    Stretch *latest = line->copies ? &arrlast(line->copies) : NULL;
    if (latest && frame_beside(frame, &ir->code[latest->last])) {
        const Instruction *first = &ir->code[latest->first];
        bool starts_again = is_copy_of(instruction, first);
        // Only an optimizer unrolls, and a statement ends with its own store.
        if (latest->last == previous) {
            starts_again &= is_direct && !ir->kernel->module->debug &&
                            !is_copy_of(&ir->code[previous], first) &&
                            ir->code[previous].effect == EFFECT_STORE &&
                            line_frame(line, &ir->code[previous]) == ir->code[previous].site;
            line->is_unrolled |= starts_again;
        } else if (!ir->kernel->module->debug) {
            starts_again = starts_again || is_in_new_round(lines, line);
        }
        if (!starts_again) {
            latest->last = position;
            return;
        }
    }
    arrput(line->copies, ((Stretch){position, position}));
}

static Line *find_lines(const Ir *ir)
{
    Line *lines = NULL;
    HASH_MAP(uint64_t, ptrdiff_t) numbers = NULL; // -1 for a library's line
    for (uint32_t position = 0, previous = 0; position < arrlen(ir->code); position++) {
        if (!ir_has_effect(&ir->code[position]))
            continue;
        for (const Site *frame = ir->code[position].site; frame; frame = frame->caller) {
            uint64_t key = site_key(&(Site){frame->file, .line = frame->line});
            if (hmgeti(numbers, key) < 0) {
                Line line = {frame, .depth = 0};
                for (const Site *caller = frame->caller; caller; caller = caller->caller)
                    line.depth++;
                hmput(numbers, key, is_users(frame) ? arrlen(lines) : -1);
                if (is_users(frame))
                    arrput(lines, line);
            }
            ptrdiff_t number = hmget(numbers, key);
            if (number >= 0)
                extend_line(ir, lines, &lines[number], frame, position, previous);
        }
        previous = position;
    }
    hmfree(numbers);
    return lines;
}

// --- Gaps beside statements

// The line of the nearest effect in one direction, if it is in the same call; else 0. An optimizer
// may put an `else` before its `if`, so beyond a jump the order of lines means nothing.
static uint32_t neighboring_line(const Ir *ir, const Line *line, uint32_t from, int step)
{
    const Site *own = line_frame(line, &ir->code[from]);
    bool is_other_arm = false;
    for (int64_t at = (int64_t)from + step; at >= 0 && at < arrlen(ir->code); at += step) {
        if (step > 0 && goes_back(ir, (uint32_t)at))
            return 0;
        is_other_arm |= !falls_through(&ir->code[at]) && !ir->kernel->module->debug;
        if (!ir_has_effect(&ir->code[at]))
            continue;
        const Site *frame = frame_beside(own, &ir->code[at]);
        if (!frame || frame->file != own->file)
            return 0;
        return is_other_arm && (frame->line < own->line) == (step > 0) ? 0 : frame->line;
    }
    return 0;
}

// A call on the line may begin with a loop, which the gap must stay out of.
static Insertion place_before(const Ir *ir, Stretch statement, uint32_t next_statement)
{
    Insertion where = {statement.first, .entry = FROM_ANYWHERE};
    for (uint32_t at = statement.first; at < next_statement; at++)
        if (goes_back(ir, at) && ir->code[at].target <= where.position)
            where = (Insertion){ir->code[at].target, FROM_OUTSIDE, ir->code[at].target, at};
    return where;
}

// Where the code of a call on the line ends, which may be with a jump back.
static uint32_t end_of_calls(const Ir *ir, const Line *line, Stretch statement)
{
    uint32_t end = statement.last + 1;
    for (; end < arrlen(ir->code) && !ir_has_effect(&ir->code[end]); end++) {
        const Site *frame = line_frame(line, &ir->code[end]);
        if (!frame || (frame == ir->code[end].site && ir->code[end].effect == EFFECT_BRANCH))
            break;
    }
    while (end > statement.last + 1 && !goes_back(ir, end - 1))
        end--;
    return end;
}

bool ir_place_after(const Ir *ir, Stretch statement, Insertion *where)
{
    uint32_t end = statement.last + 1;
    for (uint32_t at = statement.first; at <= statement.last; at++)
        if (ir->code[at].effect == EFFECT_BRANCH)
            end = MAX(end, ir->code[at].target);
    for (uint32_t at = statement.last + 1; at < end; at++)
        if (ir_has_effect(&ir->code[at]) || goes_back(ir, at))
            return false;
    *where = (Insertion){end, FROM_INSIDE, statement.first, end - 1};
    return end < arrlen(ir->code);
}

static void add_gap(Outline *outline, Gap gap, uint32_t inside)
{
    const Ir *ir = outline->ir;
    for (uint32_t at = 0; at < arrlen(ir->code); at++) {
        const Instruction *branch = &ir->code[at];
        if (branch->effect != EFFECT_BRANCH)
            continue;
        gap.guards += at < inside && branch->target > inside && !branch->leaves_loop;
        gap.loops +=
            branch->target <= gap.applications->where.position && at >= inside &&
            goes_back(ir, at) &&
            (gap.applications->where.entry != FROM_OUTSIDE || at > gap.applications->where.last);
    }
    arrput(outline->gaps, gap);
}

static void add_statement_gaps(Outline *outline, const Line *line)
{
    const Ir *ir = outline->ir;
    Gap before = {line, PLACED_BEFORE, .applications = NULL},
        after = {line, PLACED_AFTER, .applications = NULL};
    // A statement of several lines may run a later line first.
    before.other_line = neighboring_line(ir, line, line->copies->first, -1);
    after.other_line = neighboring_line(ir, line, arrlast(line->copies).last, 1);
    bool has_start = before.other_line < line->site->line;
    bool has_end = !after.other_line || after.other_line > line->site->line;
    FOR_EACH (copy, line->copies) {
        uint32_t end = end_of_calls(ir, line, *copy);
        arrput(before.applications, ((Application){.where = place_before(ir, *copy, end)}));
        Application application = {0};
        has_end &= ir_place_after(ir, (Stretch){copy->first, end - 1}, &application.where);
        arrput(after.applications, application);
    }
    if (has_start)
        add_gap(outline, before, line->copies->first);
    else
        arrfree(before.applications);
    if (has_end)
        add_gap(outline, after, line->copies->first);
    else
        arrfree(after.applications);
}

// --- Gaps at loops

// The lowest line in a loop, outside the loops within it, in the call that holds all of it.
static Line *line_of_loop(const Outline *outline, uint32_t top, uint32_t latch)
{
    const Ir *ir = outline->ir;
    const Site *frame = ir->code[latch].site, *lowest = NULL;
    for (uint32_t at = top; at < latch && frame; at++)
        while (frame && ir_has_effect(&ir->code[at]) && !frame_beside(frame, &ir->code[at]))
            frame = frame->caller;
    uint32_t inner_top = latch + 1, lowest_inner = UINT32_MAX;
    for (uint32_t at = latch + 1; frame && at-- > top;) {
        if (at < latch && goes_back(ir, at) && ir->code[at].target > top &&
            frame_beside(frame, &ir->code[at]) == ir->code[at].site)
            inner_top = MIN(inner_top, ir->code[at].target);
        const Site *own = ir_has_effect(&ir->code[at]) ? frame_beside(frame, &ir->code[at]) : NULL;
        if (own && own->line && at >= inner_top)
            lowest_inner = MIN(lowest_inner, own->line);
        else if (own && own->line && (!lowest || own->line < lowest->line))
            lowest = own;
    }
    FOR_EACH (line, outline->lines)
        if (lowest && lowest->line != lowest_inner && line->site->line == lowest->line &&
            line->site->file == lowest->file)
            return line;
    return NULL;
}

// The source's body ends before the loop's test, where that comes last.
static uint32_t end_of_body(const Ir *ir, const Line *line, uint32_t top, uint32_t latch)
{
    uint32_t end = latch;
    for (uint32_t at = latch; ir->code[latch].guard && at-- > top;) {
        if (!ir_has_effect(&ir->code[at]))
            continue;
        if (!line_frame(line, &ir->code[at]) || !line_frame(line, &ir->code[latch]))
            return end;
        end = at;
    }
    return latch;
}

static void add_loop_gap(Outline *outline, const Line *line, ChangePlace placement, Insertion where,
                         uint32_t top)
{
    FOR_EACH (gap, outline->gaps)
        if (gap->line == line && gap->placement == placement) {
            arrput(gap->applications, ((Application){.where = where}));
            return;
        }
    Gap gap = {line, placement, .applications = NULL};
    arrput(gap.applications, ((Application){.where = where}));
    add_gap(outline, gap, top);
}

static void add_loop_gaps(Outline *outline)
{
    const Ir *ir = outline->ir;
    uint32_t count = (uint32_t)arrlen(ir->code), *latches = NEW_ARRAY(uint32_t, count);
    for (uint32_t at = 0; at < count; at++)
        if (goes_back(ir, at))
            latches[ir->code[at].target] = at;
    for (uint32_t top = 0; top < count; top++) {
        uint32_t latch = latches[top];
        Line *line = latch ? line_of_loop(outline, top, latch) : NULL;
        if (!line)
            continue;
        line->steers_loop |= line->leaves_loop;
        add_loop_gap(outline, line, PLACED_LOOP_END,
                     (Insertion){end_of_body(ir, line, top, latch), .entry = FROM_ANYWHERE}, top);
        add_loop_gap(outline, line, PLACED_BEFORE_LOOP, (Insertion){top, FROM_OUTSIDE, top, latch},
                     top);
        if (latch + 1 < count)
            add_loop_gap(outline, line, PLACED_AFTER_LOOP,
                         (Insertion){latch + 1, FROM_INSIDE, top, latch}, top);
    }
    free(latches);
}

// --- The outline

static int compare_gaps(const void *first, const void *second)
{
    const Gap *a = first, *b = second;
    return (int)(a->guards - b->guards)
               ?: (int)(a->loops - b->loops)
                      ?: (int)(a->line->depth - b->line->depth)
                             ?: (int)a->placement - (int)b->placement ?: (int)(a->line - b->line);
}

Outline outline_of(const Ir *ir)
{
    Outline outline = {ir, find_lines(ir), NULL};
    add_loop_gaps(&outline);
    FOR_EACH (line, outline.lines)
        if (!line->steers_loop)
            add_statement_gaps(&outline, line);
    if (outline.gaps)
        qsort(outline.gaps, arrlenu(outline.gaps), sizeof(Gap), compare_gaps);
    return outline;
}

void outline_free(Outline *outline)
{
    FOR_EACH (line, outline->lines)
        arrfree(line->copies);
    FOR_EACH (gap, outline->gaps)
        arrfree(gap->applications);
    arrfree(outline->lines);
    arrfree(outline->gaps);
}
