// Copies and fills of any shape: validating them, deciding whether the host waits, and carrying
// them out.
#pragma once

#include "finding/finding.h"
#include "runtime/streams/queue.h"

// Where the call says that a pointer points.
typedef enum { SIDE_ANY, SIDE_HOST, SIDE_DEVICE, SIDE_ARRAY } Side;

typedef struct {
    uint64_t address;
    Side side;
    uint64_t pitch; // bytes from row to row
    uint64_t rows;  // from slice to slice
} Region;

typedef struct {
    uint64_t width; // in bytes
    uint64_t height, depth;
} Extent;

typedef struct Transfer {
    Region to, from;
    Extent extent;
    bool pitched;   // the call takes pitches; else there is one row
    Stream *stream; // NULL if the call's handle is invalid
    bool asynchronous;
    bool is_node;       // of a graph: the host never waits, and pageable memory is not staged
    Status invalid;     // the error to return, if the call's arguments are invalid
    const char *reason; // why they are invalid, or NULL

    // On a GPU, this has the driver make the validated transfer. The work then moves no bytes.
    Status (*perform)(const struct Transfer *transfer);
    bool is_shortened; // to what fits in the host's buffer

    // Of a fill, which has no `from`:
    uint32_t value;
    uint32_t value_bytes; // 1, 2 or 4; 0 for a copy
} Transfer;

// Only reports why a node would be refused. A graph's allocations need not exist yet.
Status transfer_check(Transfer transfer);
Status transfer_submit(const Transfer *transfer);

// Sets facts.range, for one side of the transfer that covers `bytes`.
void transfer_describe(const Transfer *transfer, Region region, uint64_t bytes, Finding *finding);
