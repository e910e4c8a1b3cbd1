// A finding's picture as plain data: what is to be shown, with no geometry. sketch.c makes it from
// what was observed, picture.c saves and restores it, and svg.h draws it. It has up to three parts:
//
//     a timeline   lanes side by side, with time running down: who did what, in which order
//     strips       arrays, or the lanes of a warp, with ranges of their cells marked
//     bars         amounts to compare, such as what was asked for and its limit
//
// docs/html.md describes the same fields for users. All arrays are stb_ds arrays.
#pragma once

#include "base/base.h"

#include <jansson.h>

enum {
    PICTURE_MAX_ITEMS = 32, // in any one of its arrays, and rows in its timeline
    NO_LANE = -1,
};

// clang-format off
#define PICTURE_TONES(X) \
    X(PLAIN, "plain") \
    X(GOOD, "good")           /* as it should be */ \
    X(FAULT, "fault")         /* the mistake itself */ \
    X(UNWRITTEN, "unwritten") \
    X(INFERRED, "inferred")   /* the code says so, but the record does not */

#define PICTURE_ACTS(X) \
    X(OTHER, "other") \
    X(READ, "read") X(WRITE, "write") X(UPDATE, "update") /* of the timeline's memory */ \
    X(ALLOCATE, "allocate") X(FREE, "free")               /* likewise */ \
    X(BARRIER, "barrier") \
    X(STOP, "stop")                                       /* its lane gets no further */
// clang-format on

#define X(name, ...) TONE_##name,
typedef enum { PICTURE_TONES(X) TONE_COUNT } Tone;
#undef X

#define X(name, ...) ACT_##name,
typedef enum { PICTURE_ACTS(X) ACT_COUNT } Act;
#undef X

typedef struct {
    const char *name;   // "thread 3", "the host", "tile[4]"
    const char *detail; // "of block 1", or NULL
    bool is_memory;     // the lane that the others read and write
    bool is_off_limits; // memory that the others may not use, or that is not there
} PictureLane;

typedef struct {
    int lane; // NO_LANE if all lanes take it together
    int row;  // steps of one row are unordered
    int to;   // the lane that it starts or signals to, or NO_LANE
    Act act;
    Tone tone;
    const char *text;
    const char *place, *source; // "line 9" and its text; each may be NULL
} PictureStep;

typedef struct {
    int64_t first, last; // may lie outside the strip
    Tone tone;
    const char *label;
} PictureMark;

// A line between two cells, such as the array's end.
typedef struct {
    int64_t before; // the cell that follows it
    const char *label;
} PictureBorder;

typedef struct {
    const char *title;
    int64_t length;
    int64_t columns;        // of a row; 0 if it is one row
    PictureMark *marks;     // a later mark covers an earlier one
    PictureBorder *borders; // in order; only a strip of one row shows them
} PictureStrip;

typedef struct {
    const char *label;
    int64_t amount;
    Tone tone;
} PictureBar;

typedef struct {
    const char *caption; // how to read it; NULL if there is no picture
    PictureLane *lanes;
    PictureStep *steps;
    const char *unordered; // if nothing orders the steps at fault, the words that say so
    PictureStrip *strips;
    PictureBar *bars;
} Picture;

const char *picture_tone_name(Tone tone);

json_t *picture_to_json(const Picture *picture); // NULL if there is none
// False if it is malformed or past the limits. A picture that passes is safe to draw.
bool picture_from_json(json_t *object, Picture *picture);
