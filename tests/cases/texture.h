// Host chores of the cases about textures and surfaces.
#pragma once

#include "case.h"

template <class T> cudaArray_t array_unwritten(int width, int height)
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    cudaArray_t array;
    cudaMallocArray(&array, &format, width, height, cudaArraySurfaceLoadStore);
    return array;
}

// Each texel is its own position, counted along the rows.
template <class T> cudaArray_t array_sequence(int width, int height)
{
    cudaArray_t array = array_unwritten<T>(width, height);
    size_t row = width * sizeof(T);
    auto values = tabulate(width * height, [](int i) { return T(i); });
    cudaMemcpy2DToArray(array, 0, 0, values.data(), row, row, height, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return array;
}

template <class T> std::vector<T> array_to_host(cudaArray_t array, int width, int height)
{
    std::vector<T> values(width * height);
    size_t row = width * sizeof(T);
    cudaMemcpy2DFromArray(values.data(), row, array, 0, 0, row, height, cudaMemcpyDeviceToHost);
    return values;
}

inline cudaResourceDesc resource_of(cudaArray_t array)
{
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    return resource;
}

template <class T> cudaResourceDesc resource_of(T *memory, size_t count)
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {memory, cudaCreateChannelDesc<T>(), count * sizeof(T)};
    return resource;
}

inline cudaTextureObject_t texture_of(cudaResourceDesc resource,
                                      cudaTextureFilterMode filter = cudaFilterModePoint)
{
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, filter};
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    return texture;
}

inline cudaSurfaceObject_t surface_of(cudaArray_t array)
{
    cudaResourceDesc resource = resource_of(array);
    cudaSurfaceObject_t surface = 0;
    cudaCreateSurfaceObject(&surface, &resource);
    return surface;
}
