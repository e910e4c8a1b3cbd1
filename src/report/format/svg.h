// Draws the parts of a picture as SVG within a page. Lengths are in pixels, and all colours and
// fonts come from classes in html.css. SVG does not wrap text, so that is done here, by estimate.
#pragma once

#include "report/format/markup.h"
#include "report/picture.h"

// Each writes one <svg> element, laid out to fit `width` if it can.
void svg_timeline(FILE *file, const Picture *picture, int width);
void svg_strip(FILE *file, const PictureStrip *strip, int width);
void svg_bars(FILE *file, const PictureBar *bars, int width);

// --- For those three

typedef enum { FONT_STRONG, FONT_SMALL, FONT_CODE, FONT_NAME } Font;

typedef struct {
    const char *text;
    Font font;
} TextLine;

// Wrapped lines, one below the other.
typedef struct {
    TextLine *lines; // stb_ds array
    int width, height;
} Paragraph;

int svg_text_width(const char *text, Font font);

// Adds `text`, if it is not NULL. What does not fit into `most_lines` becomes an ellipsis.
void paragraph_add(Paragraph *paragraph, const char *text, Font font, int width, int most_lines);
// Centred on `middle`. This frees its lines.
void paragraph_draw(FILE *file, Paragraph *paragraph, int middle, int top);

// A drawing far wider than its `room` scrolls, since it would be unreadable if it shrank.
void svg_open(FILE *file, int room, int width, int height, const char *description);
void svg_box(FILE *file, const char *style, int x, int y, int width, int height);
void svg_line(FILE *file, const char *style, int x1, int y1, int x2, int y2);
// Horizontal or vertical, with its head at (x2, y2).
void svg_arrow(FILE *file, const char *style, int x1, int y1, int x2, int y2);
