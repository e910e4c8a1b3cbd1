// A hash table with open addressing and no lock, so that a process that dies holds up no other.
#include "finding/coverage.h"

#include "finding/channel.h"
#include "finding/folder.h"

#include <fcntl.h>

enum { SLOTS = 2 * COVERAGE_MAX_LINES, NAME_BYTES = 1 << 20 };

// A slot stands for a line of a file, or with line 0 for the file itself.
typedef struct {
    _Atomic uint64_t key;  // 0 while it is free
    atomic_uint file_name; // the offset in `names` plus 1, stored last
    uint32_t line;
    atomic_bool has_run;
} Slot;

typedef struct {
    atomic_uint lines, name_bytes;
    atomic_bool is_cut;
    Slot slots[SLOTS];
    char names[NAME_BYTES];
} Table;

static Table *table;

bool coverage_create(const char *folder)
{
    table = folder_map(folder, "coverage", sizeof *table, O_CREAT | O_EXCL);
    return table != NULL;
}

CoveredLine *coverage_collect(bool *is_cut)
{
    CoveredLine *lines = NULL;
    for (const Slot *slot = table->slots; slot < table->slots + SLOTS; slot++)
        if (slot->file_name && slot->file_name <= NAME_BYTES && slot->line)
            arrput(lines,
                   ((CoveredLine){table->names + slot->file_name - 1, slot->line, slot->has_run}));
    *is_cut = table->is_cut;
    return lines;
}

static Slot *slot_for(const char *file, uint32_t line)
{
    uint64_t key = line;
    for (const char *at = file; *at; at++)
        key = hash_mix(key, (uint64_t)(uint8_t)*at << 32);
    key |= (uint64_t)1 << 63;
    for (uint64_t position = key;; position++) {
        Slot *slot = &table->slots[position % SLOTS];
        uint64_t found = slot->key;
        if (!found && table->lines >= COVERAGE_MAX_LINES)
            return NULL;
        if (!found && atomic_compare_exchange_strong(&slot->key, &found, key)) {
            table->lines++;
            return slot;
        }
        if (found == key)
            return slot;
    }
}

// Two processes may each store a name that is new, and either copy serves.
static uint32_t name_of(const char *file)
{
    Slot *slot = slot_for(file, 0);
    if (!slot || slot->file_name)
        return slot ? slot->file_name : 0;
    size_t size = strlen(file) + 1;
    uint32_t start = table->is_cut ? NAME_BYTES : atomic_fetch_add(&table->name_bytes, size);
    if (start + size > NAME_BYTES)
        return 0;
    memcpy(table->names + start, file, size);
    slot->file_name = start + 1;
    return start + 1;
}

atomic_bool *coverage_flag(const char *file, uint32_t line)
{
    table = table ?: folder_map(channel_folder(), "coverage", sizeof *table, 0);
    if (!table)
        channel_refuse(NULL, "--coverage cannot open its table in %s: %m", channel_folder());
    uint32_t name = name_of(file);
    Slot *slot = name ? slot_for(file, line) : NULL;
    if (!slot) {
        table->is_cut = true;
        return NULL;
    }
    slot->line = line;
    slot->file_name = name;
    return &slot->has_run;
}
