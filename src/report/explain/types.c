// A script and its kernel that disagree on an argument, and a type that is right on Linux only.
#include "report/edit/dtype.h"
#include "report/explain/explain.h"

// A text of TypeFacts. If the hook left it out, the first gives NULL and the second "".
#define TYPES(draft, field) draft_text(draft, (draft)->facts->types.field)
#define SPELLED(draft, field) (TYPES(draft, field) ?: "")

static const char *parameter_name(const Draft *draft)
{
    return draft_text(draft, draft->record->detail) ?: "";
}

static const Spot *call_of(const Incident *incident)
{
    return incident->launch ?: incident_spot(incident, ROLE_CALL);
}

// The dtype that the script should use, by its own name for NumPy; NULL if none holds the values.
static const char *wanted_dtype(const Draft *draft)
{
    const char *dtype = TYPES(draft, host_repair);
    return dtype ? dtype_spelled(call_of(draft->incident)->at, dtype) ?: phrase("numpy.%s", dtype)
                 : NULL;
}

static bool edit_argument(Edit **edits, const Incident *incident)
{
    const TypeFacts *types = &incident->record->facts.types;
    const char *dtype = incident_text(incident, types->host_repair);
    Point call = call_of(incident)->at;
    if (incident->record->cause != CAUSE_SCALAR_TYPE)
        return edit_array_dtype(edits, call, incident_text(incident, types->variable), dtype);
    const Spot *parameter = incident_spot(incident, ROLE_PARAMETER);
    Point kernel = parameter ? parameter->at : incident->kernel;
    kernel.function = incident->kernel.function;
    return edit_scalar_dtype(edits, call, kernel,
                             incident_text(incident, incident->record->detail) ?: "", dtype);
}

// Of each call that makes the mistake, or of none.
static void edit_arguments(Draft *draft)
{
    bool is_whole = edit_argument(&draft->finding.edits, draft->incident);
    FOR_EACH (other, draft->incident->merged)
        is_whole = is_whole && edit_argument(&draft->finding.edits, other);
    if (!is_whole)
        arrfree(draft->finding.edits);
}

static void label_both_sides(Draft *draft, const char *is_given)
{
    const Spot *call = call_of(draft->incident);
    draft_label(draft, call, "%s %s", TYPES(draft, variable) ?: "the argument", is_given);
    FOR_EACH (other, draft->incident->merged)
        if (point_compare(call_of(other)->at, call->at) != 0)
            draft_label(draft, call_of(other), "and so here");
    draft_label(draft, incident_spot(draft->incident, ROLE_PARAMETER), "%s is declared as %s",
                parameter_name(draft), SPELLED(draft, declared));
}

static void note_values(Draft *draft, const char *reader)
{
    if (TYPES(draft, meant) && TYPES(draft, seen))
        draft_note(draft, "%s%s was meant to be %s, and %s %s", parameter_name(draft),
                   SPELLED(draft, element), TYPES(draft, meant), reader, TYPES(draft, seen));
}

// `on_host` is NULL where the kernel's type cannot hold the values.
static void fix_either_side(Draft *draft, const char *stars, const char *on_host)
{
    if (!TYPES(draft, kernel_repair)) {
        draft_fix(draft, "%s.", on_host ?: "give the parameter a type that can hold the values");
        return;
    }
    const char *in_kernel = draft->facts->types.origin == TYPE_IN_SIGNATURE
                                ? phrase("write %s in the signature, or leave the signature out",
                                         TYPES(draft, kernel_repair))
                                : phrase("declare the parameter as %s %s%s",
                                         TYPES(draft, kernel_repair), stars, parameter_name(draft));
    draft_fix(draft, "%s%s%s.%s", on_host ?: "", on_host ? ". Or " : "", in_kernel,
              on_host ? "" : " Its present type cannot hold the values.");
}

void explain_argument_count(Draft *draft)
{
    uint32_t given = draft->facts->types.arguments, declared = draft->facts->types.parameters;
    draft_message(draft, "%s is given %s, but has %s", draft_kernel(draft),
                  phrase_count(given, "argument"), phrase_count(declared, "parameter"));
    draft_label(draft, call_of(draft->incident), "this passes %u", given);
    draft_label(draft, incident_spot(draft->incident, ROLE_PARAMETER), "it takes %s",
                parameter_name(draft));
    draft_note(draft, "the kernel was not run");
    draft_why(draft, "arguments are matched by position, and nothing counts them. A parameter that "
                     "is given none holds whatever was there before.");
    draft_fix(draft, "pass one argument for each parameter, in their order.");
}

void explain_array_type(Draft *draft)
{
    draft_message(draft, "%s is an array of %s, but %s takes it as %s",
                  TYPES(draft, variable) ?: parameter_name(draft), SPELLED(draft, given),
                  draft_kernel(draft), SPELLED(draft, declared));
    label_both_sides(draft, phrase("holds %s", SPELLED(draft, given)));
    note_values(draft, "the kernel sees");
    draft_why(draft,
              "the kernel gets only an address. Nothing converts the elements, so their bytes "
              "are taken for another type.");
    if (draft->facts->types.origin == TYPE_IN_RECORDS) {
        draft_fix(draft, "give the dtype the struct's members, with their widths, and align=True "
                         "for its padding.");
        return;
    }
    const char *dtype = wanted_dtype(draft);
    edit_arguments(draft);
    fix_either_side(
        draft, "*",
        dtype ? phrase("make the array with dtype=%s, or convert it with .astype(%s)", dtype, dtype)
              : NULL);
}

void explain_fetched_type(Draft *draft)
{
    draft_message(draft, "what %s wrote through %s is fetched into an array of %s",
                  draft_kernel(draft), SPELLED(draft, declared), SPELLED(draft, given));
    label_both_sides(draft, phrase("holds %s", SPELLED(draft, given)));
    note_values(draft, "the host sees");
    draft_why(draft, "a copy moves bytes, and converts nothing.");
    edit_arguments(draft);
    fix_either_side(draft, "*", phrase("make the array with dtype=%s", wanted_dtype(draft)));
}

void explain_scalar_type(Draft *draft)
{
    draft_message(draft, "%s is passed as %s, but %s takes it as %s", parameter_name(draft),
                  SPELLED(draft, given), draft_kernel(draft), SPELLED(draft, declared));
    label_both_sides(draft, phrase("is passed as %s", SPELLED(draft, given)));
    if (strcmp(SPELLED(draft, meant), SPELLED(draft, seen)) != 0)
        note_values(draft, "the kernel sees");
    draft_why(draft,
              "an argument is passed as its bytes, and nothing converts it. One of the wrong "
              "width can also shift those after it.");
    const char *repair = TYPES(draft, host_repair);
    if (TYPES(draft, meant) && draft->facts->types.origin != TYPE_IN_PREPARE)
        edit_arguments(draft);
    if (!TYPES(draft, meant))
        draft_fix(draft,
                  "check the order of the arguments. A pointer takes an array on the device%s, "
                  "and a number takes a NumPy scalar of its own width.",
                  draft->dialect == DIALECT_PYCUDA ? ", as from gpuarray.to_gpu or InOut" : "");
    else if (repair && draft->facts->types.origin == TYPE_IN_PREPARE)
        fix_either_side(draft, "", phrase("give it as \"%s\" in prepare()", repair));
    else
        fix_either_side(draft, "",
                        repair ? phrase("pass %s(%s)", wanted_dtype(draft),
                                        TYPES(draft, variable) ?: TYPES(draft, meant))
                               : NULL);
}

void explain_not_contiguous(Draft *draft)
{
    bool is_signature = draft->facts->types.origin == TYPE_IN_SIGNATURE;
    draft_message(draft, "%s is %s, but %s takes it as %s",
                  TYPES(draft, variable) ?: parameter_name(draft),
                  is_signature ? "laid out another way" : "a view that is not contiguous",
                  draft_kernel(draft), SPELLED(draft, declared));
    label_both_sides(draft, phrase("has %s", SPELLED(draft, given)));
    note_values(draft, "the kernel sees");
    if (is_signature) {
        draft_why(draft, "::1 in a signature is a promise, so the kernel ignores the strides.");
        fix_either_side(draft, "", "pass a copy with that layout");
        return;
    }
    draft_why(draft,
              "the kernel gets the address of the first element, and not the strides. A slice "
              "or a transpose leaves the elements where they were.");
    draft_fix(draft,
              "pass a packed copy, %s.copy(), and assign it back if the kernel writes to it. "
              "Or pass the strides, and index with them.",
              TYPES(draft, variable) ?: "view");
}

void explain_fortran_order(Draft *draft)
{
    const char *name = TYPES(draft, variable) ?: parameter_name(draft);
    draft_message(draft, "%s is in Fortran's order, column by column, and %s is not told so", name,
                  draft_kernel(draft));
    label_both_sides(draft, phrase("has %s", SPELLED(draft, given)));
    note_values(draft, "a kernel that counts row by row sees");
    draft_why(draft,
              "a transpose only exchanges the strides, and .astype() and a copy to the device "
              "keep that order. The kernel gets the address, and not the strides.");
    draft_fix(draft, "if the kernel counts row by row, copy numpy.ascontiguousarray(array) to the "
                     "device. If it counts by columns, say so with numpy.asfortranarray(array).");
}

void explain_argument_offset(Draft *draft)
{
    uint32_t given = draft->facts->types.arguments, declared = draft->facts->types.parameters;
    draft_message(draft, "%s is packed at byte %u of the arguments, but %s looks for it at byte %u",
                  parameter_name(draft), given, draft_kernel(draft), declared);
    label_both_sides(draft, phrase("is packed at byte %u", given));
    draft_why(draft,
              "PyCUDA packs a struct or a vector as plain bytes, right after the argument "
              "before it. The kernel expects %s at a multiple of its alignment.",
              SPELLED(draft, declared));
    draft_fix(
        draft,
        "make %s the first parameter, or pass numpy.zeros(%u, numpy.uint8) before it as padding.",
        parameter_name(draft), declared - given);
}

void explain_narrow_long(Draft *draft)
{
    draft_message(draft, "%s takes %s data as %s, and long has only 32 bits on Windows",
                  parameter_name(draft), SPELLED(draft, given), SPELLED(draft, declared));
    draft_label(draft, incident_spot(draft->incident, ROLE_PARAMETER), "%s is declared as %s",
                parameter_name(draft), SPELLED(draft, declared));
    draft_label(draft, call_of(draft->incident), "%s is %s",
                TYPES(draft, variable) ?: "the argument", SPELLED(draft, given));
    note_values(draft, "on Windows the kernel sees");
    draft_why(draft, "long has 64 bits on Linux, so this run is right. On Windows it has 32, in "
                     "device code too.");
    draft_fix(draft, "use %s, which has 64 bits everywhere.",
              TYPES(draft, kernel_repair) ?: "long long");
}
