// Each image votes for the newest target that it can be checked for. Of the models with a vote, the
// choice is the oldest of those that have code in the most images. So a library that is built for
// every GPU, and linked into the program, follows the program's own code.
#include "runtime/model_choice.h"

#include "finding/channel.h"
#include "ptx/image.h"

#include <pthread.h>

typedef struct {
    uint32_t images; // that have code for the model
    bool has_vote;
} Support;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Support support[DEVICE_MODEL_COUNT];
static uint32_t newest_machine_code; // of images with no PTX beside it, where PTX may lie inside
static const DeviceModel *_Atomic settled;

static const DeviceModel *model_at_least(uint32_t capability)
{
    return device_model_for((Target){.number = MAX(capability, DEFAULT_CAPABILITY)});
}

// Machine code runs only within its major version.
static bool runs_on(const ImageCode *code, uint32_t capability)
{
    return target_runs_on(code->target, capability) &&
           (code->is_ptx || code->target.number / 10 == capability / 10);
}

// Code for these targets is likely to use tcgen05, which cannot be checked.
static uint32_t preference(Target target)
{
    bool has_tensor_memory = *target.suffix && target.number >= 100 && target.number < 120;
    return has_tensor_memory ? 1 : target.number;
}

static void vote(const ImageCode *codes)
{
    Target wanted = {0};
    FOR_EACH (code, codes)
        if (code->is_ptx && device_model_for(code->target) &&
            preference(code->target) > preference(wanted))
            wanted = code->target;
    if (wanted.number)
        support[model_at_least(device_model_for(wanted)->target) - device_models].has_vote = true;
    else
        FOR_EACH (code, codes)
            if (device_model_for(code->target))
                newest_machine_code = MAX(newest_machine_code, code->target.number);
}

void model_consider(const void *image, size_t size)
{
    if (settled)
        return;
    ImageCode *codes = image_list_code(image, size);
    pthread_mutex_lock(&lock);
    vote(codes);
    for (size_t i = 0; i < DEVICE_MODEL_COUNT; i++) {
        bool has_code = false;
        FOR_EACH (code, codes)
            has_code |= runs_on(code, device_models[i].target);
        support[i].images += has_code;
    }
    pthread_mutex_unlock(&lock);
    arrfree(codes);
}

const DeviceModel *model_chosen(void)
{
    const DeviceModel *model = atomic_load(&settled);
    if (model)
        return model;
    channel_connect(); // a stand-in for the driver is asked about its device before there is a run
    Target asked = channel_folder() ? channel_tally()->settings.arch : (Target){0};
    if (asked.number) {
        atomic_store(&settled, device_model_for(asked));
        return atomic_load(&settled);
    }

    pthread_mutex_lock(&lock);
    const Support *best = NULL;
    for (const Support *each = support; each < support + DEVICE_MODEL_COUNT; each++)
        if (each->has_vote && (!best || each->images > best->images))
            best = each;
    model = best ? &device_models[best - support] : model_at_least(newest_machine_code);
    pthread_mutex_unlock(&lock);
    return model;
}

const DeviceModel *model_settled(void)
{
    atomic_store(&settled, model_chosen());
    return atomic_load(&settled);
}
