// Text and shapes for every part of a picture, and the simplest part: bars.
#include "report/format/svg.h"

#include "report/phrase.h"

#include <ctype.h>

#define ELLIPSIS "\u2026"

enum { LINE_HEIGHT = 17, BASELINE = 13, ARROW_LENGTH = 8, ARROW_SPREAD = 5 };

// Sizes agree with html.css. Widths are in hundredths of the size, and err on the wide side.
static const struct {
    const char *style;
    int size, weight;
    bool is_fixed;
} fonts[] = {
    [FONT_STRONG] = {"strong", 13, 114, false},
    [FONT_SMALL] = {"small", 12, 100, false},
    [FONT_CODE] = {"code", 12, 100, true},
    [FONT_NAME] = {"name", 13, 100, true},
};

// --- Text

// In hundredths of a pixel, for the character that begins with this byte of UTF-8.
static int advance(uint8_t byte, Font font)
{
    int width = 63;
    if (byte >= 0x80)
        width = byte < 0xc0 ? 0 : byte < 0xe0 ? 75 : 125;
    else if (fonts[font].is_fixed)
        width = 61;
    else if (strchr(" fijlrt.,:;()[]'", byte))
        width = 37;
    else if (strchr("mwMW%@", byte))
        width = 100;
    else if (isupper(byte) || strchr("<>=+&#~^", byte))
        width = 80;
    return width * fonts[font].size * fonts[font].weight / 100;
}

int svg_text_width(const char *text, Font font)
{
    int64_t width = 0;
    for (; *text; text++)
        width += advance((uint8_t)*text, font);
    return (int)MIN(width / 100 + 1, INT16_MAX);
}

// The bytes of the characters that fit, which are at least one.
static size_t fitting_length(const char *text, Font font, int width)
{
    size_t length = 0;
    for (int used = 0; text[length]; length++) {
        int next = advance((uint8_t)text[length], font);
        used += next;
        if (next && length && used > 100 * width)
            break;
    }
    return length;
}

// A line ends before a blank if it can, else before a bracket or after an underscore.
static size_t line_length(const char *text, Font font, int width)
{
    size_t most = fitting_length(text, font, width);
    if (!text[most])
        return most;
    for (size_t length = most; length > 0; length--)
        if (text[length] == ' ')
            return length;
    for (size_t length = most; length > 0; length--)
        if (strchr("[(", text[length]) || strchr("_.", text[length - 1]))
            return length;
    return most;
}

void paragraph_add(Paragraph *paragraph, const char *text, Font font, int width, int most_lines)
{
    for (text = phrase_printable(text ?: ""); *text && most_lines > 0; most_lines--) {
        size_t length = line_length(text, font, width);
        bool is_cut = most_lines == 1 && text[length];
        if (is_cut)
            length = fitting_length(text, font, width - svg_text_width(ELLIPSIS, font));
        TextLine line = {phrase("%.*s%s", (int)length, text, is_cut ? ELLIPSIS : ""), font};
        arrput(paragraph->lines, line);
        paragraph->width = MAX(paragraph->width, svg_text_width(line.text, font));
        paragraph->height += LINE_HEIGHT;
        text += length + strspn(text + length, " ");
    }
}

void paragraph_draw(FILE *file, Paragraph *paragraph, int middle, int top)
{
    FOR_EACH (line, paragraph->lines) {
        markup(file, "<text class='%s' x='%d' y='%d'>%s</text>\n", fonts[line->font].style, middle,
               top + BASELINE, line->text);
        top += LINE_HEIGHT;
    }
    arrfree(paragraph->lines);
}

// --- Shapes

void svg_open(FILE *file, int room, int width, int height, const char *description)
{
    markup(
        file,
        "<svg class='%s' width='%d' height='%d' viewBox='0 0 %d %d' role='img' aria-label='%s'>\n",
        width > room + room / 8 ? "scrolls" : "shrinks", width, height, width, height, description);
}

void svg_box(FILE *file, const char *style, int x, int y, int width, int height)
{
    markup(file, "<rect class='%s' x='%d' y='%d' width='%d' height='%d'/>\n", style, x, y,
           MAX(width, 0), MAX(height, 0));
}

void svg_line(FILE *file, const char *style, int x1, int y1, int x2, int y2)
{
    markup(file, "<path class='%s' d='M%d %dL%d %d'/>\n", style, x1, y1, x2, y2);
}

void svg_arrow(FILE *file, const char *style, int x1, int y1, int x2, int y2)
{
    int right = (x2 > x1) - (x2 < x1), down = (y2 > y1) - (y2 < y1);
    int x = x2 - right * ARROW_LENGTH, y = y2 - down * ARROW_LENGTH;
    svg_line(file, phrase("shaft %s", style), x1, y1, x, y);
    markup(file, "<path class='tip %s' d='M%d %dL%d %dL%d %dz'/>\n", style, x2, y2,
           x + down * ARROW_SPREAD, y + right * ARROW_SPREAD, x - down * ARROW_SPREAD,
           y - right * ARROW_SPREAD);
}

// --- Bars

void svg_bars(FILE *file, const PictureBar *bars, int width)
{
    enum { BAR_HEIGHT = 14, PITCH = 44, SHORTEST = 2, LONGEST = 520 };
    width = MIN(width, LONGEST);
    int64_t largest = 1;
    FOR_EACH (bar, bars)
        largest = MAX(largest, bar->amount);

    svg_open(file, width, width, (int)arrlen(bars) * PITCH, "amounts, to scale");
    int top = 0;
    FOR_EACH (bar, bars) {
        Paragraph label = {0};
        paragraph_add(&label, phrase("%s: %" PRId64, bar->label, bar->amount), FONT_SMALL, width,
                      1);
        markup(file, "<g class='from-left'>");
        paragraph_draw(file, &label, 1, top);
        markup(file, "</g>");
        int length = (int)((double)bar->amount / (double)largest * (width - 2));
        svg_box(file, phrase("cell %s", picture_tone_name(bar->tone)), 1, top + LINE_HEIGHT + 2,
                MAX(length, SHORTEST), BAR_HEIGHT);
        top += PITCH;
    }
    markup(file, "</svg>\n");
}
