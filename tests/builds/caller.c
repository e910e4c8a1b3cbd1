// A program with no CUDA of its own. It is linked with the library, or opens the one that it is
// given.
#include <dlfcn.h>

int run(void) __attribute__((weak));

int main(int count, char **arguments)
{
    if (count == 1)
        return run();
    int (*opened)(void) = (int (*)(void))dlsym(dlopen(arguments[1], RTLD_NOW), "run");
    return opened();
}
