#include "report/edit/pipeline.h"

#include "report/phrase.h"
#include "report/source/statement.h"

// The last statement that uses the stage, among those that follow `opener` in its block.
static const Statement *last_use(const Statement *opener, bool is_producer)
{
    const Statement *last = NULL;
    for (const Statement *each = opener->next; each; each = each->next) {
        if (span_find(each->span, "return break continue goto") ||
            (!is_producer && span_find(each->span, "producer_acquire")))
            return NULL;
        if (is_producer && span_find(each->span, "consumer_wait"))
            break;
        last = !is_producer || span_find(each->span, "memcpy_async") ? each : last;
    }
    return last;
}

// After the work that each `object.opener()` of the function begins.
static void write_calls(PipelineGap *gap, Span function)
{
    bool is_written = true, is_producer = starts_with(gap->opener, "producer");
    for (const Token *token = function.begin; token < function.end; token++) {
        if (!token_is(token, gap->opener))
            continue;
        const Statement *call = tree_holding(span_part(function, token, token + 1));
        const char *object = call && call->kind == STATEMENT_SIMPLE
                                 ? span_text(span_part(function, call->span.begin, token))
                                 : NULL;
        is_written = is_written && object &&
                     edit_insert_after(&gap->edits, last_use(call, is_producer),
                                       phrase("%s%s()", object, gap->missing));
    }
    if (!is_written)
        arrfree(gap->edits);
}

PipelineGap pipeline_gap_at(Point wait)
{
    static const PipelineGap gaps[] = {
        {"consumer_wait", "producer_commit", "producer_acquire", NULL},
        {"producer_acquire", "consumer_release", "consumer_wait", NULL},
    };
    Span line = source_line_tokens(wait);
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        PipelineGap gap = gaps[i];
        const Token *call = span_find(line, gap.wait);
        // Other libraries have calls of these names, which take a state.
        if (!call || !token_is(call + 1, "(") || !token_is(call + 2, ")") ||
            span_find(source_whole(line.source), gap.missing) ||
            !span_find(statement_function(wait), gap.opener))
            continue;
        write_calls(&gap, statement_function(wait));
        return gap;
    }
    return (PipelineGap){0};
}
