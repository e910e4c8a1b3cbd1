// What is observed decides which axes need a check, and against what number. The source only
// supplies names for those.
#include "report/edit/guard.h"

#include "report/phrase.h"

// --- The indices

Span subscript_of(Span subscripts, uint32_t number)
{
    const Token *opening = span_is_empty(subscripts) ? NULL : subscripts.begin;
    for (; opening && token_is_any(opening, "[ ,"); number--) {
        const Token *end = token_expression_end(opening + 1);
        if (!number)
            return span_part(subscripts, opening + 1, end);
        opening = end;
    }
    return (Span){0};
}

static bool has_member(Span value, const char *object, char axis)
{
    const Token *token = span_find(value, object);
    return token && token_is(token + 1, ".") && token_is(token + 2, phrase("%c", axis));
}

// The variable that is set to blockIdx * blockDim + threadIdx of an axis, and to nothing more.
static Span grid_variable(const Statement *kernel, char axis)
{
    Mention *mentions = statement_mentions(kernel->span, NULL);
    Span found = {0};
    FOR_EACH (mention, mentions) {
        Span value = mention->value;
        const Token *plus = span_find(value, "+"), *star = span_find(value, "*");
        if (span_is_empty(found) && !mention->is_element && plus &&
            has_member(value, "blockIdx", axis) && has_member(value, "threadIdx", axis) &&
            !span_find(span_part(value, plus + 1, value.end), "+") &&
            !span_find(value, "- / % << >> ? ( [") && star &&
            !span_find(span_part(value, star + 1, value.end), "*"))
            found = mention->whole;
    }
    arrfree(mentions);
    return found;
}

// In Python, one statement may set several names.
static bool is_set_here(const Token *name)
{
    if (token_is_any(name - 1, ". ->"))
        return false;
    if (token_is_any(name - 1, "++ --") || token_is_any(name + 1, "= += -= *= /= %= <<= >>= ++ --"))
        return true;
    while (name->is_python && token_is(name + 1, ",") && token_is_name(name + 2))
        name += 2;
    return name->is_python && token_is_any(name + 1, "= in");
}

// Moves the check's place past the statements that set the names in `text`.
static void place_after_names(BoundsCheck *check, Span text, const Statement *access)
{
    Span body = check->kernel->span;
    for (const Token *name = text.begin; name < text.end; name++) {
        if (!token_is_name(name) || token_is(name - 1, "."))
            continue;
        uint32_t settings = 0;
        for (const Token *token = body.begin; token < body.end; token++) {
            if (!token_is(token, name->text) || !is_set_here(token))
                continue;
            const Statement *setter = tree_holding(span_part(body, token, token + 1));
            check->has_place &= ++settings == 1 && setter && setter->parent == check->kernel &&
                                setter->kind <= STATEMENT_DECLARATION &&
                                setter->span.end <= access->span.begin;
            if (setter && (!check->after || setter->span.begin > check->after->span.begin))
                check->after = setter;
        }
    }
}

// --- The counts

static bool is_integer(Argument argument)
{
    return argument.size >= sizeof(int16_t) && argument.size <= sizeof(int64_t);
}

bool launch_has_argument(const LaunchFacts *launch, uint64_t lowest, uint64_t highest)
{
    for (uint32_t i = 0; i < MIN(launch->argument_count, FINDING_MAX_ARGUMENTS); i++)
        if (is_integer(launch->arguments[i]) && launch->arguments[i].value >= lowest &&
            launch->arguments[i].value <= highest)
            return true;
    return false;
}

// The names of the kernel's integer parameters, by their positions; NULL for the others.
static const char *integer_parameter(const Incident *incident, uint32_t index)
{
    Declaration declared = declaration_of_parameter(incident->kernel, index);
    bool is_scalar = !declared.pointers && !declared.rank && declaration_type_size(declared.type);
    return is_scalar && is_integer(incident->record->launch.arguments[index]) ? declared.name
                                                                              : NULL;
}

// A macro or a global constant of the allocation's size, that the kernel can see.
static const char *constant_with(const Incident *incident, uint64_t count)
{
    Span size = array_size_argument(incident);
    if (span_is_empty(size) || !point_shares_file(incident->allocation->at, incident->kernel) ||
        point_is_python(incident->kernel))
        return NULL;
    Declaration *candidates = NULL;
    for (const Token *name = size.begin; name < size.end; name++) {
        if (!token_is_name(name) ||
            (uint64_t)declaration_evaluate(span_part(size, name, name + 1)) != count)
            continue;
        Span macro = source_macro(size.source, name->text);
        Declaration global = declaration_find(incident->kernel, name->text);
        bool is_visible =
            span_is_empty(macro)
                ? global.name && !global.is_parameter &&
                      global.line == declaration_find(incident->allocation->at, name->text).line &&
                      span_find(
                          source_line_tokens((Point){incident->kernel.file, NULL, global.line}),
                          "const constexpr")
                : macro.begin->line < incident->kernel.line;
        if (is_visible)
            arrput(candidates, ((Declaration){.name = name->text}));
    }
    return declaration_only(candidates).name;
}

// The kernel's name for a count. A matrix may be square: then its width is the parameter that the
// index is multiplied by, and its height is the one that it is not.
static const char *count_name(const Incident *incident, uint64_t count, Span index, bool is_inner)
{
    const LaunchFacts *launch = &incident->record->launch;
    uint32_t parameters = MIN(launch->argument_count, FINDING_MAX_ARGUMENTS);
    Declaration *equal = NULL, *fitting = NULL, *products = NULL;
    for (uint32_t i = 0; i < parameters; i++) {
        const char *name = integer_parameter(incident, i);
        if (name && launch->arguments[i].value == count) {
            arrput(equal, ((Declaration){.name = name}));
            if ((declaration_trace(index, name) != NULL) == is_inner)
                arrput(fitting, ((Declaration){.name = name}));
        }
        for (uint32_t j = i + 1; name && j < parameters; j++)
            if (integer_parameter(incident, j) &&
                (__uint128_t)launch->arguments[i].value * launch->arguments[j].value == count)
                arrput(products, ((Declaration){.name = phrase("%s * %s", name,
                                                               integer_parameter(incident, j))}));
    }
    bool has_equal = equal != NULL;
    const char *only = declaration_only(equal).name, *chosen = declaration_only(fitting).name,
               *product = declaration_only(products).name;
    return has_equal ? only ?: chosen : product ?: constant_with(incident, count);
}

// --- What the access fills

enum { MOST_INDIRECTIONS = 4 };

// A shared array of C++ or Numba, or a pointer into one.
static bool is_shared_name(Point use, const char *name, int indirections)
{
    Declaration declared = declaration_find(use, name);
    Span value = declared.value;
    if (declared.is_static)
        return span_find(source_line_tokens((Point){use.file, NULL, declared.line}), "__shared__");
    if (point_is_python(use) && span_find(value, "shared"))
        return true;
    for (const Token *token = value.begin; token < value.end; token++)
        if (declared.pointers && token_is_name(token) && indirections < MOST_INDIRECTIONS &&
            is_shared_name(use, token->text, indirections + 1))
            return true;
    return false;
}

static void find_filled(BoundsCheck *check, const Array *array, const Indexing *indexing)
{
    const Spot *spot = indexing->access;
    Span load = array_mention(array, spot).whole;
    const Statement *statement = tree_holding(load);
    const Statement *function = statement ? tree_enclosing(statement, STATEMENT_FUNCTION) : NULL;
    if (!function)
        return;
    Span rest = span_part(load, statement->span.end, function->span.end);
    Mention *targets = statement_mentions(statement->span, NULL);
    FOR_EACH (target, targets) {
        // An update, as in sum += a[i] or top = max(top, a[i]), may be skipped.
        if (!target->assignment || strcmp(target->assignment, "=") != 0 ||
            load.begin < target->value.begin || load.end > target->value.end ||
            span_find(target->value, target->name))
            continue;
        // A helper sees shared memory as a parameter, with an element for each thread of a block.
        bool is_staged = spot->callers && indexing->profile && indexing->profile->synchronizes &&
                         declaration_trace(target->subscripts, "threadIdx") &&
                         !declaration_trace(target->subscripts, GRID_WORDS);
        bool is_shared = is_staged || is_shared_name(spot->at, target->name, 0);
        bool is_variable = !target->is_element || declaration_find(spot->at, target->name).rank;
        if (is_shared || (is_variable && span_find(rest, target->name))) {
            check->filled = target->name;
            check->fills_shared |= is_shared;
            check->load = load;
            check->value = target->value;
        }
    }
    arrfree(targets);
}

// --- The check

static void add_test(BoundsCheck *check, Span index, const char *count, bool is_python)
{
    const char *passes = phrase("%s < %s", span_text(index), count),
               *fails = phrase("%s >= %s", span_text(index), count);
    check->passes = check->passes
                        ? phrase("%s %s %s", check->passes, is_python ? "and" : "&&", passes)
                        : passes;
    check->fails =
        check->fails ? phrase("%s %s %s", check->fails, is_python ? "or" : "||", fails) : fails;
}

// Every axis of the array that threads are spread over is checked, as Python programs do.
static bool add_python_tests(BoundsCheck *check, const Array *array, const Indexing *indexing,
                             const Statement *access)
{
    Mention mention = array_mention(array, indexing->access);
    for (uint32_t number = 0; number < MAX(array->rank, 1); number++) {
        bool is_spread = !array->rank;
        FOR_AXES(axis, indexing)
        is_spread |= axis->step == array->strides[number];
        Span index = subscript_of(mention.subscripts, number);
        if (is_spread && span_is_empty(index))
            return false;
        if (!is_spread)
            continue;
        add_test(check, index,
                 array->rank ? phrase("%s.shape[%u]", array->name, number)
                             : phrase("%s.size", array->name),
                 true);
        if (check->has_place)
            place_after_names(check, index, access);
    }
    if (check->has_place)
        place_after_names(
            check, span_part(mention.whole, mention.whole.begin, mention.whole.begin + 1), access);
    return true;
}

static bool add_c_tests(BoundsCheck *check, const Incident *incident, const Array *array,
                        const Indexing *indexing, const uint64_t *counts, const Statement *access)
{
    Span subscript = {0};
    if (!indexing->access->callers)
        subscript = subscript_of(array_mention(array, indexing->access).subscripts, 0);
    FOR_AXES(axis, indexing)
    {
        uint64_t count = counts[axis - indexing->axes];
        if (!count)
            continue;
        bool is_innermost = (uint64_t)axis->step == array->element_size;
        Span index =
            is_innermost && indexing->axis_count == 1 && !array->rank ? subscript : (Span){0};
        if (span_is_empty(index) || span_find(index, "& | ^ ? < > ++ --"))
            index = check->kernel && axis->follows == FOLLOWS_GRID
                        ? grid_variable(check->kernel, axis->name)
                        : (Span){0};
        const char *name =
            count_name(incident, count, subscript, is_innermost && indexing->axis_count > 1);
        if (span_is_empty(index) || !name)
            return false;
        add_test(check, index, name, false);
        if (check->has_place)
            place_after_names(check, index, access);
    }
    return true;
}

BoundsCheck bounds_check_for(const Incident *incident, const Array *array, const Indexing *indexing,
                             const uint64_t counts[AXES])
{
    const Spot *spot = indexing->access;
    Point in_kernel = spot->callers ? arrlast(spot->callers) : spot->at;
    bool is_python = dialect_has_python_kernels(incident->dialect);
    const Statement *access = spot->callers ? NULL : tree_holding(array_mention(array, spot).whole);
    access = access ?: tree_at(in_kernel);
    BoundsCheck check = {.kernel = access ? tree_enclosing(access, STATEMENT_FUNCTION) : NULL};
    check.has_place = check.kernel && check.kernel->parent &&
                      check.kernel->parent->kind != STATEMENT_SIMPLE &&
                      check.kernel->parent->kind != STATEMENT_DECLARATION && // a lambda
                      (!is_python || (incident->dialect == DIALECT_NUMBA && !spot->callers));
    bool has_names = is_python
                         ? array->is_python && add_python_tests(&check, array, indexing, access)
                         : add_c_tests(&check, incident, array, indexing, counts, access);
    if (!has_names)
        check = (BoundsCheck){0};
    find_filled(&check, array, indexing);
    return check;
}

bool edit_bounds_check(Edit **edits, const BoundsCheck *check, const Indexing *indexing)
{
    if (!check->fails || !check->has_place || check->fills_shared || !indexing->profile ||
        indexing->profile->synchronizes)
        return false;
    const char *code =
        phrase(check->kernel->is_python ? "if %s:\n\treturn" : "if (%s)\n\treturn", check->fails);
    return check->after ? edit_insert_after(edits, check->after, code)
                        : edit_insert_first(edits, check->kernel, code);
}

// --- Other edits

const char *exclusive_form(const Token *comparison)
{
    return token_is(comparison, ">") ? ">=" : "<";
}

bool edit_exclude_bound(Edit **edits, Span code, const Token *comparison)
{
    // In i <= n - 1, the <= is meant.
    for (const Token *token = comparison + 1;
         *token->text && !token_is_any(token, "; ) && || and or ? ,"); token++)
        if (token_is_any(token, "- +"))
            return false;
    return edit_replace(edits, span_part(code, comparison, comparison + 1),
                        exclusive_form(comparison));
}

// Casts a factor of each product. False if there is none, or one has no name to cast.
static bool widen_products(Edit **edits, Span value)
{
    Edit *casts = NULL;
    bool can = true;
    for (const Token *star = value.begin + 1; can && star < value.end; star++) {
        if (token_is(star, "[")) // another array's index
            star = token_closing(star);
        if (!token_is(star, "*"))
            continue;
        const Token *factor = star - 1;
        while (token_is_name(factor) && token_is_any(factor - 1, ". ->"))
            factor -= 2;
        if (token_is_name(factor) && token_is(factor - 1, "*"))
            continue;
        factor = token_is_name(factor) ? factor : star + 1;
        can = token_is_name(factor) &&
              edit_surround(&casts, span_part(value, factor, factor + 1), "(long long)", "");
    }
    can &= casts != NULL;
    for (ptrdiff_t i = 0; can && i < arrlen(casts); i++)
        arrput(*edits, casts[i]);
    arrfree(casts);
    return can;
}

bool edit_widen_product(Edit **edits, Point line)
{
    Span code = source_line_tokens(line), product = {0};
    if (span_is_empty(code) || code.begin->is_python)
        return false;
    for (const Token *star = code.begin + 1; star < code.end; star++) {
        if (!token_is(star, "*") || token_is_any(star - 1, "= ( , += -= ; { return"))
            continue;
        if (!span_is_empty(product)) // then it is not known which, nor that both are of ints
            return false;
        product = span_part(code, star - 1, star + 2);
    }
    // A variable of 32 bits would wrap it again.
    return !span_is_empty(product) && !span_find(code, "int unsigned int32_t uint32_t") &&
           widen_products(edits, product);
}

bool edit_widen_index(Edit **edits, const Array *array, const Spot *access)
{
    Span index = subscript_of(array_mention(array, access).subscripts, 0);
    if (span_is_empty(index) || index.begin->is_python)
        return false;
    if (index.end - index.begin > 1)
        return widen_products(edits, index);
    Declaration variable = declaration_find(access->at, index.begin->text);
    if (span_is_empty(variable.value) || !token_is(variable.value.begin - 1, "="))
        return false;
    const Token *type = variable.value.begin - 3;
    return token_is_any(type, "int int32_t auto") &&
           !token_is_any(type - 1, "unsigned signed long short") &&
           widen_products(edits, variable.value) &&
           edit_replace(edits, span_part(variable.value, type, type + 1), "long long");
}
