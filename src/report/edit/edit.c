// Writes edits in the style of the code around them: on lines of their own where the statement has
// its lines to itself, and else within its line.
#include "report/edit/edit.h"

#include "report/edit/layout.h"
#include "report/phrase.h"
#include "report/source/branches.h"

static SourceText text_of(const Statement *statement)
{
    return source_text(statement->span.source);
}

static const Token *last_token(const Statement *statement)
{
    return statement->span.end - 1;
}

static void add(Edit **edits, SourceText text, uint32_t begin, uint32_t end, const char *code,
                int order)
{
    arrput(*edits, ((Edit){text.path, begin, end, code, order}));
}

// Where insertions meet, what ends a statement goes first, from the innermost outwards, and then
// what begins one, inwards. The odd numbers between are for braces.
static int order_before(const Statement *statement)
{
    return 2 * (int)statement->depth;
}

static int order_after(const Statement *statement)
{
    return -order_before(statement);
}

// The file's encoding is not known, so only ASCII is written.
static bool can_write(Span place, const char *code)
{
    if (span_is_empty(place) || !code)
        return false;
    for (const char *at = code; *at; at++)
        if ((uint8_t)*at >= 0x80)
            return false;
    SourceText text = source_text(place.source);
    if (strlen(text.bytes) != text.size) // a patch cannot hold a zero byte
        return false;
    const Token *first = place.begin;
    return first->is_python || !first->string ||
           source_string_takes(place.source, first->string, code);
}

// A statement that can have neighbours, and that is the same statement whichever way each #if goes.
static bool is_editable(const Statement *statement, const char *code)
{
    if (!statement || !statement->parent || !can_write(statement->span, code))
        return false;
    const Token *first = statement->span.begin, *last = last_token(statement);
    if (statement->is_python)
        return statement->kind != STATEMENT_ELSE && !token_is(first, "elif");
    if (statement->kind >= STATEMENT_FUNCTION || statement->kind == STATEMENT_ELSE ||
        statement->parent->kind == STATEMENT_SCOPE || !token_is_any(last, "; }"))
        return false;
    const Source *source = statement->span.source;
    bool may_be_body = !branch_is_within(source, first->branch, first[-1].branch) &&
                       !branches_exclude(source, first->branch, first[-1].branch) &&
                       !token_is_any(first - 1, "; { }");
    bool may_go_on = last[1].branch != last->branch && token_is(last + 1, "else");
    return first->branch == last->branch && !may_be_body && !may_go_on;
}

static const char *terminated(const Statement *place, const char *code)
{
    return place->is_python || ends_with(code, "}") || ends_with(code, ";") ? code
                                                                            : phrase("%s;", code);
}

static const char *as_lines(const Statement *place, const char *code, const char *indent)
{
    const char *newline = layout_newline(text_of(place), place->span.begin->offset), *lines = "";
    for (const char *rest = code; *rest; rest += *rest == '\n') {
        lines = phrase("%s%s", lines, indent);
        for (; *rest == '\t'; rest++)
            lines = phrase("%s%s", lines, layout_indent_step(place));
        int length = (int)strcspn(rest, "\n");
        lines = phrase("%s%.*s%s", lines, length, rest, newline);
        rest += length;
    }
    return lines;
}

// NULL where Python needs lines for it.
static const char *within_line(const Statement *place, const char *code)
{
    if (place->is_python)
        return strchr(code, '\n') || starts_with(code, "if ") ? NULL : code;
    char *line = phrase("%s", terminated(place, code)), *to = line;
    for (const char *from = line; *from; from++)
        if (*from != '\t')
            *to++ = (char)(*from == '\n' ? ' ' : *from);
    *to = '\0';
    return line;
}

static void add_lines_after(Edit **edits, SourceText text, const Token *token, const char *lines,
                            int order)
{
    uint32_t at = layout_next_line(text, token_end(token));
    if (at == layout_line_end(text, token_end(token))) { // the file lacks a final newline
        const char *newline = layout_newline(text, at);
        lines = phrase("%s%.*s", newline, (int)(strlen(lines) - strlen(newline)), lines);
    }
    add(edits, text, at, at, lines, order);
}

// Where the lines of a statement begin, with the pragmas that belong to it. False if it does not
// begin a line, or an #if stands between it and a pragma.
static bool find_first_line(const Statement *statement, uint32_t *begin)
{
    SourceText text = text_of(statement);
    const Token *first = statement->span.begin;
    *begin = layout_line_begin(text, first->offset);
    bool is_in_reach = true;
    for (uint32_t at = *begin; !statement->is_python && at > token_end(first - 1);) {
        uint32_t above =
            layout_line_begin(text, at - 1 - (at > 1 && starts_with(text.bytes + at - 2, "\r\n")));
        if (above >= at || above < token_end(first - 1))
            break;
        at = above;
        const char *line = text.bytes + at + strspn(text.bytes + at, " \t");
        if (*line != '#')
            continue;
        if (!starts_with(line + 1 + strspn(line + 1, " \t"), "pragma"))
            is_in_reach = false;
        else if (is_in_reach)
            *begin = at;
        else
            return false;
    }
    return layout_begins_line(text, first);
}

static bool has_own_lines(const Statement *statement, uint32_t *begin)
{
    return find_first_line(statement, begin) &&
           layout_ends_line(text_of(statement), last_token(statement));
}

// The first or last line has other code, and no pragma is in the way.
static bool can_edit_within_line(const Statement *statement)
{
    uint32_t begin;
    SourceText text = text_of(statement);
    bool begins_line = layout_begins_line(text, statement->span.begin);
    return !begins_line || (find_first_line(statement, &begin) &&
                            begin == layout_line_begin(text, statement->span.begin->offset));
}

// A braceless body gets its closing brace on a line of its own, or else after it on its line.
static bool is_braced_by_lines(const Statement *body)
{
    uint32_t begin;
    const Token *first = body->span.begin;
    return has_own_lines(body, &begin) && first[-1].branch == first->branch;
}

static bool add_braces(Edit **edits, const Statement *body)
{
    if (!body->is_braceless_body)
        return true;
    SourceText text = text_of(body);
    const Token *first = body->span.begin, *last = last_token(body);
    if (is_braced_by_lines(body)) {
        const char *indent = layout_indent(text, body->parent->span.begin->offset);
        add(edits, text, token_end(first - 1), token_end(first - 1), " {", order_before(body) - 1);
        add_lines_after(edits, text, last, as_lines(body, "}", indent), order_after(body) + 1);
        return true;
    }
    if (!can_edit_within_line(body))
        return false;
    add(edits, text, first->offset, first->offset, "{ ", order_before(body) - 1);
    add(edits, text, token_end(last), token_end(last), " }", order_after(body) + 1);
    return true;
}

static bool takes_lines_beside(const Statement *statement)
{
    return statement->is_braceless_body
               ? is_braced_by_lines(statement)
               : layout_begins_line(text_of(statement), statement->span.begin);
}

static const char *lines_beside(const Statement *statement, const char *code)
{
    return as_lines(statement, terminated(statement, code),
                    layout_indent(text_of(statement), statement->span.begin->offset));
}

bool edit_insert_before(Edit **edits, const Statement *statement, const char *code)
{
    if (!is_editable(statement, code))
        return false;
    uint32_t at;
    const char *inserted = within_line(statement, code);
    if (takes_lines_beside(statement) && find_first_line(statement, &at)) {
        inserted = lines_beside(statement, code);
    } else if (inserted && can_edit_within_line(statement)) {
        at = statement->span.begin->offset;
        inserted = phrase(statement->is_python ? "%s; " : "%s ", inserted);
    } else {
        return false;
    }
    if (!add_braces(edits, statement))
        return false;
    add(edits, text_of(statement), at, at, inserted, order_before(statement));
    return true;
}

bool edit_insert_after(Edit **edits, const Statement *statement, const char *code)
{
    if (!is_editable(statement, code))
        return false;
    SourceText text = text_of(statement);
    const Token *last = last_token(statement);
    bool takes_lines = takes_lines_beside(statement) && layout_ends_line(text, last);
    const char *inserted = within_line(statement, code);
    if ((!takes_lines && !inserted) || !add_braces(edits, statement))
        return false;
    if (takes_lines) {
        add_lines_after(edits, text, last, lines_beside(statement, code), order_after(statement));
    } else {
        const char *format = !statement->is_python ? " %s" : last->size ? " %s;" : "; %s";
        add(edits, text, token_end(last), token_end(last), phrase(format, inserted),
            order_after(statement));
    }
    return true;
}

// Next to a brace, for a body that is empty or whose nearest statement is under an #if of its own.
static bool insert_at_brace(Edit **edits, const Statement *owner, bool is_last, const char *code)
{
    if (!owner->close || owner->open->branch != owner->close->branch || owner->is_python ||
        !can_write(owner->span, code))
        return false;
    SourceText text = text_of(owner);
    const char *indent =
        phrase("%s%s", layout_indent(text, owner->span.begin->offset), layout_indent_step(owner));
    const char *lines = as_lines(owner, terminated(owner, code), indent);
    int order = order_before(owner) + 2;
    if (is_last && layout_begins_line(text, owner->close)) {
        uint32_t at = layout_line_begin(text, owner->close->offset);
        add(edits, text, at, at, lines, -order);
    } else if (!is_last && layout_ends_line(text, owner->open)) {
        add_lines_after(edits, text, owner->open, lines, order);
    } else {
        uint32_t at = is_last ? owner->close->offset : token_end(owner->open);
        add(edits, text, at, at, phrase(" %s ", within_line(owner, code)), order);
    }
    return true;
}

static bool has_body(const Statement *owner)
{
    return owner && owner->kind >= STATEMENT_IF && owner->kind != STATEMENT_SWITCH &&
           owner->kind != STATEMENT_SCOPE;
}

bool edit_insert_first(Edit **edits, const Statement *owner, const char *code)
{
    if (!has_body(owner))
        return false;
    const Statement *first = owner->children ? owner->children[0] : NULL;
    if (first && owner->is_python && first->span.begin->string) // a docstring stays first
        return edit_insert_after(edits, first, code);
    if (first && (!owner->open || first->span.begin->branch == owner->open->branch))
        return edit_insert_before(edits, first, code);
    return insert_at_brace(edits, owner, false, code);
}

bool edit_insert_last(Edit **edits, const Statement *owner, const char *code)
{
    if (!has_body(owner))
        return false;
    const Statement *last = owner->children ? arrlast(owner->children) : NULL;
    if (last && (!owner->close || last_token(last) + 1 == owner->close) &&
        (!owner->close || last_token(last)->branch == owner->close->branch) &&
        edit_insert_after(edits, last, code))
        return true;
    return insert_at_brace(edits, owner, true, code);
}

// No directive lies among its tokens.
static bool is_unbroken(Span span)
{
    SourceText text = source_text(span.source);
    for (const Token *token = span.begin + 1; token < span.end && !token->is_python; token++) {
        uint32_t gap = token_end(token - 1);
        if (memchr(text.bytes + gap, '#', token->offset - gap))
            return false;
    }
    return true;
}

bool edit_remove(Edit **edits, const Statement *statement)
{
    if (!is_editable(statement, "") || !is_unbroken(statement->span))
        return false;
    SourceText text = text_of(statement);
    uint32_t begin = statement->span.begin->offset, end = token_end(last_token(statement)), line;
    const char *filler = statement->is_braceless_body ? "{}" : "";
    if (statement->is_python &&
        (!has_own_lines(statement, &line) || arrlen(statement->parent->children) == 1))
        filler = last_token(statement)->size ? "pass;" : "pass";
    if (!*filler && has_own_lines(statement, &line))
        add(edits, text, line, layout_next_line(text, end), "", 0);
    else if (can_edit_within_line(statement))
        add(edits, text, begin, end + (*filler ? 0 : strspn(text.bytes + end, " \t")), filler, 0);
    else
        return false;
    return true;
}

// Any name before an initializer, or after a comma, may be one that it declares.
bool edit_declares_name_used_in(const Statement *statement, Span rest)
{
    if (statement->kind != STATEMENT_DECLARATION)
        return false;
    for (const Token *token = statement->span.begin; token < statement->span.end; token++) {
        if (token_is_name(token) && token_is_any(token + 1, "= , ; [ ( {") &&
            span_find(rest, token->text))
            return true;
        if (token_is(token, "="))
            token = token_expression_end(token);
        else if (token_is_any(token, "( [ {"))
            token = token_closing(token);
    }
    return false;
}

static const char *indented(SourceText text, uint32_t begin, uint32_t end, const char *step)
{
    const char *lines = "";
    for (uint32_t at = begin, next; at < end; at = next) {
        next = layout_next_line(text, at);
        const char *line = text.bytes + at;
        bool stays = *line == '#' || at + strspn(line, " \t") == layout_line_end(text, at);
        lines = phrase("%s%s%.*s", lines, stays ? "" : step, (int)(MIN(next, end) - at), line);
    }
    return lines;
}

bool edit_guard(Edit **edits, const Statement *first, const Statement *last, const char *condition)
{
    if (!is_editable(first, condition) || !is_editable(last, "") || first->parent != last->parent ||
        first->span.begin > last->span.begin ||
        first->span.begin->branch != last->span.begin->branch)
        return false;
    const Statement *parent = first->parent;
    const Statement *scope = first->is_python ? tree_enclosing(parent, STATEMENT_FUNCTION) : NULL;
    Span run = span_part(first->span, first->span.begin, last->span.end);
    Span rest = span_part(run, run.end, (scope ?: parent)->span.end);
    FOR_EACH (child, parent->children)
        if ((*child)->span.begin >= run.begin && (*child)->span.end <= run.end &&
            edit_declares_name_used_in(*child, rest))
            return false;
    if (parent->kind == STATEMENT_SWITCH && first != last) // a label may lie between
        return false;
    for (const Token *token = run.begin; first->is_python && token < run.end; token++)
        if (token->string) // whose lines must keep their indentation
            return false;

    SourceText text = text_of(first);
    uint32_t begin, end = token_end(run.end - 1);
    bool is_short = !first->is_python && first == last && first->kind <= STATEMENT_JUMP;
    if (!is_short && takes_lines_beside(first) && find_first_line(first, &begin) &&
        layout_ends_line(text, run.end - 1)) {
        if (!add_braces(edits, first))
            return false;
        const char *indent = layout_indent(text, run.begin->offset);
        const char *head = phrase(first->is_python ? "if %s:" : "if (%s) {", condition);
        end = layout_line_end(text, end);
        const char *tail =
            first->is_python ? "" : phrase("%s%s}", layout_newline(text, end), indent);
        add(edits, text, begin, end,
            phrase("%s%s%s", as_lines(first, head, indent),
                   indented(text, begin, end, layout_indent_step(first)), tail),
            0);
        return true;
    }
    if (first->is_python || !can_edit_within_line(first) || !add_braces(edits, first))
        return false;
    begin = run.begin->offset;
    add(edits, text, begin, end,
        phrase(is_short ? "if (%s) %.*s" : "if (%s) { %.*s }", condition, (int)(end - begin),
               text.bytes + begin),
        0);
    return true;
}

bool edit_interrupt_if(Edit **edits, const Statement *last, const char *code)
{
    const Statement *guard = last->parent;
    const char *condition = span_text(guard->condition);
    SourceText text = text_of(last);
    if (!is_editable(last, code) || !is_editable(guard, condition) || !last->next ||
        guard->is_braceless_body || !is_unbroken(guard->condition) ||
        last->span.begin->branch != guard->span.begin->branch ||
        !layout_begins_line(text, guard->span.begin) || !layout_ends_line(text, last_token(last)))
        return false;
    bool has_own_brace = guard->open && layout_begins_line(text, guard->open);
    const char *lines = guard->is_python ? phrase("%s\nif %s:", code, condition)
                                         : phrase("}\n%s;\nif (%s)%s{", code, condition,
                                                  has_own_brace ? "\n" : " ");
    add_lines_after(edits, text, last_token(last),
                    as_lines(guard, lines, layout_indent(text, guard->span.begin->offset)),
                    order_after(last) + 1);
    return true;
}

bool edit_replace(Edit **edits, Span span, const char *text)
{
    if (!can_write(span, text) || !is_unbroken(span))
        return false;
    add(edits, source_text(span.source), span.begin->offset, token_end(span.end - 1), text, 0);
    return true;
}

bool edit_surround(Edit **edits, Span span, const char *before, const char *after)
{
    if (!can_write(span, before) || !can_write(span, after) || !is_unbroken(span))
        return false;
    // As a replacement, so that two repairs of one expression are seen to overlap.
    SourceText text = source_text(span.source);
    uint32_t begin = span.begin->offset, end = token_end(span.end - 1);
    add(edits, text, begin, end,
        phrase("%s%.*s%s", before, (int)(end - begin), text.bytes + begin, after), 0);
    return true;
}

bool edit_include(Edit **edits, const Statement *user, const char *header)
{
    if (!user || user->is_python || !can_write(user->span, header))
        return false;
    SourceText text = text_of(user);
    const Token *place = user->span.begin, *last = NULL;
    const Statement *outermost = user;
    while (outermost->parent && outermost->parent->parent)
        outermost = outermost->parent;
    Span directives = source_directives(user->span.source);
    for (const Token *token = directives.begin; token < directives.end; token++) {
        if (!token_is(token, "include") || !token_is(token - 1, "#") ||
            token->offset > outermost->span.begin->offset || token->string != place->string ||
            !branch_is_within(user->span.source, place->branch, token->branch))
            continue;
        const char *name = text.bytes + token[1].offset + 1;
        if (*token[1].text && starts_with(name, header) && strchr(">\"", name[strlen(header)]))
            return true;
        for (last = token; *last[1].text;)
            last++;
    }
    const char *line = as_lines(user, phrase("#include <%s>", header), "");
    if (last && layout_ends_line(text, last)) {
        add_lines_after(edits, text, last, line, 0);
    } else if (!place->string) { // a string may be compiled within extern "C"
        uint32_t at = layout_line_begin(text, 0);
        add(edits, text, at, at, line, 0);
    } else {
        return false;
    }
    return true;
}
