// Makes calls whose arguments CUDA 13 changed, as a program that is linked with libcudart.so.12
// does. With -DSTAND_IN it is a library to link that program with, so no second toolkit is needed.
#include <stdio.h>

#ifdef STAND_IN
#define CALL(...)   \
    int __VA_ARGS__ \
    {               \
        return 1;   \
    }
#else
#define CALL(...) int __VA_ARGS__;
#endif

CALL(cudaRuntimeGetVersion(int *version))
CALL(cudaGraphCreate(void **graph, unsigned flags))
CALL(cudaGraphAddEmptyNode(void **node, void *graph, void **before, size_t count))
CALL(cudaGraphAddDependencies(void *graph, void **from, void **to, size_t count))
CALL(cudaGraphGetEdges(void *graph, void **from, void **to, size_t *count))

#ifndef STAND_IN
int main(void)
{
    int version = 0;
    void *graph, *first, *second;
    size_t edges = 0;
    cudaRuntimeGetVersion(&version);
    cudaGraphCreate(&graph, 0);
    cudaGraphAddEmptyNode(&first, graph, NULL, 0);
    cudaGraphAddEmptyNode(&second, graph, NULL, 0);
    cudaGraphAddDependencies(graph, &first, &second, 1);
    cudaGraphGetEdges(graph, NULL, NULL, &edges);
    puts(version / 1000 == 12 && edges == 1 ? "ok" : "wrong");
}
#endif
