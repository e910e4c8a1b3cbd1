// The streams' clocks, and the implicit order between the legacy stream and blocking ones.
#include "runtime/streams/stream.h"

#include "finding/channel.h"
#include "runtime/call.h"

#include <inttypes.h>

static Stream **streams; // by slot
static StreamClock host_clock;

static Stream *vacant_stream(const uint64_t *past)
{
    FOR_EACH (each, streams) {
        Stream *old = *each;
        Moment end = {old->slot, stream_clock_time(old->clock, old->slot)};
        if (old->destroyed && !old->first &&
            (stream_clock_covers(host_clock, end) ||
             (old->kind == STREAM_BRANCH && stream_clock_covers(past, end))))
            return old;
    }
    Stream *fresh = NEW(Stream);
    fresh->slot = arrlenu(streams);
    arrput(streams, fresh);
    return fresh;
}

static Stream *create_after(const uint64_t *past, StreamKind kind, int priority)
{
    static uint64_t created, threads;
    Stream *stream = vacant_stream(past);
    FOR_EACH (time, stream->clock) // a reused slot's time continues from the host's clock
        *time = 0;
    *stream = (Stream){kind,
                       0,
                       stream->slot,
                       priority,
                       stream->clock,
                       .time_seen = true,
                       .predecessor = stream->predecessor,
                       .device = device_current()};
    stream_clock_join(&stream->clock, past);
    if (kind != STREAM_LEGACY && kind != STREAM_BRANCH)
        stream->number = kind == STREAM_PER_THREAD ? ++threads : ++created;
    return stream;
}

Stream *stream_create(StreamKind kind, int priority)
{
    return create_after(NULL, kind, priority);
}

// A branch may reuse the slot of an earlier branch, so that clocks stay short however often a graph
// is launched without synchronizing.
Stream *stream_fork(Stream *trunk)
{
    StreamClock past = NULL;
    ON_DEVICE(trunk->device);
    stream_advance(trunk);
    stream_observe(trunk, &past);
    Stream *branch = create_after(past, STREAM_BRANCH, 0);
    arrfree(past);
    return branch;
}

void stream_destroy(Stream *stream)
{
    stream->destroyed = true;
}

Stream *stream_legacy(void)
{
    Device *device = device_current();
    if (!device->legacy_stream)
        device->legacy_stream = stream_create(STREAM_LEGACY, 0);
    return device->legacy_stream;
}

static void end_of_thread(void *stream)
{
    call_lock();
    stream_destroy(stream);
    call_unlock();
}

Stream *stream_per_thread(void)
{
    static pthread_key_t keys[MOST_DEVICES];
    static bool has_key[MOST_DEVICES];
    int device = device_current()->ordinal;
    if (!has_key[device])
        has_key[device] = pthread_key_create(&keys[device], end_of_thread) == 0;
    pthread_key_t key = keys[device];
    if (!pthread_getspecific(key))
        pthread_setspecific(key, stream_create(STREAM_PER_THREAD, 0));
    return pthread_getspecific(key);
}

Stream **stream_list(void)
{
    return streams;
}

bool stream_are_several(void)
{
    return arrlen(streams) > 1 || device_count() > 1 ||
           (streams && streams[0]->kind != STREAM_LEGACY);
}

static void note(Stream *stream, StreamClock *clock)
{
    stream->time_seen = true;
    stream_clock_join(clock, stream->clock);
}

static bool is_blocking(const Stream *stream)
{
    return stream->kind == STREAM_BLOCKING || stream->kind == STREAM_PER_THREAD;
}

// Joining every stream's clock at each call would take time with the square of their number.
static void gather(Device *device, bool only_blocking)
{
    FOR_EACH (each, streams) {
        Stream *stream = *each;
        if (stream->is_gathered || stream->device != device ||
            (only_blocking && !is_blocking(stream)))
            continue;
        note(stream, &device->issued);
        if (is_blocking(stream))
            note(stream, &device->issued_to_blocking);
        stream->is_gathered = true;
    }
}

static void note_blocking_streams(Device *device, StreamClock *clock)
{
    gather(device, true);
    stream_clock_join(clock, device->issued_to_blocking);
}

void stream_order_after(Stream *stream, const uint64_t *clock)
{
    stream->is_gathered = false;
    stream_clock_join(&stream->clock, clock);
}

Moment stream_advance(Stream *stream)
{
    ON_DEVICE(stream->device);
    stream_order_after(stream, host_clock);
    stream_clock_join(&stream->clock, stream->device->peer_copies);
    if (stream->kind == STREAM_LEGACY)
        note_blocking_streams(stream->device, &stream->clock);
    else if (is_blocking(stream))
        note(stream_legacy(), &stream->clock);

    uint64_t before = ROUND_UP(stream_clock_time(stream->clock, stream->slot), TIME_STEP);
    Moment now = {stream->slot, before + (stream->time_seen ? TIME_STEP : 0)};
    stream->time_seen = false;
    stream_clock_raise(&stream->clock, now);
    return now;
}

void stream_observe(Stream *stream, StreamClock *clock)
{
    note(stream, clock);
    stream_clock_join(clock, stream->device->peer_copies);
    if (stream->kind == STREAM_LEGACY)
        note_blocking_streams(stream->device, clock);
}

void stream_observe_devices(DeviceSet devices, StreamClock *clock)
{
    for (int ordinal = 0; ordinal < device_count(); ordinal++) {
        if (!(devices >> ordinal & 1))
            continue;
        Device *device = device_at(ordinal);
        gather(device, false);
        stream_clock_join(clock, device->issued);
        stream_clock_join(clock, device->peer_copies);
    }
}

void stream_serialize(Stream *stream, DeviceSet devices)
{
    if (!devices)
        return;
    StreamClock all = NULL;
    stream_observe_devices(devices | device_bit(stream->device), &all);
    stream_order_after(stream, all);
    for (int device = 0; device < device_count(); device++)
        if (devices >> device & 1)
            stream_clock_join(&device_at(device)->peer_copies, all);
    arrfree(all);
}

const uint64_t *stream_host_clock(void)
{
    return host_clock;
}

void stream_host_learn(const uint64_t *clock)
{
    stream_clock_join(&host_clock, clock);
}

void stream_describe(const Stream *stream, Place *place)
{
    place->stream_kind = stream->kind;
    place->stream_number = stream->number;
    place->has_stream = true;
    place->has_device = device_count() > 1;
    place->device = (uint8_t)stream->device->ordinal;
}
