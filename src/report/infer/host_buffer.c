// Reads the line that allocates the block.
#include "report/infer/host_buffer.h"

#include "report/phrase.h"
#include "report/source/statement.h"
#include "report/source/symbols.h"

const Token *host_buffer_allocator(const Spot *made)
{
    static const char allocators[] = "malloc calloc realloc aligned_alloc new";
    Span line = made ? source_line_tokens(made->at) : (Span){0};
    const Token *call = span_find(line, allocators);
    return call && !span_find(span_part(line, call + 1, line.end), allocators) ? call : NULL;
}

static Declaration vector_on_line(Point at)
{
    Span line = source_line_tokens(at);
    Declaration *candidates = NULL;
    for (const Token *token = line.begin; token < line.end; token++) {
        Declaration declared = declaration_find(at, token_is_name(token) ? token->text : NULL);
        const char *opening = strstr(declared.type ?: "", "vector<");
        if (!opening || !token_is_any(token + 1, "( { . ="))
            continue;
        opening += strlen("vector<");
        declared.type = phrase("%.*s", (int)strlen(opening) - 1, opening);
        declared.pointers = 1;
        arrput(candidates, declared);
    }
    return declaration_only(candidates);
}

Declaration host_buffer_allocated(const Spot *made)
{
    if (!made)
        return (Declaration){0};
    const Token *call = host_buffer_allocator(made), *equals = call;
    if (!call)
        return vector_on_line(made->at);
    while (*equals->text && !token_is_any(equals, "= ; { }"))
        equals--;
    if (!token_is(equals, "=") || !token_is_name(equals - 1))
        return (Declaration){0};
    if (!token_is_any(equals - 2, ". ->"))
        return declaration_find(made->at, equals[-1].text);

    // A member's declaration is out of reach, but a cast or new gives its type.
    Span line = source_line_tokens(made->at);
    const Token *first = equals - 1;
    while (token_is_any(first - 1, ". ->") && token_is_name(first - 2))
        first -= 2;
    const char *type = NULL;
    if (token_is(equals + 1, "(") && token_is(call - 1, ")") && token_is(call - 2, "*"))
        type = span_text(span_part(line, equals + 2, call - 2));
    else if (token_is(call, "new") && token_is(call + 2, "["))
        type = call[1].text;
    return (Declaration){
        .name = span_text(span_part(line, first, equals)), .type = type, .pointers = 1};
}

Declaration host_buffer_declaration(const Incident *incident)
{
    if (incident->record->memory.kind == MEMORY_HOST_HEAP)
        return host_buffer_allocated(incident->allocation);
    const char *name = symbols_plain_name(incident_text(incident, incident->record->memory.name));
    // A helper that makes the copy may have a parameter of the same name.
    Declaration declared = declaration_find(incident->subject->at, name);
    FOR_EACH (caller, incident->subject->callers) {
        Declaration outer = declaration_find(*caller, name);
        if (outer.name && (!declared.name || declared.is_parameter))
            declared = outer;
    }
    declared.name = name;
    return declared;
}

const char *host_buffer_copied(const Spot *copy, CopySide side)
{
    static const char calls[] = "cudaMemcpy cudaMemcpyAsync cudaMemcpyToSymbol "
                                "cudaMemcpyFromSymbol cuMemcpyHtoD cuMemcpyDtoH";
    if (!word_is_any(copy->operation ?: "", calls))
        return NULL;
    return statement_variable(statement_argument(copy->at, copy->operation, side));
}
