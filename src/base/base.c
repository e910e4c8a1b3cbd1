// Allocation that cannot fail, clocks and files, and the one copy of stb_ds.
#define STB_DS_IMPLEMENTATION
#include "base/base.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void (*before_giving_up)(void);

static void *or_give_up(void *memory)
{
    if (memory)
        return memory;
    if (before_giving_up)
        before_giving_up();
    fputs("warpcheck: out of memory; try a smaller input\n", stderr);
    _exit(STATUS_NOT_CHECKED);
}

// Much is kept until the process ends, which a checked program's LeakSanitizer must not report.
extern void ignore_leak(void *memory) __asm__("__lsan_ignore_object")
    __attribute__((weak, visibility("default")));

static void *kept(void *memory)
{
    if (ignore_leak && memory)
        ignore_leak(memory);
    return or_give_up(memory);
}

void *must_allocate(size_t bytes)
{
    return kept(calloc(1, MAX(bytes, 1)));
}

void *must_resize(void *memory, size_t bytes)
{
    return kept(realloc(memory, MAX(bytes, 1)));
}

void *must_copy(const void *bytes, size_t size)
{
    return memcpy(must_allocate(size), bytes, size);
}

char *must_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return kept(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *must_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void *must_map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return or_give_up(memory == MAP_FAILED ? NULL : memory);
}

double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

char *read_file(const char *path, size_t *size)
{
    // Opening a pipe would wait for a writer.
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    char *bytes = must_allocate(facts.st_size + 1);
    *size = fread(bytes, 1, facts.st_size, file);
    fclose(file);
    return bytes;
}
