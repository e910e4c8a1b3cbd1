// The model behind both epidemic programs: their arguments, the rules that device and host share,
// and the host's own simulation, against which the device's is checked.
//
// People wander on a square plane whose edges wrap. Each day a susceptible person within RADIUS of
// an infected one may fall ill, and after DAYS_ILL days recovers or dies. The rules use integers
// alone, so that host and device agree exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

// Lets the host draw the same numbers as the device.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

#include "../support.h"

const int RADIUS = 16, STRIDE = 12, DAYS_ILL = 6;
const int PERCENT_CATCHING = 45, PERCENT_DYING = 8;
const int PEOPLE_PER_FIRST_CASE = 200;
const int NOBODY = -1;

enum Health { SUSCEPTIBLE, INFECTED, RECOVERED, DEAD, HEALTH_COUNT };

struct Person {
    int x, y;
    Health health;
    int days_ill;
};

struct Census {
    int count[HEALTH_COUNT];
};

struct Settings {
    int population = 2000;
    int days = 30;
    uint64_t seed = 1;
};

// The plane is cut into cells of RADIUS by RADIUS, and each cell has a list of its infected, so
// that nobody has to look further than the nine cells around them.
struct Map {
    int cells_across;
    int *first_in_cell; // for each cell
    int *next_in_cell;  // for each person
};

inline Settings parse_arguments(int argc, char **argv)
{
    if (argc > 4) {
        fprintf(stderr, "usage: %s [POPULATION [DAYS [SEED]]]\n", argv[0]);
        exit(STATUS_BAD_USAGE);
    }
    Settings settings;
    if (argc > 1)
        settings.population = parse_number(argv[1], "POPULATION", 1, 1 << 30);
    if (argc > 2)
        settings.days = parse_number(argv[2], "DAYS", 0, INT32_MAX - 1);
    if (argc > 3)
        settings.seed = parse_number(argv[3], "SEED", 0, UINT64_MAX);
    return settings;
}

// The plane grows with the population, to about one person a cell.
inline int cells_across_for(int population)
{
    return std::max(3, (int)std::sqrt(population));
}

// A seed for each person is far cheaper than a subsequence, which cuRAND has to skip ahead to.
__host__ __device__ inline uint64_t personal_seed(uint64_t seed, int person)
{
    uint64_t mixed = (seed * 0x9e3779b97f4a7c15 + person) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

__host__ __device__ inline int wrap(int value, int limit)
{
    return (value + limit) % limit;
}

__host__ __device__ inline int cell_of(int x, int y, Map map)
{
    int side = map.cells_across * RADIUS;
    return wrap(y, side) / RADIUS * map.cells_across + wrap(x, side) / RADIUS;
}

__host__ __device__ inline Person placed(int index, Map map, unsigned x_draw, unsigned y_draw)
{
    int side = map.cells_across * RADIUS;
    Health health = index % PEOPLE_PER_FIRST_CASE == 0 ? INFECTED : SUSCEPTIBLE;
    return {int(x_draw % side), int(y_draw % side), health, 0};
}

__host__ __device__ inline void wander(Person &person, Map map, unsigned draw)
{
    if (person.health == DEAD)
        return;
    int side = map.cells_across * RADIUS, choices = 2 * STRIDE + 1;
    person.x = wrap(person.x + int(draw % choices) - STRIDE, side);
    person.y = wrap(person.y + int(draw / choices % choices) - STRIDE, side);
}

__host__ __device__ inline bool are_close(const Person &a, const Person &b, Map map)
{
    int side = map.cells_across * RADIUS;
    int dx = wrap(a.x - b.x + side / 2, side) - side / 2;
    int dy = wrap(a.y - b.y + side / 2, side) - side / 2;
    return dx * dx + dy * dy <= RADIUS * RADIUS;
}

__host__ __device__ inline bool is_exposed(const Person &person, const Person *people, Map map)
{
    for (int around = 0; around < 9; around++) {
        int x = person.x + (around % 3 - 1) * RADIUS, y = person.y + (around / 3 - 1) * RADIUS;
        for (int i = map.first_in_cell[cell_of(x, y, map)]; i != NOBODY; i = map.next_in_cell[i])
            if (are_close(person, people[i], map))
                return true;
    }
    return false;
}

// Changes one person's health, and reads no more of the others than where they are.
__host__ __device__ inline void pass_day(Person &person, const Person *people, Map map,
                                         unsigned draw)
{
    int percentile = draw % 100;
    if (person.health == SUSCEPTIBLE) {
        if (percentile < PERCENT_CATCHING && is_exposed(person, people, map))
            person.health = INFECTED;
    } else if (person.health == INFECTED && ++person.days_ill == DAYS_ILL) {
        person.health = percentile < PERCENT_DYING ? DEAD : RECOVERED;
    }
}

inline Census census_of(const std::vector<Person> &people)
{
    Census census = {};
    for (const Person &person : people)
        census.count[person.health]++;
    return census;
}

// The census at the start, and after each day.
inline std::vector<Census> simulate_on_host(Settings settings)
{
    int population = settings.population, across = cells_across_for(population);
    std::vector<int> first_in_cell(across * across), next_in_cell(population);
    Map map = {across, first_in_cell.data(), next_in_cell.data()};
    std::vector<Person> people(population);
    std::vector<curandState> states(population);
    for (int i = 0; i < population; i++) {
        curand_init(personal_seed(settings.seed, i), 0, 0, &states[i]);
        unsigned x_draw = curand(&states[i]), y_draw = curand(&states[i]);
        people[i] = placed(i, map, x_draw, y_draw);
    }

    std::vector<Census> history = {census_of(people)};
    for (int day = 1; day <= settings.days; day++) {
        std::fill(first_in_cell.begin(), first_in_cell.end(), NOBODY);
        for (int i = 0; i < population; i++) {
            wander(people[i], map, curand(&states[i]));
            if (people[i].health == INFECTED) {
                int &first = first_in_cell[cell_of(people[i].x, people[i].y, map)];
                next_in_cell[i] = first;
                first = i;
            }
        }
        for (int i = 0; i < population; i++)
            pass_day(people[i], people.data(), map, curand(&states[i]));
        history.push_back(census_of(people));
    }
    return history;
}

// Prints about ten of the days, compares all of them with the host's, and gives the status.
inline int print_and_verify(const std::vector<Census> &history, Settings settings)
{
    puts("   day  susceptible     infected    recovered         dead");
    for (int day = 0; day <= settings.days; day++) {
        const int *count = history[day].count;
        if (day % std::max(1, settings.days / 10) == 0 || day == settings.days)
            printf("%6d %12d %12d %12d %12d\n", day, count[SUSCEPTIBLE], count[INFECTED],
                   count[RECOVERED], count[DEAD]);
    }

    std::vector<Census> expected = simulate_on_host(settings);
    for (int day = 0; day <= settings.days; day++) {
        const int *count = history[day].count;
        if (!std::equal(count, count + HEALTH_COUNT, expected[day].count)) {
            printf("wrong: the counts differ from the host's on day %d\n", day);
            return STATUS_WRONG;
        }
    }
    puts("ok: every day's counts agree with the host's");
    return STATUS_RIGHT;
}
