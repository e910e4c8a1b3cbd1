// With threads or on a GPU, system calls cannot be trapped, and would fail on a page that is only
// watched for a read. So these stand in for the C library's ways to make one, and open such pages.
#include "runtime/host/system_calls.h"

#include "runtime/call.h"
#include "runtime/host/io.h"
#include "runtime/host/signals.h"
#include "runtime/process/stand_in.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LAST_ERROR = 4095 };

bool system_call_is_simple(long number)
{
    static const int calls[] = {
        SYS_write,   SYS_fstat,         SYS_newfstatat,      SYS_lseek,       SYS_brk,   SYS_mmap,
        SYS_munmap,  SYS_getrandom,     SYS_clock_nanosleep, SYS_sched_yield, SYS_read,  SYS_openat,
        SYS_close,   SYS_clock_gettime, SYS_getrusage,       SYS_getpid,      SYS_futex, SYS_mremap,
        SYS_madvise, SYS_gettid,        SYS_pread64,         SYS_pwrite64,
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (number == calls[i])
            return true;
    return false;
}

// Another allocator may need this before the C library's own can be looked up.
long system_call_make(long number, const long arguments[SYSCALL_ARGUMENTS])
{
    register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4],
                         sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static void open_watched_pages(void)
{
    if (!call_current.name && !call_is_locked())
        signals_open_pages();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

STAND_IN long syscall(long number, ...)
{
    long a[SYSCALL_ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = va_arg(list, long);
    va_end(list);

    if (number == SYS_read || number == SYS_pread64)
        io_check("syscall", a[1], a[2], TOUCH_WRITE);
    else if (number == SYS_write || number == SYS_pwrite64)
        io_check("syscall", a[1], a[2], TOUCH_READ);
    else if (!system_call_is_simple(number) || io_may_be_guarded(a[0]) || io_may_be_guarded(a[1]) ||
             io_may_be_guarded(a[2]))
        open_watched_pages();
    long result = system_call_make(number, a);
    if (result >= 0 || result < -LAST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

#define CALL(Result, name, parameters, arguments) \
    STAND_IN Result name parameters               \
    {                                             \
        open_watched_pages();                     \
        return NEXT(name) arguments;              \
    }

typedef const struct iovec *Buffers;
typedef unsigned long Count;

// clang-format off
CALL(int, aio_read, (struct aiocb *request), (request))
CALL(int, aio_read64, (struct aiocb64 *request), (request))
CALL(int, aio_write, (struct aiocb *request), (request))
CALL(int, aio_write64, (struct aiocb64 *request), (request))
CALL(int, lio_listio, (int mode, struct aiocb *const all[], int count, struct sigevent *event),
     (mode, all, count, event))
CALL(ssize_t, vmsplice, (int file, Buffers all, size_t count, unsigned flags), (file, all, count, flags))
CALL(int, sendmmsg, (int file, struct mmsghdr *all, unsigned count, int flags), (file, all, count, flags))
CALL(int, recvmmsg, (int file, struct mmsghdr *all, unsigned count, int flags, struct timespec *limit),
     (file, all, count, flags, limit))
CALL(int, mq_send, (mqd_t queue, const char *data, size_t size, unsigned rank), (queue, data, size, rank))
CALL(ssize_t, mq_receive, (mqd_t queue, char *data, size_t size, unsigned *rank), (queue, data, size, rank))
CALL(ssize_t, process_vm_readv, (pid_t process, Buffers own, Count count, Buffers other, Count others, Count flags),
     (process, own, count, other, others, flags))
CALL(ssize_t, process_vm_writev, (pid_t process, Buffers own, Count count, Buffers other, Count others, Count flags),
     (process, own, count, other, others, flags))
// clang-format on

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
