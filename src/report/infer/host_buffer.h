// The host's side of a copy in the user's terms: a variable, or a block from malloc or new.
#pragma once

#include "report/incident.h"
#include "report/source/declaration.h"

// The call of malloc, or the like, or the `new` on an allocation's line; NULL unless there is just
// one.
const Token *host_buffer_allocator(const Spot *made);

// The pointer or the vector that the line of `made` allocates for. A vector counts as a pointer to
// its elements. It has no name if that is not known.
Declaration host_buffer_allocated(const Spot *made);

// The variable, or the pointer to the block, that is the incident's memory.
Declaration host_buffer_declaration(const Incident *incident);

// The variable that a plain copy's call names on one side; NULL if there is none.
typedef enum { COPY_DESTINATION, COPY_SOURCE } CopySide;
const char *host_buffer_copied(const Spot *copy, CopySide side);
