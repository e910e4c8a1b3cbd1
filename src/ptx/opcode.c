// Decodes opcodes a word at a time, and spells those that the engines make.
#include "ptx/opcode.h"

#include <fnmatch.h>
#include <stdio.h>

static const struct {
    const char *spelling;
    InstructionEffect effect;
} operations[OPERATION_COUNT] = {
    {"", EFFECT_UNKNOWN},
#define COMPOUND(name, spelling, effect) {spelling, EFFECT_##effect},
#include "ptx/opcodes.def"
};

static const char *const modifiers[MODIFIER_COUNT] = {
    [MOD_cache_policy] = "L2::cache_hint",
#define MODIFIER(name) [MOD_##name] = #name,
#define SPELLED(name, spelling) [MOD_##name] = spelling,
#include "ptx/opcodes.def"
};

const TypeRow TYPES[TYPE_COUNT] = {
    {.name = ""},
#define PAIR(name, class, bits, element) {#name, {class, (bits) / 8}, bits, TYPE_##element},
#include "ptx/opcodes.def"
};

typedef enum { FIELD_SPACE, FIELD_ORDER, FIELD_SCOPE, FIELD_VECTOR, FIELD_LAYOUT, HINT } Field;

// The words that set a field of their own. The first for each space is how that is spelled.
// clang-format off
static const struct FieldWord {
    const char *word;
    Field field;
    uint32_t value;
} field_words[] = {
    {"global", FIELD_SPACE, PTX_SPACE_GLOBAL},     {"const", FIELD_SPACE, PTX_SPACE_CONST},
    {"shared", FIELD_SPACE, PTX_SPACE_SHARED},     {"shared::cta", FIELD_SPACE, PTX_SPACE_SHARED},
    {"local", FIELD_SPACE, PTX_SPACE_LOCAL},       {"param", FIELD_SPACE, PTX_SPACE_PARAM},
    {"param::func", FIELD_SPACE, PTX_SPACE_PARAM}, {"param::entry", FIELD_SPACE, PTX_SPACE_PARAM},
    {"volatile", FIELD_ORDER, SEMANTICS_VOLATILE}, {"relaxed", FIELD_ORDER, SEMANTICS_RELAXED},
    {"cv", FIELD_ORDER, SEMANTICS_VOLATILE},       {"wt", FIELD_ORDER, SEMANTICS_VOLATILE},
    {"acquire", FIELD_ORDER, SEMANTICS_ACQUIRE},   {"release", FIELD_ORDER, SEMANTICS_RELEASE},
    {"acq_rel", FIELD_ORDER, SEMANTICS_ACQ_REL},   {"sc", FIELD_ORDER, SEMANTICS_SC},
    {"cta", FIELD_SCOPE, SCOPE_BLOCK},             {"cluster", FIELD_SCOPE, SCOPE_CLUSTER},
    {"gpu", FIELD_SCOPE, SCOPE_DEVICE},            {"gl", FIELD_SCOPE, SCOPE_DEVICE},
    {"sys", FIELD_SCOPE, SCOPE_SYSTEM},
    {"v2", FIELD_VECTOR, 2}, {"v4", FIELD_VECTOR, 4}, {"v8", FIELD_VECTOR, 8},
    {"row", FIELD_LAYOUT, false}, {"col", FIELD_LAYOUT, true},
    {"ca", HINT, 0}, {"cg", HINT, 0}, {"cs", HINT, 0}, {"lu", HINT, 0}, {"wb", HINT, 0},
    {"weak", HINT, 0}, {"mmio", HINT, 0},
};
// clang-format on

typedef struct {
    const char *text;
    size_t length;
} Word;

static bool spells(Word word, const char *name)
{
    return name && *name == *word.text && strncmp(name, word.text, word.length) == 0 &&
           !name[word.length];
}

static TypeName type_named(Word word)
{
    TypeName type = TYPE_COUNT - 1;
    while (type && !spells(word, TYPES[type].name))
        type--;
    return type;
}

PtxType ptx_type(const char *name, size_t length)
{
    PtxType type = TYPES[type_named((Word){name, length})].type;
    return type.bytes ? type : (PtxType){0};
}

// --- Decoding

static bool read_field(Opcode *opcode, Word word, uint32_t *layouts)
{
    const struct FieldWord *row = field_words, *end = row + COUNT_OF(field_words);
    while (row < end && !spells(word, row->word))
        row++;
    if (row == end)
        return false;
    if (row->field == FIELD_SPACE)
        *(opcode->space ? &opcode->source_space : &opcode->space) = row->value;
    if (row->field == FIELD_ORDER)
        opcode->order = MAX(opcode->order, row->value);
    if (row->field == FIELD_SCOPE)
        opcode->scope = row->value;
    if (row->field == FIELD_VECTOR)
        opcode->vector = row->value;
    if (row->field == FIELD_LAYOUT)
        opcode->is_column_major[(*layouts)++ > 0] = row->value;
    opcode->has_scope |= row->field == FIELD_SCOPE;
    return true;
}

// m16n8k16, or m8n8.
static bool read_shape(Opcode *opcode, Word word)
{
    uint32_t sizes[3] = {0};
    char *rest = (char *)word.text;
    for (size_t i = 0; i < COUNT_OF(sizes) && *rest == "mnk"[i]; i++)
        sizes[i] = (uint32_t)strtoul(rest + 1, &rest, 10);
    bool is_shape = sizes[0] && sizes[1] && rest == word.text + word.length;
    if (is_shape)
        opcode->shape = (Shape){sizes[0], sizes[1], sizes[2]};
    return is_shape;
}

static void read_word(Opcode *opcode, Word word, uint32_t *layouts)
{
    if (type_named(word) && opcode_type_count(opcode) < MOST_TYPES) {
        opcode->types[opcode_type_count(opcode)] = type_named(word);
        return;
    }
    if (read_field(opcode, word, layouts) || read_shape(opcode, word))
        return;
    Modifier modifier = MODIFIER_COUNT - 1;
    while (modifier && !spells(word, modifiers[modifier]))
        modifier--;
    if (spells(word, "shared::cluster")) {
        opcode->space = opcode->space ?: PTX_SPACE_SHARED;
        modifier = MOD_remote;
    }
    bool is_cache_hint = starts_with(word.text, "L1::") || starts_with(word.text, "L2::");
    if (modifier || !is_cache_hint)
        *opcode = opcode_with(*opcode, modifier, true);
}

static Proxy proxy_of(const Opcode *opcode)
{
    if (opcode_has(opcode, MOD_async) || opcode_has(opcode, MOD_async_proxy) ||
        OPCODE_IS(opcode, PTX_bulk_copy, PTX_bulk_reduce, PTX_wgmma, PTX_wgmma_sparse))
        return PROXY_ASYNC;
    if (OPCODE_IS(opcode, PTX_tex, PTX_tld4, PTX_suld, PTX_sust, PTX_sured))
        return PROXY_TEXTURE;
    return opcode_has(opcode, MOD_proxy) ? PROXY_OTHER : PROXY_GENERIC;
}

Opcode opcode_parse(const char *text)
{
    Opcode opcode = {.text = text};
    size_t longest = 0;
    for (PtxOperation operation = 1; operation < OPERATION_COUNT; operation++) {
        const char *spelling = operations[operation].spelling;
        size_t length = *spelling == *text ? strlen(spelling) : 0;
        if (length > longest && starts_with(text, spelling) && strchr(".", text[length])) {
            opcode.operation = operation;
            longest = length;
        }
    }
    uint32_t layouts = 0;
    for (const char *dot = text + longest; (dot = strchr(dot, '.')); dot++)
        read_word(&opcode, (Word){dot + 1, strcspn(dot + 1, ".")}, &layouts);
    opcode.effect = operations[opcode.operation].effect;
    opcode.proxy = proxy_of(&opcode);
    return opcode;
}

const char *opcode_operation_name(PtxOperation operation)
{
    return operations[operation].spelling;
}

// --- For refusals

static bool overlaps(const Opcode *one, const Opcode *left)
{
    bool overlap = (one->vector && left->vector) || (one->order && left->order) ||
                   (one->has_scope && left->has_scope) || (one->shape.m && left->shape.m) ||
                   (one->space && (one->space == left->space || one->space == left->source_space));
    for (size_t i = 0; i < COUNT_OF(one->modifiers); i++)
        overlap |= (one->modifiers[i] & left->modifiers[i]) != 0;
    for (uint32_t i = 0; i < opcode_type_count(left); i++)
        overlap |= one->types[0] == left->types[i];
    return overlap;
}

const char *opcode_word_among(const Opcode *opcode, const Opcode *left)
{
    const char *dot = opcode->text + strlen(operations[opcode->operation].spelling);
    for (; (dot = strchr(dot, '.')); dot++) {
        Opcode one = {0};
        read_word(&one, (Word){dot + 1, strcspn(dot + 1, ".")}, &(uint32_t){0});
        if (overlaps(&one, left))
            return dot + 1;
    }
    return NULL;
}

const char *opcode_feature(const Opcode *opcode)
{
    static const struct {
        const char *pattern, *feature;
    } features[] = {
        {"tcgen05.*", "tensor memory"},
        {"multimem.*", "multicast memory"},
        {"cvt.rs.*", "stochastic rounding"},
        {"@(alloca|stacksave|stackrestore).*", "arrays of variable size on the stack"},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (fnmatch(features[i].pattern, opcode->text, FNM_EXTMATCH) == 0)
            return features[i].feature;
    return NULL;
}

bool opcode_is_unchecked(const Opcode *opcode)
{
    return fnmatch("@(tcgen05|multimem).*", opcode->text, FNM_EXTMATCH) == 0 ||
           OPCODE_IS(opcode, PTX_st_bulk, PTX_try_cancel) ||
           (opcode->proxy == PROXY_ASYNC &&
            (opcode_has(opcode, MOD_unknown) || opcode_has(opcode, MOD_cp_mask)));
}

// --- Opcodes that the engines make

uint64_t opcode_key(const Opcode *opcode)
{
    uint64_t key = opcode->operation;
    for (size_t i = 0; i < MOST_TYPES; i++)
        key = key * TYPE_COUNT + opcode->types[i];
    key = key << 24 | opcode->vector << 20 | opcode->space << 16 | opcode->source_space << 12 |
          opcode->order << 8 | (opcode->has_scope ? opcode->scope + 1 : 0);
    key =
        hash_mix(hash_mix(0, key), opcode->shape.m << 20 | opcode->shape.n << 10 | opcode->shape.k);
    for (size_t i = 0; i < COUNT_OF(opcode->modifiers); i++)
        key = hash_mix(key, opcode->modifiers[i]);
    return key;
}

const Opcode *opcode_named(const char *literal)
{
    static struct {
        const char *key;
        const Opcode *value;
    } * known;
    if (!hmget(known, literal)) {
        Opcode opcode = opcode_parse(literal);
        hmput(known, literal, memcpy(NEW(Opcode), &opcode, sizeof opcode));
    }
    return hmget(known, literal);
}

static char *spell(const Opcode *opcode)
{
    char *spelled = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&spelled, &length);
    fputs(operations[opcode->operation].spelling, text);
    for (Modifier modifier = MOD_remote + 1; modifier < MODIFIER_COUNT; modifier++)
        if (opcode_has(opcode, modifier))
            fprintf(text, ".%s", modifiers[modifier]);
    const struct FieldWord *space = field_words;
    while (opcode->space && space->value != opcode->space)
        space++;
    if (opcode->space)
        fprintf(text, ".%s", space->word);
    if (opcode->vector)
        fprintf(text, ".v%u", opcode->vector);
    for (uint32_t i = 0; i < opcode_type_count(opcode); i++)
        fprintf(text, ".%s", TYPES[opcode->types[i]].name);
    fclose(text);
    return spelled;
}

const Opcode *opcode_make(Opcode fields)
{
    static struct {
        uint64_t key;
        const Opcode *value;
    } * made;
    uint64_t key = opcode_key(&fields);
    if (!hmget(made, key)) {
        fields.text = spell(&fields);
        fields.effect = operations[fields.operation].effect;
        hmput(made, key, memcpy(NEW(Opcode), &fields, sizeof fields));
    }
    return hmget(made, key);
}
