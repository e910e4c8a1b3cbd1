// A system call fails on a protected page, where an instruction would fault. So these stand in for
// the C library's calls that read into or write from the program's buffers. Each checks the buffer
// as an access by host code, and opens its pages, before the call does its work.
#undef _FORTIFY_SOURCE // which defines these functions inline

#include "runtime/host/io.h"

#include "finding/channel.h"
#include "runtime/call.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/watchpoint.h"
#include "runtime/memory.h"
#include "runtime/process/stand_in.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#undef fread_unlocked
#undef fwrite_unlocked

// All host-visible memory lies between these. Other buffers take no lock, as a signal handler
// needs.
static _Atomic uint64_t lowest = UINT64_MAX, highest;

void io_expect(const Allocation *allocation)
{
    uint64_t start = state_host_address(allocation);
    lowest = MIN(lowest, start);
    highest = MAX(highest, start + allocation->size);
}

bool io_may_be_guarded(uint64_t address)
{
    return address >= lowest && address < highest;
}

static void report_overrun(Allocation *allocation, ByteRange range, HostCall call)
{
    uint64_t key = call_key(CAUSE_COPY_OUTSIDE, call);
    allocation->host->redzone = 0;
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_COPY_OUTSIDE);
    finding_add_host(finding, ROLE_CALL, call.stack, call.name);
    finding->facts.range.bytes = range.end - range.start;
    allocation_describe(allocation, (int64_t)range.start, finding);
    channel_send(key, finding);
}

static void check_range(Allocation *allocation, ByteRange range, TouchKind kind, HostCall call)
{
    if (range.end > allocation->size && allocation->kind != MEMORY_REGISTERED)
        report_overrun(allocation, range, call);
    range.end = MIN(range.end, allocation->size);
    if (footprint_check_host_range(allocation, range, kind, call.stack)) {
        guard_lift(allocation);
        return;
    }
    if (kind == TOUCH_READ)
        watchpoint_check_read(allocation, range, call.stack);
    watchpoint_clear(allocation);
    guard_open_for_call(allocation, range);
}

// Capturing the stack would slow a loop that saves one element at a time.
static bool is_at_rest(const Allocation *allocation, ByteRange range)
{
    const HostState *state = allocation->host;
    return !state || (range.end <= allocation->size && !state->layers && !state->guarded_pages &&
                      !watchpoint_may_find_gap(allocation, range));
}

void io_check(const char *name, uint64_t start, size_t size, TouchKind kind)
{
    uint64_t end = start + MIN(size, UINT64_MAX - start);
    if (LIKELY(end <= lowest || start >= highest) || !size || call_current.name)
        return;
    // Registered memory may begin within the buffer.
    Allocation *allocation = memory_at(start) ?: memory_at(end - 1);
    if (!allocation || !allocation->host_visible)
        return;
    uint64_t base = state_host_address(allocation);
    ByteRange range = {MAX(start, base) - base, MAX(end, base) - base};
    call_lock();
    bool is_quiet = is_at_rest(allocation, range);
    call_unlock();
    if (is_quiet)
        return;
    int saved_errno = errno;
    HostCall call = {host_stack_capture(), name}; // a script's stack is not taken under the lock
    call_lock();
    if (!allocation->freed)
        check_range(allocation, range, kind, call);
    call_unlock();
    errno = saved_errno;
}

static void check_all(const char *name, const struct iovec *buffers, size_t count, TouchKind kind)
{
    for (size_t i = 0; highest && buffers && count <= IOV_MAX && i < count; i++)
        io_check(name, (uintptr_t)buffers[i].iov_base, buffers[i].iov_len, kind);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*)

#define CALL(Result, name, parameters, arguments, checks) \
    Result name parameters;                               \
    STAND_IN Result name parameters                       \
    {                                                     \
        checks;                                           \
        return NEXT(name) arguments;                      \
    }

#define READS(name, size) io_check(name, (uintptr_t)data, size, TOUCH_READ)
#define FILLS(name, size) io_check(name, (uintptr_t)data, size, TOUCH_WRITE)
#define READS_ALL(name, all, count) check_all(name, all, count, TOUCH_READ)
#define FILLS_ALL(name, all, count) check_all(name, all, count, TOUCH_WRITE)

typedef const struct iovec *Buffers;

// NOLINTBEGIN(readability-redundant-declaration): the headers lack the fortified forms
// clang-format off
CALL(size_t, fwrite, (const void *data, size_t each, size_t count, FILE *file),
     (data, each, count, file), READS("fwrite", each * count))
CALL(size_t, fwrite_unlocked, (const void *data, size_t each, size_t count, FILE *file),
     (data, each, count, file), READS("fwrite_unlocked", each * count))
CALL(size_t, fread, (void *data, size_t each, size_t count, FILE *file),
     (data, each, count, file), FILLS("fread", each * count))
CALL(size_t, fread_unlocked, (void *data, size_t each, size_t count, FILE *file),
     (data, each, count, file), FILLS("fread_unlocked", each * count))
CALL(size_t, __fread_chk, (void *data, size_t limit, size_t each, size_t count, FILE *file),
     (data, limit, each, count, file), FILLS("fread", each * count))

CALL(ssize_t, write, (int file, const void *data, size_t size),
     (file, data, size), READS("write", size))
CALL(ssize_t, pwrite, (int file, const void *data, size_t size, off_t at),
     (file, data, size, at), READS("pwrite", size))
CALL(ssize_t, pwrite64, (int file, const void *data, size_t size, off64_t at),
     (file, data, size, at), READS("pwrite", size))
CALL(ssize_t, read, (int file, void *data, size_t size),
     (file, data, size), FILLS("read", size))
CALL(ssize_t, __read_chk, (int file, void *data, size_t size, size_t limit),
     (file, data, size, limit), FILLS("read", size))
CALL(ssize_t, pread, (int file, void *data, size_t size, off_t at),
     (file, data, size, at), FILLS("pread", size))
CALL(ssize_t, pread64, (int file, void *data, size_t size, off64_t at),
     (file, data, size, at), FILLS("pread", size))
CALL(ssize_t, __pread_chk, (int file, void *data, size_t size, off_t at, size_t limit),
     (file, data, size, at, limit), FILLS("pread", size))
CALL(ssize_t, getrandom, (void *data, size_t size, unsigned flags),
     (data, size, flags), FILLS("getrandom", size))
CALL(int, getentropy, (void *data, size_t size), (data, size), FILLS("getentropy", size))

CALL(ssize_t, writev, (int file, Buffers all, int count),
     (file, all, count), READS_ALL("writev", all, count))
CALL(ssize_t, pwritev, (int file, Buffers all, int count, off_t at),
     (file, all, count, at), READS_ALL("pwritev", all, count))
CALL(ssize_t, pwritev64, (int file, Buffers all, int count, off64_t at),
     (file, all, count, at), READS_ALL("pwritev", all, count))
CALL(ssize_t, readv, (int file, Buffers all, int count),
     (file, all, count), FILLS_ALL("readv", all, count))
CALL(ssize_t, preadv, (int file, Buffers all, int count, off_t at),
     (file, all, count, at), FILLS_ALL("preadv", all, count))
CALL(ssize_t, preadv64, (int file, Buffers all, int count, off64_t at),
     (file, all, count, at), FILLS_ALL("preadv", all, count))
CALL(ssize_t, pwritev2, (int file, Buffers all, int count, off_t at, int flags),
     (file, all, count, at, flags), READS_ALL("pwritev2", all, count))
CALL(ssize_t, pwritev64v2, (int file, Buffers all, int count, off64_t at, int flags),
     (file, all, count, at, flags), READS_ALL("pwritev2", all, count))
CALL(ssize_t, preadv2, (int file, Buffers all, int count, off_t at, int flags),
     (file, all, count, at, flags), FILLS_ALL("preadv2", all, count))
CALL(ssize_t, preadv64v2, (int file, Buffers all, int count, off64_t at, int flags),
     (file, all, count, at, flags), FILLS_ALL("preadv2", all, count))

CALL(ssize_t, send, (int file, const void *data, size_t size, int flags),
     (file, data, size, flags), READS("send", size))
CALL(ssize_t, sendto, (int file, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
     (file, data, size, flags, to, length), READS("sendto", size))
CALL(ssize_t, sendmsg, (int file, const struct msghdr *message, int flags),
     (file, message, flags), if (message) READS_ALL("sendmsg", message->msg_iov, message->msg_iovlen))
CALL(ssize_t, recv, (int file, void *data, size_t size, int flags),
     (file, data, size, flags), FILLS("recv", size))
CALL(ssize_t, recvfrom, (int file, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
     (file, data, size, flags, from, length), FILLS("recvfrom", size))
CALL(ssize_t, recvmsg, (int file, struct msghdr *message, int flags),
     (file, message, flags), if (message) FILLS_ALL("recvmsg", message->msg_iov, message->msg_iovlen))
// clang-format on
// NOLINTEND(readability-redundant-declaration)

// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*)
