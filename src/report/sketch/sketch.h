// Makes a finding's picture, once its words are final. A sketch shows what the record holds. What
// only the code says, such as where a barrier stands, has TONE_INFERRED. Its words name no CUDA
// call, so that they suit every language: the source lines beside them do that.
#pragma once

#include "report/explain/explain.h"

// Fills in draft->finding.picture.
void sketch(Draft *draft);

// --- For the sketches, and for an explainer whose diagnosis has amounts to show

void sketch_caption(Draft *draft, const char *format, ...) DRAFT_FORMAT(2); // adds a sentence

// Each adds a lane, and returns its number.
int sketch_lane(Draft *draft, const char *name, const char *detail);
int sketch_lane_of(Draft *draft, const Spot *spot); // its thread, its stream or the host
int sketch_memory(Draft *draft, const char *name);

// Adds a step at the line of `spot`, which may be NULL. The result is valid until the next step.
PictureStep *sketch_step(Draft *draft, int lane, int row, const Spot *spot, const char *text);
// The same for a step that is the mistake. An access gets its arrow.
PictureStep *sketch_fault(Draft *draft, int lane, int row, const Spot *spot, const char *text);

// Each adds the step in row 0 that all lanes take together.
void sketch_launch(Draft *draft);
void sketch_last_barrier(Draft *draft);
void sketch_bar(Draft *draft, const char *label, uint64_t amount, Tone tone);

// What the report says under the line of `spot`; else `otherwise`.
const char *sketch_label(const Draft *draft, const Spot *spot, const char *otherwise);

// races.c
void sketch_race(Draft *draft);
void sketch_streams(Draft *draft);
// waits.c
void sketch_waits(Draft *draft);
// arrays.c
void sketch_stray_access(Draft *draft);
void sketch_short_grid(Draft *draft);
void sketch_subscript(Draft *draft);
void sketch_stray_copy(Draft *draft);
void sketch_stray_texel(Draft *draft);
void sketch_misaligned(Draft *draft);
void sketch_unwritten_element(Draft *draft);
void sketch_unwritten_copy(Draft *draft);
// values.c
void sketch_way_of_value(Draft *draft);
// events.c
void sketch_bad_life(Draft *draft);
void sketch_leak(Draft *draft);
void sketch_bad_pointer(Draft *draft);
void sketch_unwritten_value(Draft *draft);
void sketch_types(Draft *draft);
void sketch_refusal(Draft *draft);
void sketch_stop(Draft *draft);
void sketch_redundancy(Draft *draft);
