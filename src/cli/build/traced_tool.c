// ptrace, with a seccomp filter, so that the tool stops only at the calls that name a path.
#include "cli/build/traced_tool.h"

#include "report/phrase.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif

enum { NONE = -1 };

// Which of each call's arguments are the folder's descriptor, the path and open()'s flags.
static const struct {
    int number, folder, path, flags;
} calls[] = {
    {SYS_open, NONE, 0, 1},      {SYS_openat, 0, 1, 2},        {SYS_execve, NONE, 0, NONE},
    {SYS_stat, NONE, 0, NONE},   {SYS_newfstatat, 0, 1, NONE}, {SYS_statx, 0, 1, NONE},
    {SYS_access, NONE, 0, NONE}, {SYS_faccessat, 0, 1, NONE},  {SYS_faccessat2, 0, 1, NONE},
    {SYS_lstat, NONE, 0, NONE},  {SYS_connect, NONE, 1, NONE},
};

typedef struct {
    Digest first_seen;
    bool is_written, is_log;
} Visit;

typedef struct {
    const char *own_folder;
    bool is_traced, asks_a_server, needs_privileges;
    HASH_MAP(char *, Visit) visits;
} Trace;

// --- In the tool's process

void tool_run(char **words)
{
    execvp(words[0], words);
    fprintf(stderr, "warpcheck: %s\n",
            phrase_printable(phrase("cannot run %s: %m. Put a working %s first in PATH.", words[0],
                                    basename(words[0]))));
    _exit(STATUS_NOT_CHECKED);
}

static void stop_at_calls(void)
{
    struct sock_filter code[COUNT_OF(calls) + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [COUNT_OF(calls) + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number,
                                                   COUNT_OF(calls) - i, 0);
    struct sock_fprog filter = {COUNT_OF(code), code};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter))
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

// The tracer says through `gate` whether it has attached. Without one, a filtered call would fail.
static _Noreturn void become_tool(char **words, int gate, int messages)
{
    bool is_attached = false;
    if (read(gate, &is_attached, 1) == 1 && is_attached)
        stop_at_calls();
    dup2(messages, STDOUT_FILENO);
    dup2(messages, STDERR_FILENO);
    tool_run(words);
}

// --- Paths

static void read_text(pid_t thread, uint64_t address, char text[PATH_MAX])
{
    for (size_t at = 0; at < PATH_MAX - sizeof(long); at += sizeof(long)) {
        // A whole word may reach past the end of a mapping, so it is read from an aligned address.
        uint64_t skipped = (address + at) % sizeof(long);
        long word = ptrace(PTRACE_PEEKDATA, thread, address + at - skipped, NULL);
        memcpy(text + at, (char *)&word + skipped, sizeof word - skipped);
        if (memchr(text + at, '\0', sizeof word - skipped))
            return;
        at -= skipped;
    }
}

static char *absolute(pid_t thread, int folder, const char *path)
{
    if (*path == '/')
        return phrase("%s", path);
    char base[PATH_MAX] = "";
    const char *link = folder == AT_FDCWD ? phrase("/proc/%d/cwd", thread)
                                          : phrase("/proc/%d/fd/%d", thread, folder);
    return readlink(link, base, sizeof base - 1) > 0 ? phrase("%s/%s", base, path) : NULL;
}

static bool is_within(const char *path, const char *folder)
{
    return starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

static void visit(Trace *trace, char *path, int flags)
{
    bool is_system = is_within(path, "/proc") || is_within(path, "/sys") ||
                     (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
    // The folders above the build's own are only passed through, and differ from run to run.
    if (is_system || is_within(path, trace->own_folder) || is_within(trace->own_folder, path))
        return;
    if (shgeti(trace->visits, path) < 0)
        shput(trace->visits, path, (Visit){.first_seen = digest_of_path(path)});
    Visit *known = &shgetp(trace->visits, path)->value;
    known->is_written |= flags & (O_TRUNC | O_CREAT);
    known->is_log |= flags & O_APPEND;
}

static void note_call(Trace *trace, pid_t thread)
{
    struct user_regs_struct state = {0};
    ptrace(PTRACE_GETREGS, thread, NULL, &state);
    uint64_t arguments[] = {state.rdi, state.rsi, state.rdx};
    size_t call = 0;
    while (call < COUNT_OF(calls) && calls[call].number != (int)state.orig_rax)
        call++;
    if (call == COUNT_OF(calls))
        return;
    trace->is_traced = true;

    char given[PATH_MAX] = "";
    bool connects = calls[call].number == SYS_connect;
    size_t offset = connects ? offsetof(struct sockaddr_un, sun_path) : 0;
    read_text(thread, arguments[calls[call].path] + offset, given);
    if (connects) { // as sccache and distcc do; but the C library asks nscd for users' names
        trace->asks_a_server |= !ends_with(given, "/nscd/socket");
        return;
    }
    int folder = calls[call].folder == NONE ? AT_FDCWD : (int)arguments[calls[call].folder];
    char *path = *given ? absolute(thread, folder, given) : NULL;
    struct stat status;
    if (path && calls[call].number == SYS_execve && stat(path, &status) == 0)
        trace->needs_privileges |= status.st_mode & (S_ISUID | S_ISGID);
    if (path)
        visit(trace, path, calls[call].flags == NONE ? 0 : (int)arguments[calls[call].flags]);
}

// False if a file was changed while the tool ran.
static bool list_inputs(const Trace *trace, CacheInput **inputs)
{
    for (ptrdiff_t i = 0; i < shlen(trace->visits); i++) {
        Visit seen = trace->visits[i].value;
        CacheInput input = {trace->visits[i].key, digest_of_path(trace->visits[i].key)};
        if (!seen.is_written && !digest_equals(input.digest, seen.first_seen))
            return false;
        if (!seen.is_log)
            arrput(*inputs, input);
    }
    return true;
}

// --- Messages

// Compilers use colour on a terminal, so the tool gets one if the user has one.
static bool open_messages(int ends[2])
{
    struct termios modes;
    ends[0] = isatty(STDERR_FILENO) ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[0] < 0 || unlockpt(ends[0]) != 0 ||
        (ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        return pipe2(ends, O_CLOEXEC) == 0;
    tcgetattr(ends[1], &modes);
    cfmakeraw(&modes);
    tcsetattr(ends[1], TCSANOW, &modes);
    return true;
}

typedef struct {
    int ends[2];
    char *text;
} Messages;

static void *pass_on(void *argument)
{
    Messages *messages = argument;
    char chunk[BUFSIZ];
    for (ssize_t size; (size = read(messages->ends[0], chunk, sizeof chunk)) > 0;) {
        memcpy(arraddnptr(messages->text, size), chunk, size);
        fwrite(chunk, 1, size, stderr);
    }
    return NULL;
}

// --- Tracing

// Until the tool has ended. What it leaves running cannot do without a tracer, and is ended too.
static int follow(Trace *trace, pid_t tool)
{
    int status = 0;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status) && thread == tool)
            break;
        int event = status >> 16;
        if (event == PTRACE_EVENT_SECCOMP)
            note_call(trace, thread);
        ptrace(PTRACE_CONT, thread, NULL, event ? 0L : (long)WSTOPSIG(status));
    }
    return status;
}

ToolRun tool_run_traced(char **words, const char *own_folder)
{
    static const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    static Messages messages;
    int gate[2];
    pthread_t reader;
    pid_t tool = pipe2(gate, O_CLOEXEC) == 0 && open_messages(messages.ends) &&
                         pthread_create(&reader, NULL, pass_on, &messages) == 0
                     ? fork()
                     : -1;
    if (tool < 0)
        tool_run(words);
    if (tool == 0)
        become_tool(words, gate[0], messages.ends[1]);
    close(messages.ends[1]);
    bool is_attached = ptrace(PTRACE_SEIZE, tool, NULL, options) == 0;
    if (write(gate[1], &is_attached, 1) != 1)
        kill(tool, SIGKILL);

    Trace trace = {.own_folder = own_folder};
    ToolRun run = {.status = follow(&trace, tool)};
    struct timespec deadline = {.tv_sec = time(NULL) + 2}; // for a leftover that holds the pipe
    bool has_messages = pthread_timedjoin_np(reader, NULL, &deadline) == 0;
    if (run.status && trace.needs_privileges) // which a traced program is not given
        tool_run(words);
    run.messages = has_messages ? messages.text : NULL;
    run.is_known =
        has_messages && trace.is_traced && !trace.asks_a_server && list_inputs(&trace, &run.inputs);
    return run;
}
