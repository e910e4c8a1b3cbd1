// Spells the fences, commits and waits for bulk copies and warpgroup products.
#include "report/edit/sync.h"
#include "report/phrase.h"

static bool uses_libcu_ptx(const SyncEdit *edit)
{
    Span file = source_whole(edit->statement->span.source);
    for (const Token *token = file.begin + 2; token < edit->statement->span.begin; token++)
        if (token_is(token, "ptx") && token_is(token - 1, "::") && token_is(token - 2, "cuda"))
            return true;
    return false;
}

static const char *as_asm(const char *instruction, const char *outputs)
{
    return phrase("asm volatile(\"%s;\" %s \"memory\")", instruction,
                  outputs ? phrase(": %s ::", outputs) : ":::");
}

const char *sync_accumulators(const SyncEdit *edit)
{
    const Statement *product = sync_statement_on(edit, edit->change->twin_line);
    const Token *colon = product && token_is_any(product->span.begin, "asm __asm__")
                             ? span_find(product->span, ":")
                             : NULL;
    Span rest = colon ? span_part(product->span, colon + 1, product->span.end) : (Span){0};
    Span outputs = span_part(rest, rest.begin, span_find(rest, ": ::") ?: rest.begin);
    return !span_is_empty(outputs) && !span_find(outputs, "\"=f\" \"=r\"") &&
                   sync_names_mean_same(outputs, product, edit)
               ? span_text(outputs)
               : NULL;
}

const char *sync_operation_code(const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    if (!edit->statement || edit->statement->is_python)
        return NULL;
    bool has_calls = change->agent != AGENT_PRODUCT && uses_libcu_ptx(edit);
    if (change->kind == CHANGE_PROXY_FENCE)
        return has_calls ? "cuda::ptx::fence_proxy_async()" : as_asm("fence.proxy.async", NULL);
    GroupInstructions group = group_instructions(change->agent);
    const char *commit =
        has_calls ? "cuda::ptx::cp_async_bulk_commit_group()" : as_asm(group.commit, NULL);
    if (change->kind == CHANGE_COMMIT)
        return commit;
    const char *wait = has_calls
                           ? phrase("cuda::ptx::cp_async_bulk_wait_group%s(cuda::ptx::n32_t<0>())",
                                    change->agent == AGENT_GROUP_READ ? "_read" : "")
                           : as_asm(phrase("%s 0", group.wait), sync_accumulators(edit));
    return change->commits ? phrase("%s;\n%s", commit, wait) : wait;
}
