// Finds the name and the element type of a finding's memory. A variable has its own name. An
// allocation takes the name of the kernel parameter that points into it, except within a device
// function, where the name on the line is the one that the reader sees.
#include "report/infer/array.h"

#include "finding/name.h"
#include "report/infer/host_buffer.h"
#include "report/notes.h"
#include "report/phrase.h"
#include "report/source/symbols.h"

static const struct {
    const char *unnamed;
    const char *where; // follows the type in a note
} memory_words[] = {
    [MEMORY_NONE] = {"the memory", ""},
    [MEMORY_DEVICE] = {"the allocation", ""},
    [MEMORY_MANAGED] = {"the managed allocation", ""},
    [MEMORY_PINNED] = {"the pinned allocation", ""},
    [MEMORY_REGISTERED] = {"the registered memory", ""},
    [MEMORY_ARRAY] = {"the CUDA array", ""},
    [MEMORY_VARIABLE] = {"the device variable", " in global memory"},
    [MEMORY_CONSTANT] = {"the constant variable", " in constant memory"},
    [MEMORY_HEAP] = {"the allocation", " on the device's heap"},
    [MEMORY_SHARED] = {"the shared array", " in shared memory"},
    [MEMORY_DYNAMIC_SHARED] = {"dynamic shared memory", " in dynamic shared memory"},
    [MEMORY_LOCAL] = {"a local variable", " in local memory"},
    [MEMORY_PARAMETERS] = {"a parameter of the kernel", ""},
    [MEMORY_HOST_HEAP] = {"the host's buffer", " on the host"},
    [MEMORY_HOST_VARIABLE] = {"the host's variable", " on the host"},
};

static bool is_variable(MemoryKind kind)
{
    return kind == MEMORY_VARIABLE || kind == MEMORY_CONSTANT || memory_kind_is_shared(kind) ||
           kind == MEMORY_HOST_VARIABLE;
}

static bool is_allocation(MemoryKind kind)
{
    return kind != MEMORY_NONE && kind != MEMORY_LOCAL && kind != MEMORY_PARAMETERS &&
           !is_variable(kind);
}

static bool points_into(const Finding *record, int32_t parameter)
{
    if (parameter < 0 ||
        parameter >= (int32_t)MIN(record->launch.argument_count, FINDING_MAX_ARGUMENTS))
        return false;
    Argument argument = record->launch.arguments[parameter];
    return argument.size == sizeof(void *) && is_allocation(record->memory.kind) &&
           argument.value - record->memory.address < MAX(record->memory.size, 1);
}

static bool is_on_line(const Spot *spot, const char *name)
{
    return name && span_find(source_line_tokens(spot->at), name);
}

bool mention_could_be_access(const Mention *mention, const Spot *spot)
{
    if (spot->library || spot->role == ROLE_ATOMIC)
        return mention->is_address;
    if (spot->role == ROLE_WRITE)
        return mention->assignment != NULL;
    return !mention->is_address && strcmp(mention->assignment ?: "", "=") != 0;
}

Mention array_mention(const Array *array, const Spot *spot)
{
    if (!array->is_named)
        return (Mention){0};
    Mention *mentions = statement_mentions(source_line_tokens(spot->at), array->name);
    Mention best = mentions ? mentions[0] : (Mention){0};
    for (ptrdiff_t i = arrlen(mentions) - 1; i >= 0; i--)
        if (mention_could_be_access(&mentions[i], spot))
            best = mentions[i];
    arrfree(mentions);
    return best;
}

// Several arguments may point into one allocation. Prefer the one that the line accesses that way.
static int32_t guess_parameter(const Incident *incident, const Spot *spot)
{
    int32_t best = NO_PARAMETER;
    int best_fit = -1;
    for (int32_t i = 0; i < FINDING_MAX_ARGUMENTS; i++) {
        if (!points_into(incident->record, i))
            continue;
        const char *name = declaration_of_parameter(incident->kernel, i).name;
        Mention mention = array_mention(&(Array){.name = name, .is_named = name != NULL}, spot);
        int fit = mention.name ? 1 + mention_could_be_access(&mention, spot) : 0;
        if (fit > best_fit) {
            best = i;
            best_fit = fit;
        }
    }
    return best;
}

static int32_t find_parameter(const Incident *incident, const Spot *spot)
{
    int32_t traced = incident->kind == KIND_UNINITIALIZED_COPY
                         ? incident->record->facts.gaps.parameter
                         : spot->place->parameter;
    return traced != NO_PARAMETER ? traced : guess_parameter(incident, spot);
}

// What a mention indexes, if that can be the memory in question; else nothing.
static Declaration indexed_by(const Mention *mention, const Spot *spot, MemoryKind kind)
{
    const Token *subscript = span_find(mention->whole, "[");
    if (subscript && span_is_empty(mention->subscripts)) // table.cells[i]
        return (Declaration){
            .name = span_text(span_part(mention->whole, mention->whole.begin, subscript))};
    if (!mention->is_element && !mention->is_address)
        return (Declaration){0};

    Declaration declared = declaration_find(spot->at, mention->name);
    // The kernel's own parameters were already matched by their values.
    bool is_ruled_out = declared.is_parameter && !spot->callers && is_allocation(kind);
    bool fits = kind == MEMORY_LOCAL ? declared.rank && !declared.is_static : declared.pointers;
    return fits && !is_ruled_out ? declared : (Declaration){0};
}

// The one indexed name on the line that fits the access.
static Declaration indexed_on_line(const Spot *spot, MemoryKind kind)
{
    Mention *mentions = statement_mentions(source_line_tokens(spot->at), NULL);
    Declaration *candidates = NULL;
    FOR_EACH (mention, mentions)
        if (mention_could_be_access(mention, spot))
            arrput(candidates, indexed_by(mention, spot, kind));
    arrfree(mentions);
    return declaration_only(candidates);
}

static Declaration declared_variable(const Incident *incident, const Spot *spot)
{
    const char *name = symbols_plain_name(incident_text(incident, incident->record->memory.name));
    Declaration declared = declaration_find(spot->at, name);
    FOR_EACH (caller, spot->callers)
        if (!declared.is_static)
            declared = declaration_find(*caller, name);
    if (!name ||
        (!is_on_line(spot, name) && incident->record->memory.kind == MEMORY_DYNAMIC_SHARED)) {
        // Dynamic shared memory is often carved up by pointers of other types.
        Declaration pointer = indexed_on_line(spot, incident->record->memory.kind);
        declared.type = pointer.type && declared.type && strcmp(pointer.type, declared.type) == 0
                            ? declared.type
                            : NULL;
    }
    bool is_librarys = incident->kernel_owner && spot->at.file && !declared.line &&
                       incident->record->memory.kind == MEMORY_DYNAMIC_SHARED;
    declared.name = is_librarys ? NULL : name;
    return declared;
}

// A function may reach a local variable of its caller through a parameter.
static Declaration declared_local(const Incident *incident, const Spot *spot)
{
    const char *name = incident_text(incident, incident->record->memory.variable);
    if (!name)
        return indexed_on_line(spot, MEMORY_LOCAL);
    Declaration declared = declaration_find(spot->at, name);
    FOR_EACH (caller, spot->callers)
        if (!declared.line || declared.is_parameter)
            declared = declaration_find(*caller, name);
    declared.name = name;
    return declared;
}

// Unless the build names it, the memory is taken for the array on the line only if their sizes
// agree.
static void place_local(Array *array, const Declaration *declared, const MemoryFacts *memory)
{
    uint64_t length = declared->rank ? 1 : 0;
    for (uint32_t i = 0; i < declared->rank; i++)
        length *= (uint64_t)declaration_evaluate(declared->extents[i]);
    bool is_whole =
        memory->variable ? declared->rank : length && length * array->element_size == memory->size;
    array->is_part_of_frame = !memory->is_one_variable || !is_whole;
}

static Declaration declared_pointer(const Incident *incident, const Spot *spot, const Array *array)
{
    Declaration parameter = {0};
    if (array->parameter != NO_PARAMETER)
        parameter = declaration_of_parameter(incident->kernel, array->parameter);
    if (!parameter.pointers && !parameter.rank)
        parameter = (Declaration){0}; // a struct, which holds the pointer

    // The two sides of a race between streams have only the host's name in common.
    bool wants_host = array->host_name && (spot->on_host || incident->kind == KIND_STREAM_RACE ||
                                           (spot->in_library && !point_is_python(spot->at)));
    if (!spot->on_host && !wants_host &&
        (!parameter.name || (spot->callers && !is_on_line(spot, parameter.name)))) {
        Declaration indexed = indexed_on_line(spot, incident->record->memory.kind);
        if (indexed.name)
            return indexed;
    }
    if (parameter.name && !wants_host)
        return parameter;

    Declaration host = {0};
    if (array->host_name)
        host = declaration_find(incident->allocation->at, array->host_name);
    host.name = array->host_name;
    host.is_parameter = false;
    host.type = host.type ?: parameter.type;
    return host;
}

static const char *host_variable(const Spot *allocation)
{
    if (!allocation || !allocation->on_host || !allocation->operation)
        return NULL;
    Span line = source_line_tokens(allocation->at);
    if (point_is_python(allocation->at)) {
        bool is_assignment = !span_is_empty(line) && token_is(line.begin, "auto");
        const Token *end = span_find(line, ";");
        return is_assignment && (!end || end + 1 == line.end || token_is(end + 1, "}"))
                   ? line.begin[1].text
                   : NULL;
    }
    return statement_variable(statement_argument(allocation->at, allocation->operation, 0));
}

enum { LARGEST_SHARED_ELEMENT = 64 };

static uint64_t element_size(const Incident *incident, const Spot *spot, const Array *array)
{
    uint32_t stride = incident->kind == KIND_UNINITIALIZED_COPY
                          ? incident->record->facts.gaps.stride
                          : spot->place->stride;
    // A piece of dynamic shared memory starts at a multiple of whatever lies before it.
    if (incident->record->memory.kind == MEMORY_DYNAMIC_SHARED && stride > LARGEST_SHARED_ELEMENT)
        stride = 0;
    uint32_t size = declaration_type_size(array->type) ?: stride;
    if (size || spot->on_host)
        return size;
    // The size of an access to a struct is only that of a member.
    Mention mention = array_mention(array, spot);
    bool is_whole = mention.name && !span_find(mention.whole, ". ->") && !spot->library;
    return is_whole || !array->type || spot->role == ROLE_ATOMIC ? spot->place->size : 0;
}

// Keeps the declared dimensions only if they account for the array's size exactly.
static void find_extents(Array *array, const Declaration *declared)
{
    uint64_t product = 1;
    for (uint32_t i = 0; i < declared->rank; i++) {
        array->extents[i] = declaration_evaluate(declared->extents[i]);
        product *= array->extents[i];
    }
    if (declared->rank == 2 && !product &&
        strcmp(span_text(declared->extents[0]) ?: "", span_text(declared->extents[1]) ?: "") == 0) {
        uint64_t side = 1; // of a square array whose side is a template parameter
        while (side * side < array->length)
            side++;
        array->extents[0] = array->extents[1] = (int64_t)side;
        product = side * side;
    }
    array->rank = declared->rank > 1 && product && product == array->length ? declared->rank : 0;
}

static uint32_t index_count(Span subscripts)
{
    uint32_t count = 0;
    for (const Token *token = subscripts.begin; token_is_any(token, "[ ,"); count++)
        token = token_expression_end(token + 1);
    return count;
}

// Python has no declarations. A local array, or one in a device function, is taken to be the only
// name on the line that fits the access and has an index for each axis. NULL if there is none.
static const char *name_in_python(const Spot *spot, const Array *array)
{
    Mention *mentions = statement_mentions(source_line_tokens(spot->at), NULL);
    Declaration *candidates = NULL;
    FOR_EACH (mention, mentions)
        if (!span_is_empty(mention->subscripts) && mention_could_be_access(mention, spot))
            arrput(candidates, ((Declaration){.name = mention->name,
                                              .rank = index_count(mention->subscripts)}));
    arrfree(mentions);
    Declaration only = declaration_only(candidates);
    return !array->is_python || only.rank == MAX(array->rank, 1) ? only.name : NULL;
}

// The one View that is declared on the allocation's line and indexed on this one, on the side of
// the assignment that fits the access. NULL if there is none.
static const char *view_on_line(const Spot *spot, const Spot *allocation, bool is_written)
{
    Span line = source_line_tokens(spot->at);
    Declaration *candidates = NULL;
    for (const Token *token = line.begin; token < line.end; token++) {
        if (!token_is_name(token) || !token_is_any(token + 1, "( [") ||
            !is_on_line(allocation, token->text))
            continue;
        const Token *after = token_closing(token + 1);
        after += *after->text != '\0';
        bool is_assigned = token_is_any(after, "= += -= *= /= |= &= ^= ++ --");
        if (is_written ? is_assigned : !token_is(after, "="))
            arrput(candidates, ((Declaration){.name = token->text}));
    }
    return declaration_only(candidates).name;
}

// Kokkos keeps a header before a View's elements. A View is indexed with (), and by its layout.
static void place_view(Array *array, const Incident *incident, const Spot *spot)
{
    enum { HEADER_BYTES = 128 };
    const Spot *made = incident->allocation;
    uint64_t size = incident->record->memory.size;
    if (!made || strcmp(made->entry ?: "", "View") != 0 || incident->dialect != DIALECT_KOKKOS ||
        size < HEADER_BYTES || array->is_named)
        return;
    const Spot *other = spot == incident->subject ? incident->partner : NULL;
    bool is_update = other && other->role == ROLE_WRITE && point_compare(other->at, spot->at) == 0;
    array->name = view_on_line(spot, made, spot->role == ROLE_WRITE || is_update) ?: "the View";
    array->header = array->start = HEADER_BYTES;
    array->length = (size - HEADER_BYTES) / MAX(array->element_size, 1);
}

const char *array_symbol(const Finding *record)
{
    const char *symbol = finding_string(record, record->memory.name);
    const char *piece = strstr(symbol, NAME_OF_PIECE);
    return piece ? phrase("%.*s", (int)(piece - symbol), symbol) : symbol;
}

// A piece's name has an index for each of the outer dimensions, and then any for members.
static void place_piece(Array *array, const Declaration *declared, const Finding *record)
{
    const char *rest = strstr(finding_string(record, record->memory.name), NAME_OF_PIECE);
    if (!rest)
        return;
    bool is_flat = array->is_python || !declared->line;
    uint32_t rank = is_flat ? 1 : declared->rank, given = 0;
    uint64_t index = 0, length = 1, size = MAX(record->memory.size, 1);
    for (uint32_t axis = 0; axis < rank; axis++) {
        bool is_given = starts_with(rest, NAME_OF_PIECE);
        uint64_t at = is_given ? strtoul(rest + strlen(NAME_OF_PIECE), (char **)&rest, 10) : 0;
        uint64_t extent = is_flat ? array->is_python * array->length
                                  : (uint64_t)declaration_evaluate(declared->extents[axis]);
        array->is_longer |= extent <= at;
        extent = extent > at ? extent : is_given ? at + 1 : MAX(array->length, 1);
        array->extents[axis] = is_flat ? array->extents[axis] : (int64_t)extent;
        index = index * extent + at;
        length *= extent;
        given += is_given;
    }
    array->is_split = true;
    array->is_longer |= *rest != '\0'; // a member, whose struct's size is unknown
    array->is_named &= array->is_python || declared->line; // else it may be a struct
    array->element_size = given == rank ? size : array->element_size;
    array->start = -(int64_t)(index * array->element_size);
    array->length = length;
    array->rank = is_flat ? array->rank : rank > 1 ? rank : 0;
}

// A subscript knows its own array, which may be a view that the kernel has made.
static void take_subscript(Array *array, const Incident *incident, const Spot *spot)
{
    const Finding *record = incident->record;
    const SubscriptFacts *facts = &record->facts.subscript;
    if (record->cause != CAUSE_INDEX_OUTSIDE && record->cause != CAUSE_INDEX_WRAPS)
        return;
    const char *name = incident_text(incident, record->detail);
    array->name = name ?: "the array";
    array->is_named = name != NULL;
    array->type = array->element_size == spot->place->size ? array->type : NULL;
    array->is_python = true;
    array->is_scalar = array->is_split = array->is_longer = false;
    array->element_size = spot->place->size;
    array->start = facts->start;
    array->rank = facts->rank > 1 && facts->rank <= DECLARATION_MAX_RANK ? facts->rank : 0;
    array->length = 1;
    for (uint32_t axis = 0; axis < facts->rank; axis++) {
        array->length *= (uint64_t)facts->axes[axis].extent;
        if (axis < MAX(array->rank, 1)) {
            array->extents[axis] = facts->axes[axis].extent;
            array->strides[axis] = facts->axes[axis].stride;
        }
    }
}

Array array_at(const Incident *incident, const Spot *spot)
{
    const Finding *record = incident->record;
    const MemoryFacts *memory = &record->memory;
    Array array = {.parameter = NO_PARAMETER, .host_name = host_variable(incident->allocation)};
    Declaration declared;
    if (memory_kind_is_pageable(memory->kind)) {
        declared = host_buffer_declaration(incident);
        array.host_name = declared.name;
        array.is_scalar = is_variable(memory->kind) && declared.line && !declared.rank;
    } else if (is_variable(memory->kind)) {
        declared = declared_variable(incident, spot);
        array.is_scalar = declared.line && !declared.rank;
    } else if (memory->kind == MEMORY_LOCAL) {
        declared = declared_local(incident, spot);
    } else {
        array.parameter = find_parameter(incident, spot);
        declared = declared_pointer(incident, spot, &array);
    }
    array.is_named = declared.name != NULL;
    array.name = declared.name ?: memory_words[memory->kind].unnamed;
    bool holds_pointers = declared.pointers > is_allocation(memory->kind);
    array.type = declared.type && holds_pointers ? phrase("%s *", declared.type) : declared.type;
    array.element_size = element_size(incident, spot, &array);

    if (declared.is_parameter && points_into(record, array.parameter))
        array.start = (int64_t)(record->launch.arguments[array.parameter].value - memory->address);
    array.length = (memory->size - array.start) / MAX(array.element_size, 1);
    find_extents(&array, &declared);
    if (memory->kind == MEMORY_LOCAL)
        place_local(&array, &declared, memory);
    notes_complete(incident, spot, &array);
    place_piece(&array, &declared, record);
    place_view(&array, incident, spot);
    // cupyx.jit makes up the names of shared arrays.
    bool has_no_name =
        memory->kind == MEMORY_LOCAL || (is_variable(memory->kind) && !array.is_python);
    bool is_passed_on = array.is_python && spot->callers && incident->kind != KIND_STREAM_RACE;
    if (dialect_has_python_kernels(incident->dialect) && !spot->on_host &&
        !(array.is_named && is_on_line(spot, array.name)) && (is_passed_on || has_no_name))
        array.name = name_in_python(spot, &array) ?: array.name;
    take_subscript(&array, incident, spot);
    array.is_scripts = incident->dialect > DIALECT_SCRIPT;
    return array;
}

int64_t array_index(const Array *array, int64_t offset)
{
    int64_t size = (int64_t)MAX(array->element_size, 1), distance = offset - array->start;
    return distance / size - (distance % size < 0);
}

// The axes are taken from the longest stride down, so an index past the end shows in the outermost.
static const char *python_indices(const Array *array, int64_t offset)
{
    int64_t indices[DECLARATION_MAX_RANK] = {0}, rest = offset - array->start;
    uint32_t rank = MAX(array->rank, 1), done = 0;
    for (uint32_t step = 0; step < rank; step++) {
        uint32_t outer = (uint32_t)__builtin_ctz(~done);
        for (uint32_t axis = outer; axis < rank; axis++)
            if (!(done >> axis & 1) && llabs(array->strides[axis]) > llabs(array->strides[outer]))
                outer = axis;
        done |= 1U << outer;
        int64_t stride = array->strides[outer] ?: (int64_t)array->element_size;
        indices[outer] = rest / stride - (rest % stride < 0 && stride > 0);
        rest -= indices[outer] * stride;
    }
    const char *text = phrase("%" PRId64, indices[0]);
    for (uint32_t axis = 1; axis < rank; axis++)
        text = phrase("%s, %" PRId64, text, indices[axis]);
    return text;
}

const char *array_element(const Array *array, int64_t offset)
{
    int64_t index = array_index(array, offset);
    if (array->is_scalar && (index == 0 || !array->element_size))
        return array->name;
    if (!array->is_named || !array->element_size)
        return phrase("%s %" PRId64 " of %s", array->element_size ? "element" : "byte", index,
                      array->name);
    if (array->is_python)
        return phrase("%s[%s]", array->name, python_indices(array, offset));
    const char *inner = "";
    for (uint32_t i = array->rank; i > 1; i--) {
        inner = phrase("[%" PRId64 "]%s", index % array->extents[i - 1], inner);
        index /= array->extents[i - 1];
    }
    return phrase("%s[%" PRId64 "]%s", array->name, index, inner);
}

const char *array_count(const Array *array, uint64_t count)
{
    return phrase_count(count, array->element_size ? "element" : "byte");
}

const char *array_sizeof(const Array *array)
{
    if (array->is_scripts || array->is_python)
        return array->element_size ? phrase("%" PRIu64, array->element_size) : "itemsize";
    if (array->type)
        return phrase("sizeof(%s)", array->type);
    return array->is_named ? phrase("sizeof(*%s)", array->name) : "sizeof(element)";
}

static const char *shape_text(const Array *array, uint64_t bytes)
{
    if (array->type && array->is_scalar)
        return phrase("one %s", array->type);
    if (!array->type || !array->element_size || bytes % array->element_size)
        return phrase("%s long", phrase_bytes(bytes));
    const char *extents =
        phrase("%" PRId64, array->rank ? array->extents[0] : (int64_t)array->length);
    for (uint32_t i = 1; i < array->rank; i++)
        extents =
            phrase("%s%s%" PRId64, extents, array->is_python ? ", " : "][", array->extents[i]);
    return phrase("%s[%s]", array->type, extents);
}

const char *array_note(const Incident *incident, const Array *array)
{
    const MemoryFacts *memory = &incident->record->memory;
    if (memory->kind == MEMORY_LOCAL ? array->is_part_of_frame
                                     : !is_allocation(memory->kind) && !is_variable(memory->kind))
        return NULL;
    if (array->is_python && !array->type) // a subscript's view, which has only a shape
        return NULL;
    if (array->is_longer)
        return phrase("%s is%s", array->name, memory_words[memory->kind].where);
    uint64_t bytes =
        array->is_split ? array->length * array->element_size : memory->size - array->start;
    bool says_where =
        array->name == memory_words[memory->kind].unnamed && is_variable(memory->kind);
    const char *note = phrase("%s is %s%s", array->name, shape_text(array, bytes),
                              says_where ? "" : memory_words[memory->kind].where);
    if (array->start > array->header)
        note = phrase("%s, %s into its allocation", note, phrase_bytes(array->start));
    if (memory->pitch)
        note = phrase("%s, in rows of %s that lie %" PRIu64 " apart", note,
                      phrase_bytes(memory->width), memory->pitch);

    const Spot *made = incident->allocation;
    if (!made || is_variable(memory->kind))
        return note;
    if (point_is_python(made->at) && made->on_host) {
        bool is_renamed = array->host_name && strcmp(array->host_name, array->name) != 0;
        return phrase("%s, from %s%s", note, is_renamed ? phrase("%s at ", array->host_name) : "",
                      point_name(made->at));
    }
    const char *call = made->entry ?: dialect_call(incident->dialect, made->operation) ?: "malloc";
    if (array->host_name && strcmp(array->host_name, array->name) != 0)
        call = phrase("%s of %s", call, array->host_name);
    return phrase("%s, from %s %s", note, call, point_from(made->at, (Point){0}));
}

Span array_size_argument(const Incident *incident)
{
    const Spot *made = incident->allocation;
    if (!made)
        return (Span){0};
    if (!made->on_host || incident->record->memory.kind == MEMORY_HOST_HEAP)
        return statement_argument(made->at, "malloc", 0);
    if (point_is_python(made->at))
        return statement_argument(made->at, "mem_alloc alloc", 0);
    return statement_argument(made->at, made->operation ?: "",
                              incident->record->memory.pitch ? 2 : 1);
}
