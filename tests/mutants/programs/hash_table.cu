// Keys claim slots by compare-and-swap and are counted, and a second launch looks each one up.
#include "program.h"

const int BLOCKS = 3, THREADS = 32, SLOTS = 127;

struct Slot {
    int key, count;
};

__global__ void insert(Slot *table, const int *keys)
{
    int key = keys[blockIdx.x * THREADS + threadIdx.x];
    for (int slot = key * key % SLOTS;; slot = (slot + 1) % SLOTS) {
        int owner = atomicCAS(&table[slot].key, 0, key);
        if (owner == 0 || owner == key) {
            atomicAdd(&table[slot].count, 1);
            return;
        }
    }
}

__global__ void look_up(int *counts, const Slot *table, const int *keys)
{
    int i = blockIdx.x * THREADS + threadIdx.x, slot = keys[i] * keys[i] % SLOTS;
    while (table[slot].key != keys[i] && table[slot].key != 0)
        slot = (slot + 1) % SLOTS;
    counts[i] = table[slot].count;
}

int main()
{
    int *keys = device_samples(BLOCKS * THREADS), *counts = device_zeros(BLOCKS * THREADS);
    Slot *table = device_zeros<Slot>(SLOTS);
    insert<<<BLOCKS, THREADS>>>(table, keys);
    look_up<<<BLOCKS, THREADS>>>(counts, table, keys);
    print_device(counts, BLOCKS * THREADS);
    return 0;
}
