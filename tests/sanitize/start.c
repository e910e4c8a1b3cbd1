// The library's __gmon_start__ runs before any constructor, so before the sanitizer is ready.
// scripts/sanitize renames it, and links in this one, which is not instrumented and starts that.
void START_SANITIZER(void);
void instrumented_gmon_start(void) __attribute__((weak)); // the library for a GPU has none
void __gmon_start__(void);

void __gmon_start__(void)
{
    START_SANITIZER();
    if (instrumented_gmon_start)
        instrumented_gmon_start();
}
