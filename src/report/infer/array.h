// The memory that a finding is about, in the user's terms: a name, an element type and indices.
// PTX has none of these, so they come from the source text, and each may be unknown.
#pragma once

#include "report/incident.h"
#include "report/source/declaration.h"
#include "report/source/statement.h"

typedef struct {
    const char *name;      // at the access; else a description such as "the allocation"
    const char *host_name; // the variable that its allocation call filled in, or NULL
    const char *type;      // of an element, or NULL
    bool is_named;
    bool is_scalar;
    bool is_part_of_frame; // local, and where it lies within the memory is unknown
    bool is_split;         // the memory is one piece of it, so `start` is not above 0
    bool is_longer;        // split, and its length and extents are only known to be at least these
    int32_t parameter;     // the kernel parameter that points into it, or NO_PARAMETER
    uint64_t element_size; // 0 if unknown: it is then measured in bytes
    int64_t start;         // the offset in the allocation that `name` points at
    int64_t header;        // as much of that as a library keeps for itself
    uint64_t length;       // whole elements from there on
    uint32_t rank;         // with `extents`, if it is declared with several known dimensions
    int64_t extents[DECLARATION_MAX_RANK];
    bool is_scripts;                       // a script allocated it, so advice has no sizeof
    bool is_python;                        // it is indexed as a[3, 7], by `strides`
    int64_t strides[DECLARATION_MAX_RANK]; // in bytes
} Array;

// The incident's memory as the code at `spot` sees it.
Array array_at(const Incident *incident, const Spot *spot);

// The mangled name of a record's variable, which is the same for all pieces of a split array.
const char *array_symbol(const Finding *record);

// The element that holds the byte at an offset in the allocation. It may lie outside.
int64_t array_index(const Array *array, int64_t offset);

const char *array_element(const Array *array, int64_t offset); // "tile[3][7]", "byte 12 of states"
const char *array_count(const Array *array, uint64_t count);   // "5 elements", or "5 bytes"
const char *array_sizeof(const Array *array);                  // "sizeof(float)"

// A note such as "total is double[1], from cudaMalloc at sum.cu:26"; NULL if there is no memory.
const char *array_note(const Incident *incident, const Array *array);

// Whether a mention reads, writes or takes an address as the access at `spot` does.
bool mention_could_be_access(const Mention *mention, const Spot *spot);
// Of the array's mentions on the line of `spot`, the one that most likely made the access. Its name
// is NULL if the line has none.
Mention array_mention(const Array *array, const Spot *spot);

// The argument of the allocation's call that gives its size; empty if it cannot be found.
Span array_size_argument(const Incident *incident);
