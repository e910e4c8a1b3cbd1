// Many small programs in one file, which is built once. The argument names the one to run.
#pragma once

#include "../cases/case.h"

#include <cstring>

struct Scenario {
    const char *name;
    bool (*run)();
    Scenario *next;

    static inline Scenario *all;

    Scenario(const char *name, bool (*run)()) : name(name), run(run), next(all)
    {
        all = this;
    }
};

// The body says whether the result is right.
#define SCENARIO(name)                         \
    static bool name();                        \
    static Scenario name##_entry(#name, name); \
    static bool name()

template <class T = int> T *pinned_zeros(size_t count)
{
    T *array;
    cudaMallocHost(&array, count * sizeof(T));
    return static_cast<T *>(memset(array, 0, count * sizeof(T)));
}

template <class T = int> T *managed_zeros(size_t count)
{
    T *array;
    cudaMallocManaged(&array, count * sizeof(T));
    return static_cast<T *>(memset(array, 0, count * sizeof(T)));
}

int main(int, char **arguments)
{
    for (const Scenario *scenario = Scenario::all; scenario; scenario = scenario->next)
        if (strcmp(scenario->name, arguments[1]) == 0)
            return verdict(scenario->run());
    return 2;
}
