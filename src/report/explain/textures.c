// Texture and surface objects that cannot be used, coordinates outside a surface, and stale texels.
#include "report/explain/explain.h"

static const char *object_kind(bool is_surface)
{
    return is_surface ? "surface" : "texture";
}

void explain_no_such_object(Draft *draft)
{
    bool is_surface = draft->facts->object.is_surface;
    uint64_t handle = draft->facts->object.handle;
    const char *kind = object_kind(is_surface),
               *refusal = finding_string(draft->record, draft->record->detail);
    const char *call = is_surface ? "cudaCreateSurfaceObject" : "cudaCreateTextureObject";
    const Spot *made = draft->incident->allocation;
    draft_access(draft, draft->subject);
    if (made) {
        draft_message(draft, "a %s object is used as a %s", object_kind(!is_surface), kind);
        draft_label(draft, made, "created here");
        draft_why(
            draft,
            "both kinds of object are plain integers, so the compiler cannot tell them apart.");
        draft_fix(draft, "pass an object from %s. One CUDA array can have both kinds.", call);
        return;
    }
    if (handle)
        draft_message(draft, "0x%" PRIx64 " is used as a %s object, but is not one", handle, kind);
    else
        draft_message(draft, "a %s is %s through a null object", kind, draft_done(draft->subject));
    if (*refusal)
        draft_why(draft, "an earlier call to create an object failed: %s.", refusal);
    else
        draft_why(draft,
                  "the object was never created, or something else was passed in its place.");
    draft_fix(draft, "call %s before the launch, and check its result.", call);
}

void explain_object_destroyed(Draft *draft)
{
    draft_message(draft, "a %s object is used after it was destroyed",
                  object_kind(draft->facts->object.is_surface));
    draft_access(draft, draft->subject);
    draft_label(draft, incident_spot(draft->incident, ROLE_FREE), "destroyed here");
    draft_why(draft,
              "the handle keeps its value, but may now stand for another object or for none.");
    draft_fix(draft, "destroy it after its last use. If it was created anew, pass the new handle.");
}

void explain_other_devices_object(Draft *draft)
{
    const char *kind = object_kind(draft->facts->object.is_surface);
    unsigned owner = draft->facts->object.device, device = draft->record->launch.device;
    draft_message(draft, "a %s object of device %u is used on device %u", kind, owner, device);
    draft_access(draft, draft->subject);
    draft_label(draft, draft->incident->launch, "launched on device %u", device);
    draft_label(draft, draft->incident->allocation, "created on device %u", owner);
    draft_why(draft, "the handle is an index into a table of the device that was current when the "
                     "object was created. On another device it stands for another object or for "
                     "none, even with peer access.");
    draft_fix(draft,
              "give each device its own %s object, over its own copy of the data: allocate that "
              "and create the object %s.",
              kind, draft_on_device(draft, device));
}

void explain_surface_outside(Draft *draft)
{
    const int64_t *at = draft->facts->object.at;
    const uint32_t *size = draft->facts->object.size;
    const char *done = draft_done(draft->subject);
    uint64_t row = (uint64_t)size[0] * draft->facts->object.texel_bytes;
    draft_access(draft, draft->subject);
    if (at[1] < 0 || at[1] >= size[1]) {
        draft_message(draft, "a surface is %s at y = %" PRId64 ", but has only %s", done, at[1],
                      phrase_count(size[1], "row"));
    } else if (at[2] < 0 || at[2] >= size[2]) {
        bool is_layered = draft->facts->object.is_layered;
        draft_message(draft, "a surface is %s at %s %" PRId64 ", but has only %s", done,
                      is_layered ? "layer" : "z =", at[2],
                      phrase_count(size[2], is_layered ? "layer" : "slice"));
    } else {
        draft_message(draft, "a surface is %s at x = %" PRId64 ", but its rows have only %s", done,
                      at[0], phrase_bytes(row));
        draft_note(draft, "a surface's x counts bytes, not elements");
    }
    draft_why(
        draft,
        "unlike a texture, a surface does not clamp its coordinates. A GPU ends the kernel here.");
    draft_fix(draft, "test the coordinates against the array's size, or pass cudaBoundaryModeZero "
                     "or cudaBoundaryModeClamp.");
}

void explain_fetch_after_write(Draft *draft)
{
    draft_message(draft, "a texture fetches from %s after the same launch has written there",
                  draft->array.name);
    draft_access(draft, draft->subject);
    draft_label(draft, draft->incident->partner, "written earlier in the launch");
    draft_why(draft, "a texture's cache does not see the writes of its own launch, even across a "
                     "barrier, so the fetch may give the old value or the new.");
    draft_fix(draft, "write to a second array, or fetch in a later launch.");
}
