// Detects each tool by what it leaves in the process.
#include "runtime/process/tools.h"

#include "finding/channel.h"
#include "runtime/process/threads.h"

extern void tsan_init(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static bool has_thread_sanitizer(void)
{
#ifdef __SANITIZE_THREAD__
    return false; // it checks this library, which is built for that
#else
    return tsan_init != NULL;
#endif
}

bool tools_mind_signals(void)
{
    static int answer = -1;
    if (answer < 0)
        answer = has_thread_sanitizer() || threads_are_traced();
    return answer;
}

void tools_refuse_rivals(void)
{
    if (strstr(getenv("LD_PRELOAD") ?: "", "/vgpreload_"))
        channel_refuse(NULL, "the program runs under Valgrind, which leaves it less address space "
                             "than warpcheck needs; run the two tools one at a time");
    if (has_thread_sanitizer() && channel_tally()->settings.engine != ENGINE_GPU)
        channel_refuse(NULL,
                       "the program is built with ThreadSanitizer, which leaves it less address "
                       "space than warpcheck needs; build it without -fsanitize=thread");
}
