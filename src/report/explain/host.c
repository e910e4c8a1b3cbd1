// Mistakes in host code: the wrong buffer for a copy, an input that it does not fill, and a store
// past the end of pinned or managed memory that was seen only afterwards.
#include "report/explain/host.h"

#include "report/edit/sizes.h"
#include "report/infer/host_buffer.h"
#include "report/sketch/sketch.h"

// --- The buffer of a copy

// The one `&name` in the copy's statement; else empty.
static Span address_taken(const Draft *draft)
{
    const Statement *statement = tree_at(draft->subject->at);
    Span code = statement ? statement->span : (Span){0}, found = {0};
    for (const Token *token = code.begin; token < code.end; token++) {
        if (!token_is(token, "&") || !token_is(token + 1, draft->array.name) ||
            !token_is_any(token + 2, ", )"))
            continue;
        if (found.begin)
            return (Span){0};
        found = span_part(code, token, token + 2);
    }
    return found;
}

static bool diagnose_address_of_handle(Draft *draft, Declaration declared)
{
    const char *name = draft->array.name;
    bool is_vector = strstr(declared.type ?: "", "vector<") && !declared.pointers;
    Span taken = address_taken(draft);
    if (draft->record->memory.kind != MEMORY_HOST_VARIABLE || span_is_empty(taken) ||
        (declared.rank && !declared.is_parameter) ||
        !(is_vector || declared.pointers || declared.rank))
        return false;
    const char *right = is_vector ? phrase("%s.data()", name) : name;
    draft_why(draft, "&%s is the address of the %s itself, not of %s.", name,
              is_vector ? "vector" : "pointer", is_vector ? "its elements" : "what it points to");
    draft_fix(draft, "pass %s.", right);
    edit_replace(&draft->finding.edits, taken, right);
    return true;
}

// Whether the block is allocated for one element of an array: `rows[i] = new ...`,
// `rows[i].resize`. A block that only lacks its sizeof is no row.
static bool is_one_row(const Draft *draft)
{
    const Spot *made = draft->incident->allocation;
    uint64_t size = draft->record->memory.size;
    if (draft->record->memory.kind != MEMORY_HOST_HEAP || !made || draft->record->memory.offset ||
        draft->facts->range.bytes % size)
        return false;
    Span line = source_line_tokens(made->at);
    const Token *call = host_buffer_allocator(made);
    if (call && !token_is(call, "new") && !span_find(line, "sizeof"))
        return false;
    for (const Token *token = line.begin; token < line.end; token++) {
        bool is_assigned = call && token_is(token + 1, "=") && token < call;
        bool is_resized = token_is(token + 1, ".") && token_is_any(token + 2, "resize assign");
        bool is_nested = !call && token_is(token, "vector") && token_is(token + 1, "<") &&
                         (token_is(token + 2, "vector") ||
                          (token_is(token + 2, "std") && token_is(token + 4, "vector")));
        if (is_nested || (token_is(token, "]") && (is_assigned || is_resized)))
            return true;
    }
    return false;
}

static bool diagnose_one_row(Draft *draft)
{
    if (!is_one_row(draft))
        return false;
    draft_label(draft, draft->incident->allocation, "this allocates each row by itself");
    draft_why(draft, "the copy starts in one row and runs on as if the next one followed it, but "
                     "each row is an allocation of its own.");
    draft_fix(draft, "keep all rows in one array, indexed by row * width + column. Or copy each "
                     "row by itself.");
    return true;
}

static bool diagnose_array_of_rows(Draft *draft, Declaration declared)
{
    bool is_heap = draft->record->memory.kind == MEMORY_HOST_HEAP;
    bool holds_rows = declared.pointers > is_heap || strstr(declared.type ?: "", "vector<");
    if (!holds_rows || draft->array.is_scalar)
        return false;
    draft_why(
        draft,
        "%s holds where its rows are, not their elements. Each row is an allocation of its own, "
        "and a copy does not follow pointers.",
        draft->array.name);
    draft_fix(draft,
              "keep all rows in one array, indexed by row * width + column. Or copy each row "
              "by itself.");
    return true;
}

// `new float(n)` is one float, whose value is n.
static bool diagnose_new_of_one(Draft *draft, const Token *call)
{
    const Token *opening = call;
    while (*opening->text && !token_is_any(opening, "( [ { ;"))
        opening++;
    uint64_t each = draft->array.element_size;
    if (!token_is(call, "new") || !token_is(opening, "(") || token_is(opening + 1, ")") ||
        draft->record->memory.size != each)
        return false;
    Span line = source_line_tokens(draft->incident->allocation->at);
    Span value = span_part(line, opening + 1, token_closing(opening));
    const char *count = span_text(value);
    draft_label(draft, draft->incident->allocation, "this allocates one %s", draft->array.type);
    draft_why(draft, "with parentheses, new makes a single %s, whose value is %s.",
              draft->array.type, count);
    draft_fix(draft, "write new %s[%s], and free it with delete[].", draft->array.type, count);
    return true;
}

static bool diagnose_calloc_of_bytes(Draft *draft, const Token *call)
{
    const Spot *made = draft->incident->allocation;
    const MemoryFacts *memory = &draft->record->memory;
    const char *each = size_of_element(draft->incident, &draft->array);
    if (!token_is(call, "calloc") || !each ||
        draft->facts->range.bytes != memory->size * draft->array.element_size)
        return false;
    Span count = statement_argument(made->at, "calloc", 0),
         size = statement_argument(made->at, "calloc", 1);
    if (declaration_trace(count, "sizeof") || declaration_trace(size, "sizeof"))
        return false;
    const char *right = declaration_evaluate(size) == 1 ? each : size_times(size, 1, each);
    draft_label(draft, made, "this asks for %s", phrase_bytes(memory->size));
    draft_why(draft, "calloc is not told the size of an element, so there is room for only %s.",
              array_count(&draft->array, draft->array.length));
    draft_fix(draft, "pass %s as its second argument.", right);
    if (allocation_is_for_one(draft->incident))
        edit_replace(&draft->finding.edits, size, right);
    return true;
}

bool diagnose_host_buffer(Draft *draft)
{
    if (!memory_kind_is_pageable(draft->record->memory.kind))
        return false;
    draft_note(draft, "CUDA does not check the host's side of a copy. Here %s was copied",
               draft->facts->range.pitch ? "nothing" : "only the part that fits");
    Declaration declared = host_buffer_declaration(draft->incident);
    const Token *call = draft->record->memory.kind == MEMORY_HOST_HEAP
                            ? host_buffer_allocator(draft->incident->allocation)
                            : NULL;
    return diagnose_address_of_handle(draft, declared) || diagnose_array_of_rows(draft, declared) ||
           diagnose_one_row(draft) ||
           (call && (diagnose_new_of_one(draft, call) || diagnose_calloc_of_bytes(draft, call)));
}

void explain_past_variable_length(Draft *draft)
{
    const char *name = draft->array.name;
    draft->finding.notes = NULL; // they state a size
    draft_message(draft, "%s covers %s, but %s has room for at most %" PRIu64, draft_call(draft),
                  phrase_bytes(draft->facts->range.bytes), name, draft->record->memory.size);
    draft_label(draft, draft->subject, "this runs past the end of %s", name);
    draft_note(draft, "an optimized build does not record the size of a variable-length array. "
                      "Build without -O to see it");
    draft_why(
        draft,
        "the copy's size is not that of %s, and CUDA does not check the host's side of a copy.",
        name);
    draft_fix(draft, "make %s as large as what is copied, or copy only its own size.", name);
}

// --- Inputs that the host does not fill

// How to have the allocation give zeros, with the edit if `edits` is given.
static const char *way_to_clear(const Spot *made, Edit **edits)
{
    const Token *call = host_buffer_allocator(made);
    Span line = call ? source_line_tokens(made->at) : (Span){0};
    if (call && token_is(call, "malloc") && token_is(call + 1, "(")) {
        if (edits)
            edit_replace(edits, span_part(line, call, call + 2), "calloc(1, ");
        return "calloc";
    }
    const Token *opening = call ? span_find(span_part(line, call, line.end), "[ ;") : NULL;
    if (!opening || !token_is(call, "new") || !token_is(opening, "[") ||
        !token_is(token_closing(opening) + 1, ";"))
        return "memset";
    if (edits)
        edit_surround(edits, span_part(line, call, token_closing(opening) + 1), "", "()");
    return "() after the brackets of new";
}

static bool is_reserved(const Spot *made)
{
    const Token *call = made ? span_find(source_line_tokens(made->at), "reserve") : NULL;
    return call && token_is_any(call - 1, ". ->") && !host_buffer_allocator(made);
}

static void explain_unset_local(Draft *draft, const Spot *upload, bool is_partial)
{
    const char *name = host_buffer_copied(upload, COPY_SOURCE) ?: "the variable";
    draft_label(draft, upload, "this copies it from a local variable that nothing has written");
    draft_why(draft, "a local variable starts with whatever is on the stack, and a copy takes that "
                     "along. It is often zeros by chance, so this can seem to work.");
    if (is_partial)
        draft_fix(draft,
                  "fill all of %s before the copy. Check the limit of the code that fills it, and "
                  "that it sets each member of a struct.",
                  name);
    else
        draft_fix(draft,
                  "give %s its values before the copy. For a sum that starts at zero, declare it "
                  "with = {}.",
                  name);
}

static bool diagnose_unfilled_upload(Draft *draft, bool is_partial, bool is_sum)
{
    const Spot *upload = incident_spot(draft->incident, ROLE_UPLOAD);
    const Spot *made = incident_spot(draft->incident, ROLE_HOST_ALLOCATION);
    if (!upload)
        return false;
    bool is_script = point_is_python(upload->at);
    if (!made && !is_script) {
        explain_unset_local(draft, upload, is_partial);
        return true;
    }
    const char *name = (is_script ? NULL : host_buffer_allocated(made).name) ?: "the host's array";
    const char *allocator =
        made ? made->entry ?: dialect_call(draft->dialect, made->operation) : NULL;
    draft_label(draft, upload, "this copies it from host memory that nothing has written");
    draft_label(draft, made, "that memory is allocated here");
    if (is_reserved(made)) {
        draft_why(draft, "reserve makes room for elements, but creates none.");
        if (is_partial)
            draft_fix(draft, "copy and use only size() elements, or call resize before the copy.");
        else
            draft_fix(draft,
                      "call resize in place of reserve, and give %s its values before the copy.",
                      name);
        return true;
    }
    draft_why(draft,
              "%s does not clear memory, and a copy takes along whatever is there. That is often "
              "zeros by chance, so this can seem to work.",
              allocator ?: "np.empty");
    if (is_partial) {
        draft_fix(draft,
                  "fill all of %s before the copy. Check the limit of the code that fills it, that "
                  "it sets each member of a struct, and that a size in bytes is not a number of "
                  "elements.",
                  name);
        return true;
    }
    bool is_own = made && strcmp(made->at.function ?: "", upload->at.function ?: "") == 0;
    bool is_sure = is_sum && is_own && draft->facts->unwritten.filling == FILLING_NONE;
    draft_fix(draft, "give %s its values before the copy. For a sum that starts at zero, use %s.",
              name,
              is_script && !made ? "np.zeros"
              : is_script        ? "fill(0)"
                                 : way_to_clear(made, is_sure ? &draft->finding.edits : NULL));
    return true;
}

bool diagnose_unfilled_by_host(Draft *draft, bool is_partial, bool is_sum)
{
    if (diagnose_unfilled_upload(draft, is_partial, is_sum))
        return true;
    MemoryKind kind = draft->record->memory.kind;
    if ((kind != MEMORY_MANAGED && kind != MEMORY_PINNED) || !is_partial)
        return false;
    draft_fix(draft, "fill all of it before the launch. Check the limit of the host's loop or the "
                     "kernel that fills it, that it sets each member of a struct, and that a size "
                     "in bytes is not a number of elements.");
    return true;
}

// --- Overruns by host code

static bool passes(Point call, Span argument)
{
    const Token *name = argument.end - argument.begin == 1 && token_is_name(argument.begin)
                            ? span_find(source_line_tokens(call), argument.begin->text)
                            : NULL;
    return name && token_is_any(name - 1, "( ,") && token_is_any(name + 1, ", )");
}

bool host_loop_counts_bytes(const Draft *draft)
{
    const Spot *access = draft->subject;
    if (!access->on_host)
        return false;
    Span size = array_size_argument(draft->incident);
    const Statement *statement = tree_at(access->at);
    const Statement *loop = statement ? tree_enclosing(statement, STATEMENT_LOOP) : NULL;
    const Token *less = loop ? span_find(loop->condition, "< !=") : NULL;
    if (!less)
        return false;
    Span limit = span_part(loop->condition, less + 1, loop->condition.end);
    bool is_given = limit.end - limit.begin == 1 && access->callers &&
                    declaration_find(access->at, limit.begin->text).is_parameter &&
                    passes(*access->callers, size);
    return is_given || (uint64_t)declaration_evaluate(limit) == draft->record->memory.size ||
           strcmp(span_text(limit) ?: "", span_text(size) ?: "?") == 0;
}

// The function that a mention is a whole argument of, unless that is CUDA's or a kernel; else NULL.
static const Token *host_function_given(const Mention *mention)
{
    const Token *token = mention->whole.begin;
    if (mention->is_element || !token_is_any(token - 1, "( ,") ||
        !token_is_any(mention->whole.end, ", )"))
        return NULL;
    while (*token->text && !token_is_any(token, "; { }") &&
           !(token_is(token, "(") && token_closing(token) >= mention->whole.end))
        token--;
    bool is_call = token_is(token, "(") && token_is_name(token - 1);
    return is_call && !starts_with(token[-1].text, "cu") ? token - 1 : NULL;
}

// The one line of a function of this file that stores through the argument's parameter; else 0.
static uint32_t store_in_callee(Point call, const Token *function, const Mention *argument)
{
    uint32_t index = 0, line = 0, lines = 0;
    for (const Token *at = function + 2; at < argument->whole.begin;
         at = token_expression_end(at) + 1)
        index++;
    Declaration parameter =
        declaration_of_parameter((Point){call.file, function->text, function->line}, index);
    const Statement *definition =
        parameter.name ? tree_at((Point){call.file, NULL, parameter.line}) : NULL;
    if (!definition)
        return 0;
    Mention *mentions = statement_mentions(definition->span, parameter.name);
    FOR_EACH (mention, mentions)
        if (mention->assignment && mention->is_element && mention->whole.begin->line != line) {
            line = mention->whole.begin->line;
            lines++;
        }
    arrfree(mentions);
    return lines == 1 ? line : 0;
}

// The lines that may have stored to the array between its allocation and the call that found the
// redzone changed, as an stb_ds array.
static Spot *possible_stores(const Draft *draft)
{
    static const Place unseen = {.role = ROLE_WRITE, .parameter = NO_PARAMETER};
    const Spot *made = draft->incident->allocation,
               *found = incident_spot(draft->incident, ROLE_CALL);
    if (!made || !draft->array.host_name)
        return NULL;
    Span function = statement_function(made->at);
    bool ends_early = found && statement_function(found->at).begin == function.begin &&
                      found->at.line > made->at.line;
    Span between = span_part(function, source_line_tokens(made->at).end,
                             ends_early ? source_line_tokens(found->at).begin : function.end);
    Mention *mentions = statement_mentions(between, draft->array.host_name);
    Spot *stores = NULL;
    FOR_EACH (mention, mentions) {
        const Token *callee = host_function_given(mention);
        Spot store = {&unseen, ROLE_WRITE, made->at, .on_host = true};
        store.at.line = mention->whole.begin->line;
        uint32_t inner = callee ? store_in_callee(store.at, callee, mention) : 0;
        if (inner) {
            arrput(store.callers, store.at);
            store.at = (Point){made->at.file, callee->text, inner};
        }
        if ((callee || (mention->assignment && mention->is_element)) &&
            (!stores || arrlast(stores).at.line != store.at.line))
            arrput(stores, store);
    }
    arrfree(mentions);
    return stores;
}

void explain_redzone_written(Draft *draft)
{
    enum { MOST_SHOWN = 4 };
    static const Place nowhere = {.role = ROLE_WRITE, .parameter = NO_PARAMETER};
    static const Spot unknown = {&nowhere, ROLE_WRITE, .on_host = true};
    const char *name = draft->array.name;
    Spot *stores = possible_stores(draft);
    if (arrlen(stores) == 1) {
        draft_note(draft,
                   "the changed bytes were found later. This line is taken from the code: it "
                   "is the only store to %s since its allocation",
                   name);
    } else {
        for (ptrdiff_t i = 0; i < MIN(arrlen(stores), MOST_SHOWN); i++)
            draft_label(draft, &stores[i], "this may be the store, which was not seen");
        draft_label(draft, incident_spot(draft->incident, ROLE_CALL),
                    "the bytes after %s were changed before this call", name);
        draft_label(draft, draft->incident->allocation, "allocated here");
    }
    draft->subject = arrlen(stores) == 1 ? stores : &unknown;
    explain_access_outside(draft);
}
