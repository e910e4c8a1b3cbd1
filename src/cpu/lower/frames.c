// What a word holds is known only along the way. Where paths join, what was stored since they
// parted is forgotten. At the top of a loop, only what the loop is known to change is.
#include "cpu/lower/frames.h"

enum { MOST_PASSES = 24 }; // after these, it assumes the worst

// What has been learned about an operation that opens a frame, or that stores to one.
enum { IS_INDEXED = 1, IS_EXPOSED = 2, IS_READ = 4, IS_CHANGED_BY_LOOP = 8 };

typedef struct {
    Slot value; // or 0
    uint32_t stored_at;
    FrameNumber points_to; // any value that it has had since it was opened
    FrameNumber owner;
} StackWord;

// The latest opening of a frame.
typedef struct {
    uint32_t position;
    uint32_t first_register;
    bool is_in_registers;
} Opening;

typedef struct {
    uint32_t position, word;
} Change;

typedef struct {
    uint32_t top, end;
} Loop;

// A load whose value is not followed. It matters only if that value is used.
typedef struct {
    Slot result;
    uint32_t opened, target_opened; // its frame, and any that the value points to
} Load;

struct Frames {
    Decoder *decoder;
    uint32_t *first_jumps, *loop_ends; // by label: the first branch there, and the last one back
    uint8_t *lessons;                  // by position
    uint32_t passes;
    bool has_learned;

    uint32_t position;
    StackWord *words;
    Opening *openings; // by FrameNumber
    Change *changes;   // stb_ds array, in order
    Load *loads;       // stb_ds array
    Loop *loops;       // stb_ds array of those around the position, outermost first
};

Frames *frames_new(Decoder *decoder)
{
    const Code *code = &decoder->code;
    Frames *frames = NEW_WITH(Frames, decoder, NEW_ARRAY(uint32_t, code->labels),
                              NEW_ARRAY(uint32_t, code->labels),
                              .lessons = NEW_ARRAY(uint8_t, arrlen(code->ops)),
                              .words = NEW_ARRAY(StackWord, decoder->stack_words + 1),
                              .openings = NEW_ARRAY(Opening, arrlen(decoder->kernel->frames) + 1));
    memset(frames->first_jumps, 0xff, code->labels * sizeof(uint32_t));
    bool *is_passed = NEW_ARRAY(bool, code->labels);
    for (uint32_t i = 0; i < arrlen(code->ops); i++) {
        const Op *op = &code->ops[i];
        if (op->kind == OP_LABEL)
            is_passed[op->label] = true;
        else if (op->kind == OP_BRANCH && is_passed[op->label])
            frames->loop_ends[op->label] = i;
        else if (op->kind == OP_BRANCH)
            frames->first_jumps[op->label] = MIN(frames->first_jumps[op->label], i);
    }
    free(is_passed);
    return frames;
}

void frames_free(Frames *frames)
{
    free(frames->first_jumps);
    free(frames->loop_ends);
    free(frames->lessons);
    free(frames->words);
    free(frames->openings);
    arrfree(frames->changes);
    arrfree(frames->loops);
    arrfree(frames->loads);
    free(frames);
}

void frames_begin_pass(Frames *frames)
{
    const Decoder *decoder = frames->decoder;
    if (++frames->passes == MOST_PASSES)
        memset(frames->lessons, 0xff, arrlenu(decoder->code.ops));
    frames->has_learned = false;
    memset(frames->words, 0, decoder->stack_words * sizeof(StackWord));
    memset(frames->openings, 0, (arrlenu(decoder->kernel->frames) + 1) * sizeof(Opening));
    arrfree(frames->changes);
    arrfree(frames->loops);
    arrfree(frames->loads);
}

static void learn(Frames *frames, uint32_t position, uint8_t lesson)
{
    frames->has_learned |= (lesson & ~frames->lessons[position]) != 0;
    frames->lessons[position] |= lesson;
}

bool frames_end_pass(Frames *frames, const bool *is_used)
{
    FOR_EACH (load, frames->loads) {
        if (is_register(load->result) && !is_used[slot_index(load->result)])
            continue;
        learn(frames, load->opened, IS_READ);
        if (load->target_opened != NO_POSITION)
            learn(frames, load->target_opened, IS_EXPOSED);
    }
    return !frames->has_learned;
}

// --- Paths

static bool is_before_loop(const Frames *frames, uint32_t position)
{
    return arrlen(frames->loops) && position < arrlast(frames->loops).top;
}

static void forget(Frames *frames, StackWord *word)
{
    if (word->value && is_before_loop(frames, word->stored_at))
        learn(frames, word->stored_at, IS_CHANGED_BY_LOOP);
    word->value = 0;
}

// Loops that overlap without nesting end together.
static void enter_loop(Frames *frames, uint32_t end)
{
    FOR_EACH (outer, frames->loops)
        outer->end = MAX(outer->end, end);
    arrput(frames->loops, ((Loop){frames->position, end}));
    for (StackWord *word = frames->words; word < frames->words + frames->decoder->stack_words;
         word++)
        if (frames->lessons[word->stored_at] & IS_CHANGED_BY_LOOP)
            word->value = 0;
}

void frames_reach(Frames *frames, const Op *op)
{
    frames->position = (uint32_t)(op - frames->decoder->code.ops);
    while (arrlen(frames->loops) && arrlast(frames->loops).end < frames->position)
        (void)arrpop(frames->loops);
    if (op->kind != OP_LABEL)
        return;
    while (arrlen(frames->changes) &&
           arrlast(frames->changes).position > frames->first_jumps[op->label])
        forget(frames, &frames->words[arrpop(frames->changes).word]);
    if (frames->loop_ends[op->label])
        enter_loop(frames, frames->loop_ends[op->label]);
}

// --- Frames

static const LocalFrame *frame_at(const Frames *frames, FrameNumber number)
{
    return &frames->decoder->kernel->frames[number - 1];
}

// Whether its place on the stack is still its own. A frame of a call that is not inlined never is.
static bool is_open(const Frames *frames, FrameNumber number)
{
    uint32_t first = number ? frame_at(frames, number)->first_word : UINT32_MAX;
    return first < frames->decoder->stack_words && frames->words[first].owner == number;
}

static bool is_followed(const Frames *frames, FrameNumber number)
{
    return is_open(frames, number) &&
           !(frames->lessons[frames->openings[number].position] & IS_EXPOSED);
}

static StackWord *words_of_frame(const Frames *frames, FrameNumber number)
{
    return frames->words + frame_at(frames, number)->first_word;
}

void frames_expose(Frames *frames, FrameNumber number)
{
    if (!is_followed(frames, number))
        return;
    learn(frames, frames->openings[number].position, IS_EXPOSED);
    for (uint32_t i = 0; i < local_frame_words(frame_at(frames, number)); i++)
        frames_expose(frames, words_of_frame(frames, number)[i].points_to);
}

bool frames_open(Frames *frames, FrameNumber number)
{
    uint32_t count = local_frame_words(frame_at(frames, number));
    StackWord *words = words_of_frame(frames, number);
    for (uint32_t i = 0; i < count; i++) {
        words[i] = (StackWord){.owner = number};
    }
    Code *code = &frames->decoder->code;
    bool is_in_registers = !(frames->lessons[frames->position] & (IS_INDEXED | IS_EXPOSED));
    frames->openings[number] = (Opening){frames->position, code->registers, is_in_registers};
    code->registers += is_in_registers ? count : 0;
    return is_in_registers;
}

Slot frames_slot(const Frames *frames, FrameNumber number, uint32_t word)
{
    const Opening *opening = &frames->openings[number];
    return is_open(frames, number) && opening->is_in_registers
               ? slot_new(TAG_REGISTER, opening->first_register + word)
               : slot_new(TAG_STACK, frame_at(frames, number)->first_word + word);
}

Slot frames_load(Frames *frames, FrameNumber number, uint32_t word, Slot result)
{
    if (!is_followed(frames, number))
        return 0;
    const StackWord *own = &words_of_frame(frames, number)[word];
    if (!own->value)
        arrput(frames->loads,
               ((Load){result, frames->openings[number].position,
                       is_open(frames, own->points_to) ? frames->openings[own->points_to].position
                                                       : NO_POSITION}));
    return own->value;
}

void frames_store(Frames *frames, FrameNumber number, uint32_t word, Stored value)
{
    if (!is_followed(frames, number)) {
        frames_expose(frames, value.points_to);
        return;
    }
    StackWord *own = &words_of_frame(frames, number)[word];
    // A read further up in the loop may get this address, and a word is noted for only one.
    uint32_t opened = frames->openings[number].position;
    if (frames->lessons[opened] & IS_READ &&
        (is_before_loop(frames, opened) || (own->points_to && own->points_to != value.points_to)))
        frames_expose(frames, value.points_to);
    forget(frames, own);
    *own = (StackWord){value.slot, frames->position, own->points_to ?: value.points_to, number};
    arrput(frames->changes, ((Change){frames->position, (uint32_t)(own - frames->words)}));
}

void frames_access_anywhere(Frames *frames, FrameNumber number, bool writes)
{
    if (!is_followed(frames, number))
        return;
    learn(frames, frames->openings[number].position, IS_INDEXED | (writes ? 0 : IS_READ));
    StackWord *words = words_of_frame(frames, number);
    for (uint32_t i = 0; i < local_frame_words(frame_at(frames, number)); i++)
        if (writes)
            forget(frames, &words[i]);
        else
            frames_expose(frames, words[i].points_to);
}
