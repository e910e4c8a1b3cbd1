// The notes are JSON from python/warpcheck_hooks/launches.py. For a kernel in Python, nothing else
// tells what its arrays are. A kernel in CUDA C declares names and types, which win.
#include "report/notes.h"

#include "report/json_values.h"
#include "report/phrase.h"

#include <jansson.h>

static json_t *notes_of(const Finding *record)
{
    static struct {
        const Finding *key;
        json_t *value;
    } * parsed;
    if (hmgeti(parsed, record) < 0)
        hmput(parsed, record, json_loads(finding_string(record, record->launch.notes), 0, NULL));
    return hmget(parsed, record);
}

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = text_at(object, key);
    return text && *text ? text : NULL;
}

static int64_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static Dialect dialect_imported(const char *script)
{
    Span file = source_tokens(script);
    for (const Token *token = file.begin; token < file.end; token++)
        // A script with Triton may have kernels in CUDA C too, and Triton's launches all have
        // notes.
        if (token_is_any(token, "import from") && !token_is_any(token + 1, "triton") &&
            dialect_named(token[1].text))
            return dialect_named(token[1].text);
    return DIALECT_C;
}

Dialect notes_dialect(const Incident *incident)
{
    Dialect dialect = dialect_named(text_in(notes_of(incident->record), "front end"));
    bool is_script = false;
    FOR_EACH (spot, incident->spots) {
        if (!dialect && point_is_python(spot->at))
            dialect = dialect_imported(spot->at.file);
        is_script |= spot->on_host && point_is_python(spot->at);
    }
    if (strcmp(incident->kernel_owner ?: "", "Kokkos") == 0 && !is_script)
        return DIALECT_KOKKOS;
    return !dialect && is_script ? DIALECT_SCRIPT : dialect;
}

bool notes_are_suspect(const Finding *record)
{
    return json_is_true(json_object_get(notes_of(record), "suspect"));
}

bool notes_are_in_side_stream(const Finding *record)
{
    return json_is_true(json_object_get(notes_of(record), "side stream"));
}

// Several arguments may lie in one allocation. Prefer the argument that the address derives from,
// and then an argument that the line names.
static const json_t *note_on_allocation(const Incident *incident, const Spot *spot)
{
    const MemoryFacts *memory = &incident->record->memory;
    const json_t *arrays = json_object_get(notes_of(incident->record), "arrays"), *best = NULL;
    int best_fit = -1;
    for (size_t i = 0; i < json_array_size(arrays); i++) {
        const json_t *note = json_array_get(arrays, i);
        int fit = 2 * (number_in(note, "parameter") == spot->place->parameter) +
                  (span_find(source_line_tokens(spot->at), text_in(note, "name") ?: "") != NULL);
        if (number_in(note, "address") - memory->address < memory->size && fit > best_fit) {
            best = note;
            best_fit = fit;
        }
    }
    return best;
}

static const json_t *note_on_shared(const Finding *record)
{
    const char *symbol = array_symbol(record);
    json_t *shared = json_object_get(notes_of(record), "shared");
    for (void *entry = json_object_iter(shared); entry;
         entry = json_object_iter_next(shared, entry))
        if (ends_with(symbol, json_object_iter_key(entry)))
            return json_object_iter_value(entry);
    return NULL;
}

static void take_shape(Array *array, const json_t *note)
{
    const json_t *shape = json_object_get(note, "shape"),
                 *strides = json_object_get(note, "strides");
    uint32_t rank = (uint32_t)json_array_size(shape);
    int64_t length = 1;
    for (uint32_t axis = rank; axis-- > 0;) {
        int64_t extent = json_integer_value(json_array_get(shape, axis));
        if (rank <= DECLARATION_MAX_RANK) {
            array->extents[axis] = extent;
            array->strides[axis] = strides ? json_integer_value(json_array_get(strides, axis))
                                           : length * (int64_t)array->element_size;
        }
        length *= extent;
    }
    array->rank = rank > 1 && rank <= DECLARATION_MAX_RANK ? rank : 0;
    array->length = length ? (uint64_t)length : array->length; // dynamic shared memory has none
}

void notes_complete(const Incident *incident, const Spot *spot, Array *array)
{
    const Finding *record = incident->record;
    const json_t *note =
        record->memory.id ? note_on_allocation(incident, spot) : note_on_shared(record);
    if (!note)
        return;
    bool in_python = dialect_has_python_kernels(incident->dialect);
    array->host_name = text_in(note, "variable") ?: array->host_name;
    bool is_hosts = spot->on_host || incident->kind == KIND_STREAM_RACE;
    const char *name = is_hosts && array->host_name ? array->host_name : text_in(note, "name");
    if (name && (in_python || is_hosts || !array->is_named)) {
        array->name = name;
        array->is_named = true;
    }
    if (record->memory.id && (in_python || is_hosts))
        array->parameter = (int32_t)number_in(note, "parameter");
    if (!text_in(note, "type") || (!in_python && !is_hosts && array->type))
        return;

    array->type = text_in(note, "type");
    array->element_size = (uint64_t)number_in(note, "size");
    array->is_scalar = false;
    array->start =
        record->memory.id ? number_in(note, "address") - (int64_t)record->memory.address : 0;
    array->length = (record->memory.size - array->start) / MAX(array->element_size, 1);
    array->is_python = in_python || is_hosts;
    if (array->is_python)
        take_shape(array, note);
}

Tensor notes_tensor(const Incident *incident, uint64_t address)
{
    const json_t *notes = notes_of(incident->record), *arrays = json_object_get(notes, "arrays");
    for (size_t i = 0; i < json_array_size(arrays); i++) {
        const json_t *note = json_array_get(arrays, i), *axes = json_object_get(note, "axes");
        // A tensor and its transpose have one address.
        if (!axes || (uint64_t)number_in(note, "address") != address ||
            (incident->record->cause == CAUSE_STRIDES_IGNORED &&
             json_is_true(json_object_get(note, "contiguous"))))
            continue;
        Tensor tensor = {text_in(note, "name"), text_in(note, "variable"), text_in(note, "type"),
                         MAX(number_in(note, "size"), 1),
                         .has_zero_stride_given = json_is_true(json_object_get(notes, "zero"))};
        for (size_t axis = 0; axis < json_array_size(axes); axis++) {
            const json_t *pair = json_array_get(axes, axis);
            arrput(tensor.extents, json_integer_value(json_array_get(pair, 0)));
            arrput(tensor.strides, json_integer_value(json_array_get(pair, 1)));
        }
        return tensor;
    }
    return (Tensor){0};
}
