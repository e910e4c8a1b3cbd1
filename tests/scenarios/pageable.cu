// The host's side of a copy: blocks from malloc and new, and variables.
#include "scenario.h"

#include <array>
#include <malloc.h>
#include <map>
#include <random>
#include <sys/mman.h>
#include <thread>

const int N = 1000;
const size_t BYTES = N * sizeof(int);

template <class T> T *uploaded(const T *host, size_t count)
{
    T *array = device_unwritten<T>(count);
    cudaMemcpy(array, host, count * sizeof(T), cudaMemcpyHostToDevice); // <- *
    return array;
}

template <class T> __global__ void count_nonzero(const T *values, int count, int *total)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        if (values[i] != 0) // <- *
            atomicAdd(total, 1);
}

template <class T> int nonzero(const T *host, int count)
{
    int *total = device_zeros<int>(1);
    count_nonzero<<<1, 256>>>(uploaded(host, count), count, total);
    return value_at(total);
}

// --- Overruns

// expect: out-of-bounds
// says: allocate N * sizeof(int) bytes
SCENARIO(download_overruns_malloc)
{
    int *host = (int *)malloc(N), *values = device_sequence(N);
    cudaMemcpy(host, values, BYTES, cudaMemcpyDeviceToHost); // <- download_overruns_malloc
    free(host);
    return true;
}

// expect: out-of-bounds
// says: cudaHostRegister covers 4000 bytes
SCENARIO(registration_overruns_its_block)
{
    int *host = (int *)calloc(N, 1);
    cudaHostRegister(host, BYTES, 0); // <- registration_overruns_its_block
    return nonzero(host, N / 4) == 0;
}

// expect: clean
SCENARIO(registration_is_rounded_to_pages)
{
    int *host = (int *)calloc(N, sizeof(int)), *later = (int *)calloc(N, sizeof(int));
    cudaHostRegister(host, 4096, 0);
    return nonzero(host, N) == 0 && !cudaHostUnregister(host) && later;
}

// expect: out-of-bounds
// says: its size is computed with sizeof(float)
SCENARIO(block_is_sized_for_another_type)
{
    double *host = (double *)malloc(N * sizeof(float));
    return uploaded(host, N);
}

// expect: out-of-bounds
// says: matrix.cells has 1000 bytes where 1000 elements were meant
SCENARIO(member_lacks_sizeof)
{
    struct {
        float *cells;
    } matrix;
    matrix.cells = (float *)malloc(N);
    return uploaded(matrix.cells, N);
}

// expect: out-of-bounds
// says: write new int[N]
SCENARIO(new_makes_one_element)
{
    int *host = new int(N);
    return uploaded(host, N);
}

// expect: out-of-bounds
// says: host has only 3600
SCENARIO(vector_is_too_short)
{
    std::vector<int> host(900);
    return uploaded(host.data(), N);
}

// expect: out-of-bounds
// says: a copy does not follow pointers
SCENARIO(rows_are_copied_as_one)
{
    int **rows = new int *[10];
    for (int i = 0; i < 10; i++)
        rows[i] = new int[100]();
    return uploaded((int *)rows, N);
}

// expect: out-of-bounds
SCENARIO(host_pitch_is_too_long)
{
    int *host = new int[N], *values = device_sequence(N);
    return cudaMemcpy2D(host, 512, values, 400, 400, 10, cudaMemcpyDefault); // <- *
}

// expect: out-of-bounds
// says: result has only 40
SCENARIO(download_overruns_the_stack)
{
    int result[10];
    cudaMemcpy(result, device_sequence(N), BYTES, cudaMemcpyDeviceToHost); // <- *
    return result[9] == 9;
}

// expect: out-of-bounds
// says: pass host.
SCENARIO(address_of_the_pointer)
{
    int *host = new int[N], *values = device_sequence(N);
    return cudaMemcpy(&host, values, BYTES, cudaMemcpyDeviceToHost); // <- *
}

// expect: out-of-bounds
// says: pass host.data()
SCENARIO(address_of_the_vector)
{
    std::vector<int> host(N);
    return cudaMemcpy(device_unwritten<int>(N), &host, BYTES, cudaMemcpyHostToDevice); // <- *
}

static int table[10][10];

// expect: out-of-bounds
// says: table has only 400
SCENARIO(upload_overruns_a_global)
{
    return uploaded(&table[0][0], N);
}

// expect: clean
SCENARIO(variables_are_copied_whole)
{
    struct {
        int first, rest[N - 1];
    } both = {};
    static int kept[N] = {1};
    int count = N / 2, sized[count][2], total = 0;
    memset(sized, 0, sizeof sized);
    {
        int small[8] = {1};
        total += nonzero(small, 8);
    }
    total += nonzero(std::array<int, N>{1}.data(), N);
    int later[8] = {1};
    return total + nonzero(later, 8) + nonzero(&both.first, N) + nonzero(kept, N) +
               nonzero(&sized[0][0], N) + nonzero("text", 5) ==
           8;
}

// expect: clean
SCENARIO(blocks_change_their_size)
{
    int *grown = (int *)realloc(calloc(4, sizeof(int)), BYTES);
    memset(grown, 0, BYTES);
    char *roomy = (char *)malloc(1);
    int usable = malloc_usable_size(roomy);
    memset(roomy, 1, usable);
    std::vector<int> pushed;
    while (pushed.size() < N)
        pushed.push_back(1);
    return nonzero(grown, N) == 0 && nonzero(roomy, usable) == usable &&
           nonzero(pushed.data() + 1, N - 1) == N - 1;
}

// expect: clean
SCENARIO(threads_allocate_and_copy)
{
    bool right[4] = {};
    std::thread threads[4];
    for (int t = 0; t < 4; t++)
        threads[t] = std::thread([&, t] {
            std::map<int, std::vector<int>> arrays;
            for (int i = 0; i < 20000; i++)
                arrays[i % 500] = std::vector<int>(1 + i % 300, 1);
            right[t] = nonzero(arrays[499].data(), 200) == 200;
        });
    for (std::thread &thread : threads)
        thread.join();
    return right[0] && right[1] && right[2] && right[3];
}

// --- Memory that nothing wrote

__global__ void count_digits(int *counts)
{
    atomicAdd(&counts[threadIdx.x % 10], 1); // <- counts_are_never_cleared
}

// expect: uninitialized-read
// says: this copies it from host memory that nothing has written
SCENARIO(counts_are_never_cleared)
{
    int *host = new int[10], *counts = uploaded(host, 10);
    count_digits<<<1, 100>>>(counts);
    return to_host(counts, 10)[0] == 10;
}

// expect: uninitialized-read
SCENARIO(input_is_filled_in_part)
{
    float *host = (float *)malloc(BYTES);
    memset(host, 0, N);
    return nonzero(host, N) == 0;
}

// expect: uninitialized-read
SCENARIO(large_block_is_never_filled)
{
    return nonzero((int *)malloc(1 << 30), N) == 0;
}

__global__ void clear(int *values)
{
    values[threadIdx.x] = 0;
}

// expect: uninitialized-copy
SCENARIO(uploaded_result_is_left_short)
{
    int *values = uploaded(new int[N], N);
    clear<<<1, N / 2>>>(values);
    return to_host(values, N)[0] == 0;
}

// expect: clean
// applies: round-trip
SCENARIO(bandwidth_is_measured)
{
    int *host = new int[N];
    return !cudaMemcpy(host, uploaded(host, N), BYTES, cudaMemcpyDeviceToHost) && nonzero("a", 1);
}

// expect: clean
SCENARIO(blocks_are_filled_in_many_ways)
{
    int *from_file = (int *)malloc(BYTES), *fetched = new int[N], *aligned;
    void *mapped = mmap(nullptr, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cudaMemcpy(fetched, device_zeros<int>(N), BYTES, cudaMemcpyDeviceToHost);
    return fread(from_file, BYTES, 1, fopen("/dev/zero", "r")) &&
           !posix_memalign((void **)&aligned, 64, BYTES) &&
           !(nonzero(from_file, N) + nonzero(fetched, N) + nonzero((int *)mapped, N) +
             nonzero((int *)calloc(N, sizeof(int)), N) +
             nonzero((int *)memset(aligned, 0, BYTES), N));
}

struct Padded {
    int key;
    unsigned char tag;
    double weight;
    unsigned short kind;
};

__global__ void sum_members(const Padded *items, int count, int *total)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        Padded item = items[i];
        if (item.key + item.tag + item.weight + item.kind >= 0)
            atomicAdd(total, 1);
    }
}

// expect: clean
SCENARIO(narrow_members_take_every_value)
{
    const int count = 1 << 15;
    std::mt19937 random;
    Padded *items = new Padded[count];
    for (int i = 0; i < count; i++) {
        items[i].key = items[i].weight = i;
        items[i].tag = items[i].kind = random();
    }
    int *total = device_zeros<int>(1);
    Padded *on_device = uploaded(items, count);
    sum_members<<<1, 256>>>(on_device, count, total);
    return value_at(total) == count && to_host(on_device, count)[1].key == 1;
}

// --- Gaps that repeat

__global__ void lengths(const float2 *points, float *out)
{
    float2 point = points[threadIdx.x]; // <- member_is_never_set
    out[threadIdx.x] = point.x * point.x + point.y * point.y;
}

// expect: uninitialized-read
// needs-cpu: a debug build passes the value through its stack
SCENARIO(member_is_never_set)
{
    float2 *points = new float2[64];
    float *out = device_unwritten<float>(64);
    for (int i = 0; i < 64; i++)
        points[i].x = i;
    lengths<<<1, 64>>>(uploaded(points, 64), out);
    return to_host(out, 64)[0] == 0;
}

struct alignas(16) Account {
    int id;
    double history[40];
    int age;
};

__global__ void grow_older(Account *accounts)
{
    Account account = accounts[threadIdx.x];
    account.age += account.id;
    accounts[threadIdx.x] = account;
}

// expect: clean
SCENARIO(large_padded_structs_go_there_and_back)
{
    Account *host = new Account[8];
    for (int i = 0; i < 8; i++) {
        host[i].id = host[i].age = i;
        for (double &entry : host[i].history)
            entry = i;
    }
    Account *accounts = uploaded(host, 8);
    grow_older<<<1, 8>>>(accounts);
    return to_host(accounts, 8)[7].age == 14;
}

// --- Vectors and freed blocks

// expect: uninitialized-read
// says: call resize in place of reserve
SCENARIO(vector_is_only_reserved)
{
    std::vector<int> values;
    values.reserve(N); // <- vector_is_only_reserved
    return nonzero(values.data(), N);
}

// expect: out-of-bounds
// says: keep all rows in one array
SCENARIO(nested_vector_is_taken_for_flat)
{
    std::vector<std::vector<int>> rows(10, std::vector<int>(10, 1));
    return uploaded(&rows[0][0], 100);
}

// expect: out-of-bounds
// says: keep all rows in one array
SCENARIO(first_row_is_taken_for_all)
{
    int *rows[10];
    for (int i = 0; i < 10; i++)
        rows[i] = new int[10]();
    return uploaded(rows[0], 100);
}

// expect: use-after-free
SCENARIO(freed_block_is_uploaded)
{
    const int *values = std::vector<int>(N, 1).data();
    return uploaded(values, N);
}

// --- The stack

// expect: uninitialized-read
// says: a local variable starts with whatever is on the stack
SCENARIO(local_array_is_filled_in_part)
{
    int host[N];
    for (int i = 0; i < N / 2; i++)
        host[i] = 1;
    return nonzero(host, N) == N / 2;
}

// expect: clean
SCENARIO(unset_part_of_a_local_array_is_not_used)
{
    int host[N], *total = device_zeros<int>(1);
    for (int i = 0; i < N / 2; i++)
        host[i] = 1;
    count_nonzero<<<1, 256>>>(uploaded(host, N), N / 2, total);
    return value_at(total) == N / 2;
}
