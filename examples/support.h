// What the examples share: reading a number from the command line, and checking a CUDA call.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>

enum { STATUS_RIGHT, STATUS_WRONG, STATUS_BAD_USAGE, STATUS_CUDA_FAILED };

#define CHECK(call) check_cuda(call, __FILE__, __LINE__)

inline void check_cuda(cudaError_t error, const char *file, int line)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(error));
    exit(STATUS_CUDA_FAILED);
}

inline unsigned long long parse_number(const char *text, const char *name, unsigned long long least,
                                       unsigned long long most)
{
    char *end;
    errno = 0;
    unsigned long long number = strtoull(text, &end, 10);
    bool only_digits = *text >= '0' && *text <= '9' && *end == '\0';
    if (only_digits && errno == 0 && number >= least && number <= most)
        return number;
    fprintf(stderr, "%s must be a whole number from %llu to %llu, not '%s'\n", name, least, most,
            text);
    exit(STATUS_BAD_USAGE);
}

const int BLOCK = 256;

inline int blocks_for(int threads)
{
    return (threads + BLOCK - 1) / BLOCK;
}
