// The third stage: an incident put into words. Each cause has an explainer, which sets the message,
// labels the lines that matter, and says why it is wrong and how to repair it. It goes by what was
// observed and what the source says, and claims no more than those show.
#pragma once

#include "report/infer/array.h"
#include "report/phrase.h"
#include "report/report.h"

ReportFinding explain(const Incident *incident);

// --- For the explainers

// What an explainer reads, and the finding that it writes.
typedef struct {
    const Incident *incident;
    const Finding *record;
    const Facts *facts;
    const Spot *subject;
    const Spot *partner; // the second access of a race; the subject if the record has only one
    Dialect dialect;
    Array array;         // as the subject sees it
    const char *element; // the element in question: "tile[3][7]"
    ReportFinding finding;
} Draft;

#define DRAFT_FORMAT(index) __attribute__((format(printf, index, index + 1)))

void draft_message(Draft *draft, const char *format, ...) DRAFT_FORMAT(2);
void draft_note(Draft *draft, const char *format, ...) DRAFT_FORMAT(2);
void draft_why(Draft *draft, const char *format, ...) DRAFT_FORMAT(2);
void draft_fix(Draft *draft, const char *format, ...) DRAFT_FORMAT(2);

// Shows the line of a spot, if there is one. The first labelled line heads the report.
void draft_label(Draft *draft, const Spot *spot, const char *format, ...) DRAFT_FORMAT(3);
// Labels an access with who made it: "written by thread 3 of block 1".
void draft_access(Draft *draft, const Spot *spot);
// Labels each ROLE_WAIT with the threads that wait there.
void draft_waits(Draft *draft);

const char *draft_text(const Draft *draft, Text text);       // of the record; NULL if it is empty
const char *draft_term(const Draft *draft, Term term);       // in the dialect of the program
const char *draft_who(const Draft *draft, const Spot *spot); // "thread 3 of block 1", "cudaMemcpy"
const char *draft_where(const Draft *draft, const Spot *spot);    // "on line 18"
const char *draft_kernel(const Draft *draft);                     // its name, or "the kernel"
const char *draft_call(const Draft *draft);                       // "cudaFree", or "the call"
const char *draft_inside(const Draft *draft, const Spot *spot);   // ", inside memcpy", or ""
const char *draft_stream(const Spot *spot);                       // "stream 2", or "its stream"
const char *draft_done(const Spot *spot);                         // "read", "written"
const char *draft_does(const Spot *spot);                         // "reads", "writes"
const char *draft_on_device(const Draft *draft, uint64_t device); // "after cudaSetDevice(1)"
const char *draft_use(const Draft *draft); // of an uninitialized value: "decides a branch"

// After the explainer: puts advice for the caller in place of advice on a library's own kernel.
void explain_library_call(Draft *draft);
// Likewise: words a finding in a Triton kernel by its programs, offsets and masks.
void explain_in_programs(Draft *draft);
void triton_advise_on_mask(Draft *draft, const char *tensor);
// Likewise: adds what only the script's tensors show.
void explain_in_tensors(Draft *draft);
// Notes how to build the program so that the report has its lines, if it lacks some.
void explain_missing_lines(Draft *draft);
const char *draft_way_to_optimize(const Draft *draft); // " or --optimize", or ""

// The explainers, by the file that holds them, with the causes that each one covers.
// clang-format off
#define EXPLAINERS(X) \
    /* races/races.c */ \
    X(GLOBAL_RACE, race) X(SHARED_RACE, race) X(SAME_VALUE, same_value) \
    X(VOLATILE_FOR_SYNC, volatile_for_sync) \
    X(VOLATILE_PEEK, volatile_for_sync) X(DROPPED_LOAD, dropped_load) \
    X(SHUFFLED_LOAD, shuffled_load) \
    /* races/hand_overs.c */ \
    X(READER_LACKS_FENCE, reader_lacks_fence) \
    /* races/async.c */ \
    X(RESULT_IN_FLIGHT, result_in_flight) X(PRODUCT_UNFENCED, product_unfenced) \
    X(PHASE_NEVER_ENDS, phase_never_ends) \
    /* hopper.c */ \
    X(PEER_NOT_STARTED, peer_not_started) X(PEER_MAY_HAVE_EXITED, peer_may_have_exited) \
    X(EXIT_IN_FLIGHT, exit_in_flight) X(NO_SUCH_PEER, no_such_peer) \
    X(BULK_MISALIGNED, bulk_misaligned) X(BAD_TENSOR_MAP, bad_tensor_map) \
    X(TENSOR_MAP_ON_STACK, tensor_map_on_stack) \
    /* hardware.c */ \
    X(STALE_LOAD, stale_load) X(SHARED_LESS_ALIGNED, shared_less_aligned) \
    X(WRONG_SPACE, wrong_space) X(BAD_STRING, bad_string) X(STACK_OVERFLOW, stack_overflow) \
    /* streams.c */ \
    X(UNORDERED_STREAMS, unordered_streams) X(HOST_TOO_EARLY, host_too_early) \
    X(UPLOAD_UNDER_WAY, upload_under_way) X(UPLOAD_NOT_AWAITED, upload_under_way) \
    X(STARTED_EARLY, started_early) \
    X(ATOMICS_ACROSS_DEVICES, atomics_across_devices) X(FLAG_ACROSS_DEVICES, flag_across_devices) \
    X(FENCE_ACROSS_DEVICES, fence_across_devices) \
    /* waits.c */ \
    X(DIFFERENT_BARRIERS, different_barriers) X(LANE_NOT_IN_MASK, lane_not_in_mask) \
    X(MASK_LANES_ABSENT, mask_lanes_absent) X(ENDLESS_SPIN, endless_spin) \
    X(ENDLESS_LOOP, endless_loop) X(BLOCKS_DO_NOT_FIT, blocks_do_not_fit) \
    X(BARRIER_NEVER_FILLS, barrier_never_fills) X(STILL_RUNNING, still_running) \
    /* bounds.c */ \
    X(ACCESS_OUTSIDE, access_outside) X(HOST_ACCESS_OUTSIDE, access_outside) \
    X(COPY_OUTSIDE, copy_outside) \
    /* subscripts.c */ \
    X(INDEX_OUTSIDE, index_outside) X(INDEX_WRAPS, index_wraps) \
    /* grid.c */ \
    X(GRID_FALLS_SHORT, short_grid) \
    /* host.c */ \
    X(REDZONE_WRITTEN, redzone_written) \
    /* pointers.c */ \
    X(ACCESS_AFTER_FREE, after_free) X(HOST_ACCESS_AFTER_FREE, after_free) \
    X(COPY_AFTER_FREE, after_free) X(DOUBLE_FREE, double_free) \
    X(OUTSIDE_STREAM_LIFE, outside_stream_life) X(ACCESS_MISALIGNED, misaligned) \
    X(NULL_POINTER, null_pointer) X(HOST_POINTER, host_pointer) X(WILD_POINTER, wild_pointer) \
    X(WRITE_TO_CONSTANT, write_to_constant) X(DEVICE_POINTER_ON_HOST, device_pointer_on_host) \
    X(ATOMIC_ON_LOCAL, atomic_on_local) X(BAD_FUNCTION_POINTER, bad_function_pointer) \
    X(OTHER_THREADS_LOCAL, other_threads_local) X(LOCAL_OF_ENDED_LAUNCH, local_that_is_gone) \
    X(LOCAL_OF_RETURNED_CALL, local_that_is_gone) X(NEVER_FREED, never_freed) \
    /* floats.c */ \
    X(NOT_FINITE, not_finite) X(SUM_IN_ANY_ORDER, sum_in_any_order) \
    /* overflow.c */ \
    X(WRAPPED_NUMBER, wrapped) X(WRAPPED_OFFSET, wrapped) \
    /* routines.c */ \
    X(OPERAND_OUTSIDE, operand_outside) X(OPERAND_NULL, operand_elsewhere) \
    X(OPERAND_NOT_ON_DEVICE, operand_elsewhere) X(OPERAND_NOT_ON_HOST, operand_not_on_host) \
    X(OPERAND_MISALIGNED, operand_misaligned) X(OPERANDS_OVERLAP, operands_overlap) \
    X(SCALAR_OF_OTHER_SIZE, scalar_of_other_size) X(CONSTANT_SET_ELSEWHERE, constant_set_elsewhere) \
    X(OPERAND_UNWRITTEN, operand_unwritten) X(ROUTINE_REFUSED, routine_refused) \
    /* devices.c */ \
    X(OTHER_DEVICES_MEMORY, other_devices_memory) X(OPERAND_ON_OTHER_DEVICE, other_devices_operand) \
    X(OTHER_DEVICES_STREAM, other_devices_stream) X(OTHER_DEVICES_KERNEL, other_devices_kernel) \
    X(OTHER_DEVICES_EVENT, other_devices_event) X(TIME_ACROSS_DEVICES, time_across_devices) \
    X(OTHER_DEVICES_HANDLE, other_devices_handle) \
    /* textures.c */ \
    X(NO_SUCH_OBJECT, no_such_object) X(OBJECT_DESTROYED, object_destroyed) \
    X(SURFACE_OUTSIDE, surface_outside) X(FETCH_AFTER_WRITE, fetch_after_write) \
    X(OTHER_DEVICES_OBJECT, other_devices_object) \
    /* uninitialized.c */ \
    X(UNWRITTEN_MEMORY, unwritten_memory) X(UNSET_VARIABLE, unset_variable) \
    X(ABSENT_LANE, absent_lane) X(NOTHING_WRITTEN, unwritten_copy) \
    X(PARTLY_WRITTEN, unwritten_copy) X(INDEX_NEVER_USED, index_never_used) \
    /* types.c */ \
    X(ARGUMENT_COUNT, argument_count) X(ARRAY_TYPE, array_type) X(SCALAR_TYPE, scalar_type) \
    X(NOT_CONTIGUOUS, not_contiguous) X(FETCHED_TYPE, fetched_type) X(NARROW_LONG, narrow_long) \
    X(FORTRAN_ORDER, fortran_order) X(ARGUMENT_OFFSET, argument_offset) \
    /* tensors.c */ \
    X(WRITE_BEYOND_VIEW, beyond_view) X(READ_BEYOND_VIEW, beyond_view) \
    X(STRIDES_IGNORED, strides_ignored) X(FREED_IN_USE, freed_in_use) \
    /* capacity.c */ \
    X(OVER_CAPACITY, over_capacity) \
    /* calls.c */ \
    X(PRINTF_MISMATCH, printf_mismatch) X(TOO_MANY_THREADS, too_many_threads) \
    X(DIMENSION_TOO_LARGE, dimension_too_large) X(EMPTY_LAUNCH, empty_launch) \
    X(SHARED_NEEDS_OPT_IN, shared_needs_opt_in) X(SHARED_TOO_LARGE, shared_too_large) \
    X(COOPERATIVE_TOO_LARGE, cooperative_too_large) X(WRONG_DIRECTION, wrong_direction) \
    X(PITCH_BELOW_WIDTH, pitch_below_width) X(NOT_DEVICE_MEMORY, not_device_memory) \
    X(CAPTURE_SPOILED, capture_spoiled) X(COPY_OVERLAPS, copy_overlaps) \
    X(STATIC_SHARED_TOO_LARGE, static_shared_too_large) X(COPY_OF_HEAP, copy_of_heap) \
    X(CONSTANTS_TOO_LARGE, constants_too_large) X(COPY_TO_READ_ONLY, copy_to_read_only) \
    X(BAD_FREE, bad_free) X(CALL_REFUSED, call_refused) X(ASSERTION_FAILED, assertion_failed) \
    X(TRAP, trap) X(GRID_SYNC_NOT_COOPERATIVE, grid_sync_not_cooperative) \
    /* refusals.c */ \
    X(UNSUPPORTED, not_checked) X(LEFT_UNCHECKED, not_checked) X(DEVICES_COUNTED, not_checked)
// clang-format on

// NOLINTBEGIN(readability-redundant-declaration): some explainers cover several causes
#define X(cause, name) void explain_##name(Draft *draft);
EXPLAINERS(X)
#undef X
// NOLINTEND(readability-redundant-declaration)
