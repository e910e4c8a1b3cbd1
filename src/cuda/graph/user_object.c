// The calls on user objects: counted references to something of the program's, for graphs to hold.
#include "cuda/api.h"
#include "cuda/graph/graph.h"
#include "cuda/handle.h"

#include <limits.h>

typedef struct CUuserObject_st {
    void *data;
    CUhostFn destroy;
    uint64_t references;
} UserObject;

static void *run_destructor(void *object)
{
    ((UserObject *)object)->destroy(((UserObject *)object)->data);
    free(object);
    return NULL;
}

// As in CUDA, the destructor runs on another thread: it may want a lock that the caller holds.
static void release(UserObject *object, uint64_t count)
{
    object->references -= count;
    if (object->references > 0)
        return;
    handle_destroy(object);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_destructor, object) == 0)
        pthread_detach(thread);
    else
        run_destructor(object);
}

static UserReference *find(UserReference *references, const UserObject *object)
{
    FOR_EACH (reference, references)
        if (reference->object == object)
            return reference;
    return NULL;
}

static void hand_to(UserReference **references, UserReference more)
{
    UserReference *held = find(*references, more.object);
    if (held)
        held->count += more.count;
    else
        arrput(*references, more);
}

void user_object_share(UserReference **to, const UserReference *from)
{
    FOR_EACH (reference, from) {
        reference->object->references += reference->count;
        hand_to(to, *reference);
    }
}

void user_object_release_all(UserReference *references)
{
    FOR_EACH (reference, references)
        if (handle_get(HANDLE_USER_OBJECT, reference->object)) // unless released too often
            release(reference->object, MIN(reference->count, reference->object->references));
    arrfree(references);
}

static bool are_valid(CUuserObject object, unsigned count)
{
    return handle_get(HANDLE_USER_OBJECT, object) && count > 0 && count <= INT_MAX;
}

CUresult api_cuUserObjectCreate(CUuserObject *result, void *data, CUhostFn destroy, unsigned count,
                                unsigned flags)
{
    if (!result || !destroy || count == 0 || count > INT_MAX ||
        flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    *result = handle_add(HANDLE_USER_OBJECT, NEW_WITH(UserObject, data, destroy, count), NULL);
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRetain(CUuserObject object, unsigned count)
{
    if (!are_valid(object, count))
        return CUDA_ERROR_INVALID_VALUE;
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRelease(CUuserObject object, unsigned count)
{
    if (!are_valid(object, count) || count > object->references)
        return CUDA_ERROR_INVALID_VALUE;
    release(object, count);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                     unsigned flags)
{
    if (!graph_of(graph) || !are_valid(object, count) || flags > CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags != CU_GRAPH_USER_OBJECT_MOVE)
        object->references += count;
    hand_to(&graph->user_objects, (UserReference){object, count});
    return CUDA_SUCCESS;
}

CUresult api_cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count)
{
    UserReference *held = graph_of(graph) ? find(graph->user_objects, object) : NULL;
    if (!held || count > held->count)
        return CUDA_ERROR_INVALID_VALUE;
    Status status = api_cuUserObjectRelease(object, count);
    if (!status && (held->count -= count) == 0)
        *held = arrpop(graph->user_objects);
    return status;
}
