// The host's side of both factorials programs: their arguments, their input, and the check of
// their result.
#pragma once

#include <cstdint>
#include <vector>

#include "../support.h"

struct Problem {
    int n = 20000;
    uint32_t prime = 1000000007;
};

__host__ __device__ inline uint32_t multiply(uint32_t a, uint32_t b, uint32_t prime)
{
    return (uint64_t)a * b % prime;
}

inline bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

inline Problem parse_arguments(int argc, char **argv)
{
    if (argc > 3) {
        fprintf(stderr, "usage: %s [N [PRIME]]\n", argv[0]);
        exit(STATUS_BAD_USAGE);
    }
    Problem problem;
    if (argc > 1)
        problem.n = parse_number(argv[1], "N", 1, 1 << 26);
    if (argc > 2)
        problem.prime = parse_number(argv[2], "PRIME", 2, INT32_MAX);
    if (!is_prime(problem.prime)) {
        fprintf(stderr, "PRIME must be a prime, not %u\n", problem.prime);
        exit(STATUS_BAD_USAGE);
    }
    return problem;
}

// 1, 2, ... n, modulo the prime.
inline std::vector<uint32_t> factors(Problem problem)
{
    std::vector<uint32_t> values(problem.n);
    for (int i = 0; i < problem.n; i++)
        values[i] = (i + 1) % problem.prime;
    return values;
}

// Prints 1!, 10!, 100!, ... and n!, compares all of them with the host's, and gives the status.
inline int print_and_verify(const std::vector<uint32_t> &factorials, Problem problem)
{
    for (int k = 1; k < problem.n; k *= 10)
        printf("%8d! mod %u = %u\n", k, problem.prime, factorials[k - 1]);
    printf("%8d! mod %u = %u\n", problem.n, problem.prime, factorials.back());

    uint32_t expected = 1;
    for (int k = 1; k <= problem.n; k++) {
        expected = multiply(expected, k, problem.prime);
        if (factorials[k - 1] != expected) {
            printf("wrong: %d! came out as %u, and the host has %u\n", k, factorials[k - 1],
                   expected);
            return STATUS_WRONG;
        }
    }
    puts("ok: every factorial agrees with the host's");
    return STATUS_RIGHT;
}
