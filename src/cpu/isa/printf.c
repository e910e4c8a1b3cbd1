// printf in a kernel. The arguments lie in a buffer, each at a multiple of its size. Each
// conversion is checked against what was stored there, and then left to the host's printf.
#include "cpu/isa/builtin.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/access.h"
#include "model/format.h"

#include <stdio.h>

enum { MOST_HELD = 1 << 20, WIDEST_FIELD = 1 << 16 };

static struct {
    pthread_mutex_t lock;
    char *text; // stb_ds array
} output = {.lock = PTHREAD_MUTEX_INITIALIZER};

void cpu_flush_output(void)
{
    pthread_mutex_lock(&output.lock);
    if (output.text) {
        fwrite(output.text, 1, arrlenu(output.text), stdout);
        fflush(stdout);
    }
    arrfree(output.text);
    pthread_mutex_unlock(&output.lock);
}

static void hold(const char *text, size_t length)
{
    pthread_mutex_lock(&output.lock);
    memcpy(arraddnptr(output.text, length), text, length);
    bool is_full = arrlen(output.text) > MOST_HELD;
    pthread_mutex_unlock(&output.lock);
    if (is_full)
        cpu_flush_output();
}

typedef struct {
    Warp *warp;
    const Op *op;
    uint32_t lane;
    const char *format;
    uint64_t buffer, offset;
    uint32_t taken; // arguments
    bool is_mismatched;
    FILE *text;
} Printing;

// --- Arguments

static void report_mismatch(Printing *printing, Conversion conversion)
{
    Block *block = printing->warp->block;
    uint64_t key = evidence_key(CAUSE_PRINTF_MISMATCH, printing->op, NULL);
    printing->is_mismatched = true;
    if (!evidence_is_new(block->worker, key, 1))
        return;

    Finding *finding = finding_new(CAUSE_PRINTF_MISMATCH);
    evidence_add_lane(finding, ROLE_CALL, printing->warp, printing->op, printing->lane);
    format_describe(printing->op->data, printing->taken, printing->format, conversion, finding);
    evidence_send(block->run, key, finding);
}

static uint64_t take(Printing *printing, Conversion conversion, OperandType type)
{
    printing->offset = ROUND_UP(printing->offset, type.bytes);
    uint8_t bytes[sizeof(uint64_t)] = {0};
    Poison poison = {0};
    bool is_there = true;
    for (uint32_t i = 0; i < type.bytes; i++)
        is_there &= access_peek(printing->warp, printing->op, printing->lane,
                                printing->buffer + printing->offset++, &bytes[i], &poison);

    if (!printing->is_mismatched &&
        (!is_there || format_disagrees(printing->op->data, printing->taken, type)))
        report_mismatch(printing, conversion);
    if (!printing->is_mismatched && poison.bits)
        taint_report(printing->warp, printing->op, printing->lane, poison, USE_PRINTED);
    printing->taken++;
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// --- Conversions

// The conversion for the host's printf: each `*` replaced by its value, and `length` as modifier.
static char *host_format(Printing *printing, Conversion conversion, const char *length)
{
    char *format = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&format, &size);
    for (const char *at = conversion.start; at < conversion.length; at++) {
        if (*at != '*') {
            fputc(*at, text);
            continue;
        }
        int32_t width = (int32_t)take(printing, conversion, FORMAT_STAR);
        fprintf(text, "%d", CLAMP(width, at[-1] == '.' ? 0 : -WIDEST_FIELD, WIDEST_FIELD));
    }
    fprintf(text, "%s%c", length, conversion.end[-1]);
    fclose(text);
    return format;
}

static void print_string(Printing *printing, const char *format, uint64_t address)
{
    const char *precision = format + strcspn(format, ".");
    char *string = builtin_string(printing->warp, printing->op, printing->lane, address,
                                  *precision ? strtoul(precision + 1, NULL, 10) : SIZE_MAX);
    fprintf(printing->text, format, address ? string : "(null)");
    arrfree(string);
}

static void print_conversion(Printing *printing, Conversion conversion)
{
    char letter = conversion.end[-1];
    OperandType type = format_wants(conversion);
    if (!type.bytes) {
        bool is_percent = letter == '%' && conversion.end > conversion.start + 1;
        fwrite(conversion.start, 1, is_percent ? 1 : conversion.end - conversion.start,
               printing->text);
        return;
    }
    bool is_integer = strchr("diouxX", letter), is_long = is_integer && type.bytes == 8;
    const char *shorter = !is_integer || *conversion.length != 'h' ? ""
                          : conversion.length[1] == 'h'            ? "hh"
                                                                   : "h";
    char *format = host_format(printing, conversion, is_long ? "ll" : shorter);
    uint64_t value = take(printing, conversion, type);

    if (letter == 's')
        print_string(printing, format, value);
    else if (type.is_float)
        fprintf(printing->text, format, BIT_CAST(f64, value));
    else if (type.bytes == 4)
        fprintf(printing->text, format, (uint32_t)value);
    else
        fprintf(printing->text, format, value);
    free(format);
}

// Returns how many arguments it took.
static uint32_t print(Warp *warp, const Op *op, uint32_t lane, FILE *text)
{
    char *format = builtin_string(warp, op, lane, mailbox_wide(warp, 0, lane), SIZE_MAX);
    Printing printing = {warp, op, lane, format, mailbox_wide(warp, 2, lane), .text = text};
    for (const char *at = format; *at;) {
        if (*at != '%') {
            fputc(*at++, text);
            continue;
        }
        Conversion conversion = format_parse(at);
        print_conversion(&printing, conversion);
        at = conversion.end;
    }
    arrfree(format);
    return printing.taken;
}

const Op *run_printf(Warp *warp, const Op *op)
{
    char *printed = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&printed, &length);
    FOR_LANES_IN (lane, warp->active)
        warp->slots[mailbox(0)].lane[lane] = print(warp, op, lane, text);
    taint_clear(warp, mailbox(0), warp->active);
    fclose(text);
    if (length)
        hold(printed, length);
    free(printed);
    return op + 1;
}
