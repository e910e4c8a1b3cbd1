// Takes the frames that have become registers out of a thread's stack. The stack of a template
// library's -G build may shrink from hundreds of kilobytes to a few.
#include "cpu/lower/code.h"
#include "cpu/memory/local.h"

// Every address in a frame, and the operation that opens it, derives from its name.
static const LocalFrame *frame_named_by(const Decoder *decoder, Slot slot)
{
    Word name = 0;
    return decoder_is_constant(decoder, slot, &name) ? local_frame_near(decoder->kernel, name)
                                                     : NULL;
}

// For each word, and one past the last, how many before it are in use. To free().
static uint32_t *find_places(const Decoder *decoder)
{
    uint32_t *places = NEW_ARRAY(uint32_t, decoder->stack_words + 1);
    bool *is_named = NEW_ARRAY(bool, arrlen(decoder->kernel->frames));
    FOR_EACH (op, decoder->code.ops)
        for (int i = 0; i < op->inputs + op->outputs; i++) {
            Slot slot = i < op->inputs ? op->in[i] : op->out[i - op->inputs];
            if (slot_tag(slot) == TAG_STACK)
                places[slot_index(slot) + 1] = 1;
            const LocalFrame *frame = frame_named_by(decoder, slot);
            if (!frame || is_named[frame - decoder->kernel->frames])
                continue;
            is_named[frame - decoder->kernel->frames] = true;
            for (uint32_t word = 0; word < local_frame_words(frame); word++)
                places[frame->first_word + word + 1] = 1;
        }
    free(is_named);
    for (uint32_t word = 0; word < decoder->stack_words; word++)
        places[word + 1] += places[word];
    return places;
}

void shrink_stack(Decoder *decoder)
{
    uint32_t *places = find_places(decoder);
    FOR_EACH (frame, decoder->kernel->frames)
        frame->first_word = places[frame->first_word];
    FOR_EACH (op, decoder->code.ops)
        for (int i = 0; i < op->inputs + op->outputs; i++) {
            Slot *slot = i < op->inputs ? &op->in[i] : &op->out[i - op->inputs];
            if (slot_tag(*slot) == TAG_STACK)
                *slot = slot_new(TAG_STACK, places[slot_index(*slot)]);
        }
    decoder->stack_words = places[decoder->stack_words];
    free(places);
}
