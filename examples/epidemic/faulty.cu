// An epidemic among people who wander on a plane; model.h has the rules.
//
//     warpcheck faulty.cu [POPULATION [DAYS [SEED]]]
//
// The mistakes: take_census clears its shared counters by the index of the thread in the whole
// grid, and cudaMalloc is given the number of random states where their size in bytes belongs.
#include "model.h"

__global__ void populate(Person *people, curandState *states, Map map, Settings settings)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= settings.population)
        return;
    curand_init(personal_seed(settings.seed, i), 0, 0, &states[i]);
    unsigned x_draw = curand(&states[i]);
    unsigned y_draw = curand(&states[i]);
    people[i] = placed(i, map, x_draw, y_draw);
}

__global__ void move_people(Person *people, curandState *states, Map map, int population)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= population)
        return;
    wander(people[i], map, curand(&states[i]));
    if (people[i].health == INFECTED) {
        int cell = cell_of(people[i].x, people[i].y, map);
        map.next_in_cell[i] = atomicExch(&map.first_in_cell[cell], i);
    }
}

__global__ void spread(Person *people, curandState *states, Map map, int population)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < population)
        pass_day(people[i], people, map, curand(&states[i]));
}

__global__ void take_census(const Person *people, int population, Census *total)
{
    extern __shared__ Census counters[]; // one for each thread of the block
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    counters[i] = Census{};
    if (i < population)
        counters[t].count[people[i].health]++;
    __syncthreads();

    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            for (int health = 0; health < HEALTH_COUNT; health++)
                counters[t].count[health] += counters[t + half].count[health];
        __syncthreads();
    }
    if (t < HEALTH_COUNT)
        atomicAdd(&total->count[t], counters[0].count[t]);
}

int main(int argc, char **argv)
{
    Settings settings = parse_arguments(argc, argv);
    int population = settings.population, blocks = blocks_for(population);
    std::vector<Census> history(settings.days + 1);

    Person *people;
    curandState *states;
    Census *totals;
    Map map = {cells_across_for(population)};
    size_t map_bytes = sizeof(int) * map.cells_across * map.cells_across;
    size_t history_bytes = history.size() * sizeof(Census);
    CHECK(cudaMalloc(&people, population * sizeof(Person)));
    CHECK(cudaMalloc(&states, population));
    CHECK(cudaMalloc(&map.first_in_cell, map_bytes));
    CHECK(cudaMalloc(&map.next_in_cell, population * sizeof(int)));
    CHECK(cudaMalloc(&totals, history_bytes));
    CHECK(cudaMemset(totals, 0, history_bytes));

    populate<<<blocks, BLOCK>>>(people, states, map, settings);
    for (int day = 0; day <= settings.days; day++) {
        if (day > 0) {
            CHECK(cudaMemset(map.first_in_cell, NOBODY, map_bytes));
            move_people<<<blocks, BLOCK>>>(people, states, map, population);
            spread<<<blocks, BLOCK>>>(people, states, map, population);
        }
        take_census<<<blocks, BLOCK, BLOCK * sizeof(Census)>>>(people, population, &totals[day]);
        CHECK(cudaGetLastError());
    }
    CHECK(cudaMemcpy(history.data(), totals, history_bytes, cudaMemcpyDeviceToHost));

    CHECK(cudaFree(people));
    CHECK(cudaFree(states));
    CHECK(cudaFree(map.first_in_cell));
    CHECK(cudaFree(map.next_in_cell));
    CHECK(cudaFree(totals));
    return print_and_verify(history, settings);
}
