// Pointers that cannot be used where they are: freed, misaligned, null, or host and device pointers
// used on the wrong side. Also allocations that are never freed.
#include "report/explain/explain.h"
#include "report/source/symbols.h"

static void label_free(Draft *draft)
{
    draft_label(draft, incident_spot(draft->incident, ROLE_FREE), "freed here");
}

static const char *pointer_name(const Draft *draft)
{
    return draft->array.is_named ? draft->array.name : "the pointer";
}

// Shows what the launch passed for the parameter that the access went through.
static void label_argument(Draft *draft, const char *what)
{
    const Spot *launch = draft->incident->launch;
    if (!launch || draft->array.parameter == NO_PARAMETER || draft->facts->access.loaded_pointer)
        return;
    const char *passed = span_text(statement_launch_argument(launch->at, draft->array.parameter));
    draft_label(draft, launch, "%s is %s",
                passed ?: phrase("argument %d", draft->array.parameter + 1), what);
}

static void explain_before_graph(Draft *draft)
{
    draft_message(draft, "%s is %s before its graph has allocated it", draft->array.name,
                  draft_done(draft->subject));
    draft_access(draft, draft->subject);
    draft_why(draft, "an allocation in a graph or a capture gives only an address. The memory "
                     "exists once a launch of the graph reaches that node.");
    draft_fix(draft,
              "launch the graph first. Within the graph, make the use depend on the allocation.");
}

void explain_after_free(Draft *draft)
{
    const Spot *freed = incident_spot(draft->incident, ROLE_FREE);
    if (!freed && draft->record->memory.kind == MEMORY_DEVICE) { // not allocated yet
        explain_before_graph(draft);
        return;
    }
    draft_message(draft, "%s is %s after it was freed", draft->array.name,
                  draft_done(draft->subject));
    draft_access(draft, draft->subject);
    label_free(draft);
    draft_why(draft, "%s does not change the pointer, but the memory may now hold something else.",
              freed && freed->operation
                  ? dialect_fill(draft->dialect, TERM_DEALLOCATOR, freed->operation, NULL)
                  : "freeing");
    draft_fix(draft, "free it after its last use. If it was allocated anew, pass the new pointer.");
}

void explain_double_free(Draft *draft)
{
    draft_message(draft, "%s is freed twice", draft->array.name);
    draft_label(draft, draft->subject, "freed again here");
    label_free(draft);
    draft_why(draft, "the address may belong to a newer allocation by now, which would be freed "
                     "instead.");
    draft_fix(draft, "free it once. Look for two pointers to one allocation, as after a swap or "
                     "when an object is copied.");
}

void explain_outside_stream_life(Draft *draft)
{
    const Spot *freed = incident_spot(draft->incident, ROLE_FREE);
    const char *name = draft->array.name;
    draft_access(draft, draft->subject);
    if (freed) {
        draft_message(draft, "%s may be freed while another stream still uses it", name);
        label_free(draft);
        draft_why(draft, "cudaFreeAsync waits only for earlier work in its own stream.");
        draft_fix(draft, "free it in the stream that uses it, or make the freeing stream wait for "
                         "an event recorded after the last use.");
        return;
    }
    draft_message(draft, "%s is used by a stream that has not waited for its allocation", name);
    draft_label(draft, draft->incident->allocation, "allocated here, in the order of its stream");
    draft_why(draft, "memory from cudaMallocAsync exists only once its stream reaches that call.");
    draft_fix(draft, "use it in the same stream, or record an event after the allocation and make "
                     "the other stream wait for it.");
}

void explain_misaligned(Draft *draft)
{
    uint32_t size = MAX(draft->subject->place->size, 1);
    int64_t offset = draft->record->memory.offset;
    draft_message(draft, "%s is %s %s at a time, at an address that is not a multiple of %u",
                  draft->array.name, draft_done(draft->subject), phrase_bytes(size), size);
    draft_access(draft, draft->subject);
    if (draft->array.start % size)
        label_argument(draft, phrase("%s past a multiple of %u",
                                     phrase_bytes(draft->array.start % size), size));
    draft_why(draft,
              "a GPU needs each access aligned to its size, and a cast does not align a "
              "pointer. This one is at byte %" PRId64 " of its %s.",
              offset, draft->incident->allocation ? "allocation" : "memory");
    if (draft->record->memory.kind == MEMORY_ARRAY)
        draft_fix(draft, "multiply x by the size of an element: a surface's x counts bytes.");
    else if (offset % size == 0)
        draft_fix(draft, "declare the array with __align__(%u), or with the type that is used.",
                  size);
    else
        draft_fix(draft,
                  "round the offset up to a multiple of %s, or access one element at a time.",
                  phrase_bytes(size));
}

void explain_null_pointer(Draft *draft)
{
    draft_message(draft, "%s is %s through a null pointer",
                  draft->array.is_named ? draft->array.name : "memory", draft_done(draft->subject));
    draft_access(draft, draft->subject);
    label_argument(draft, "null");
    draft_why(draft, "%s was never given an allocation, or the allocation failed.",
              pointer_name(draft));
    draft_fix(draft, "allocate it before the launch and check the result. A function that "
                     "allocates for its caller needs the pointer's address, not a copy.");
}

void explain_host_pointer(Draft *draft)
{
    draft_message(draft, "%s points to host memory, which %s cannot %s", pointer_name(draft),
                  draft_kernel(draft), draft->subject->role == ROLE_READ ? "read" : "write");
    draft_access(draft, draft->subject);
    label_argument(draft, "a host pointer");
    if (draft->facts->access.loaded_pointer) {
        draft_why(draft, "the pointer came inside a struct or an array. Copying that to the device "
                         "copies the pointer, and not what it points to.");
        draft_fix(draft, "copy the data to an allocation of its own, and store that device pointer "
                         "in the struct before you pass or copy it.");
        return;
    }
    draft_why(draft, "%s is not on the device.", draft_term(draft, TERM_HOST_MEMORY));
    draft_fix(draft,
              "pass a pointer from %s, and copy the data there with %s. Or use %s, which both "
              "sides can reach.",
              draft_term(draft, TERM_MALLOC), draft_term(draft, TERM_MEMCPY),
              draft_term(draft, TERM_MALLOC_MANAGED));
}

void explain_wild_pointer(Draft *draft)
{
    draft_message(draft, "%s is %s at 0x%" PRIx64 ", which is in no allocation",
                  draft->array.is_named ? draft->array.name : "memory", draft_done(draft->subject),
                  draft->facts->access.address);
    draft_access(draft, draft->subject);
    draft_why(draft,
              "the pointer was never set, was overwritten, or has a huge index added to it.");
    draft_fix(draft, "check that %s comes from %s, and how its index is computed.",
              pointer_name(draft), draft_term(draft, TERM_MALLOC));
}

void explain_write_to_constant(Draft *draft)
{
    draft_message(draft, "%s is written, but a kernel may only read it", draft->element);
    draft_access(draft, draft->subject);
    if (draft->record->memory.kind == MEMORY_REGISTERED) {
        draft_why(draft,
                  "the memory was registered with cudaHostRegisterReadOnly, so a GPU ends the "
                  "kernel here.");
        draft_fix(draft, "register it without that flag, or write to another buffer.");
        return;
    }
    draft_why(draft, "constant memory is read-only on the device, whatever a cast says.");
    draft_fix(draft, "set it from the host with %s, or declare it __device__.",
              draft_term(draft, TERM_MEMCPY_TO_SYMBOL));
}

void explain_atomic_on_local(Draft *draft)
{
    draft_message(draft, "an atomic is given the address of a local variable");
    draft_access(draft, draft->subject);
    draft_why(draft, "atomics work on global and shared memory only. Each thread has its own copy "
                     "of a local variable or an argument.");
    draft_fix(draft, "pass the address of the memory that the threads share, not of a copy. For a "
                     "thread's own variable, use plain arithmetic.");
}

static const char *local_name(const Draft *draft)
{
    const char *name = draft_text(draft, draft->record->memory.variable);
    return name ? phrase("local variable %s", name) : "local variable";
}

void explain_other_threads_local(Draft *draft)
{
    draft_message(draft, "a pointer to another thread's %s is used", local_name(draft));
    draft_access(draft, draft->subject);
    draft_label(draft, incident_spot(draft->incident, ROLE_USE),
                "its address leaves its thread here");
    draft_why(draft, "local memory is private. The same address means another variable in each "
                     "thread, so this one reaches its own, or nothing.");
    draft_fix(draft, "keep what threads share in shared or global memory, or pass on the value in "
                     "place of its address.");
}

void explain_local_that_is_gone(Draft *draft)
{
    const char *owner = symbols_plain_name(draft_text(draft, draft->record->memory.name));
    const Spot *stored = incident_spot(draft->incident, ROLE_USE);
    draft_message(draft, "a pointer to the %s of %s is used after %s", local_name(draft),
                  owner ?: "a function", stored ? "its launch has ended" : "that has returned");
    draft_access(draft, draft->subject);
    draft_label(draft, stored, "its address is stored here");
    draft_why(draft,
              "a local variable ends with its function, and its memory is then used for others.");
    draft_fix(
        draft,
        stored ? "keep what must outlive a launch in global memory."
               : "return the value, or let the caller own the variable and pass its address in.");
}

void explain_bad_function_pointer(Draft *draft)
{
    draft_message(draft, "%s calls through a pointer that is not a device function",
                  draft_kernel(draft));
    draft_label(draft, draft->subject, "called by %s", draft_who(draft, draft->subject));
    draft_why(draft,
              "a function's address that host code takes is of no use on the device. The "
              "same goes for the virtual functions of an object that host code constructed.");
    draft_fix(draft, "take the address, or construct the object, in device code. Or pass a functor "
                     "as a template argument.");
}

// free() and delete read their allocation header, which lies just before the pointer.
static bool diagnose_host_free(Draft *draft)
{
    Span line = source_line_tokens(draft->subject->at);
    const Token *call = span_find(line, "free") ?: span_find(line, "delete");
    if (!call || draft->record->memory.offset >= 0)
        return false;
    draft_message(draft, "%s is given %s, which is in device memory", call->text,
                  draft->array.name);
    draft_label(draft, draft->subject, "freed as host memory");
    draft_why(draft, "%s takes only what the host allocated. Anything else crashes the program.",
              call->text);
    draft_fix(draft, "call cudaFree.");
    return true;
}

void explain_device_pointer_on_host(Draft *draft)
{
    if (diagnose_host_free(draft))
        return;
    draft_message(draft, "host code %s %s, which is in device memory", draft_does(draft->subject),
                  draft->element);
    draft_access(draft, draft->subject);
    draft_why(
        draft,
        "a pointer from %s is an address on the device. On the host, using it crashes the program.",
        draft_term(draft, TERM_MALLOC));
    draft_fix(
        draft,
        "use a host array, and copy %s with %s. Or allocate with %s, which both sides can reach.",
        draft->subject->role == ROLE_READ ? "into it" : "from it", draft_term(draft, TERM_MEMCPY),
        draft_term(draft, TERM_MALLOC_MANAGED));
}

void explain_never_freed(Draft *draft)
{
    MemoryKind kind = draft->record->memory.kind;
    draft_message(draft, "%s is never freed", draft->array.name);
    draft_label(draft, draft->subject, "%s allocated here",
                phrase_bytes(draft->record->memory.size));
    draft_why(draft,
              "it stays taken until the program ends, which adds up if this runs many times.");
    draft_fix(draft, "call %s after its last use.",
              kind == MEMORY_PINNED  ? "cudaFreeHost"
              : kind == MEMORY_ARRAY ? "cudaFreeArray"
              : kind == MEMORY_HEAP  ? "free"
                                     : "cudaFree");
}
