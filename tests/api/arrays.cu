// expect: clean
// nvcc: -Wno-deprecated-declarations
// CUDA arrays, the copies that reach them, and the descriptions of texture and surface objects.
#include "expect.h"

#include <cstring>

const cudaChannelFormatDesc BYTE = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
const cudaChannelFormatDesc PAIR = {8, 8, 0, 0, cudaChannelFormatKindUnsigned};

void shapes()
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindSigned);
    FAILS(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&array, &format, 4, 4));
    FAILS(cudaErrorInvalidValue, cudaMallocArray(&array, &BYTE, 0, 4));
    FAILS(cudaErrorInvalidValue, cudaMallocArray(&array, &BYTE, 4, 1 << 20));
    FAILS(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &BYTE, {4, 0, 2}));
    FAILS(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &BYTE, {4, 4, 12}, cudaArrayCubemap));
    FAILS(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &BYTE, {4, 2, 6}, cudaArrayCubemap));
    OK(cudaFreeArray(nullptr));

    cudaMipmappedArray_t mipmap;
    cudaExtent extent;
    unsigned flags;
    OK(cudaMallocMipmappedArray(&mipmap, &PAIR, {9, 2, 3}, 99, cudaArrayLayered));
    FAILS(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&array, mipmap, 4));
    OK(cudaGetMipmappedArrayLevel(&array, mipmap, 2));
    OK(cudaArrayGetInfo(&format, &extent, &flags, array));
    TRUE(extent.width == 2 && extent.height == 1 && extent.depth == 3);
    TRUE(flags == cudaArrayLayered && !memcmp(&format, &PAIR, sizeof format));
    OK(cudaFreeMipmappedArray(mipmap));
    FAILS(cudaErrorInvalidResourceHandle, cudaGetChannelDesc(&format, array));

    size_t widest;
    OK(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &BYTE, 0));
    EQUAL(widest, 1 << 28);
}

void rows()
{
    cudaArray_t a, b;
    char back[13] = "";
    OK(cudaMallocArray(&a, &PAIR, 2, 3));
    OK(cudaMallocArray(&b, &BYTE, 4, 3));
    OK(cudaMemcpyToArray(a, 0, 0, "abcdefghijkl", 12, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2DToArrayAsync(a, 2, 1, "12.34", 3, 2, 2, cudaMemcpyDefault));
    OK(cudaMemcpyArrayToArray(b, 0, 0, a, 0, 0, 12));
    OK(cudaMemcpy2DArrayToArray(b, 0, 0, a, 2, 2, 2, 1));
    OK(cudaMemcpy2DFromArray(back, 4, b, 0, 0, 4, 3, cudaMemcpyDeviceToHost));
    TRUE(!strcmp(back, "34cdef12ij34"));
    OK(cudaMemcpyFromArray(back, b, 2, 1, 4, cudaMemcpyDeviceToHost));
    TRUE(!memcmp(back, "12ij", 4));
    OK(cudaFreeArray(a));
    OK(cudaFreeArray(b));
}

// An array's positions and widths are in elements, and a pointer's positions in bytes.
void volumes()
{
    cudaArray_t array;
    char text[] = "abcdefghijklmnop", back[] = ".....";
    OK(cudaMalloc3DArray(&array, &PAIR, {2, 2, 2}));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = {text, 4, 2, 2};
    in.dstArray = array;
    in.extent = {2, 2, 2};
    in.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&in));
    out.srcArray = array;
    out.srcPos = {1, 1, 0};
    out.dstPtr = {back, 2, 1, 1};
    out.extent = {1, 1, 2};
    out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3DAsync(&out));
    OK(cudaDeviceSynchronize());
    TRUE(!strcmp(back, "ghop."));
    OK(cudaFreeArray(array));
}

void objects()
{
    cudaResourceDesc resource = {cudaResourceTypePitch2D}, resource_back;
    auto &rows = resource.res.pitch2D;
    rows = {nullptr, PAIR, 5, 3, 48};
    cudaTextureDesc sampling = {}, sampling_back = {};
    sampling.addressMode[1] = cudaAddressModeMirror;
    sampling.filterMode = cudaFilterModeLinear;
    sampling.normalizedCoords = 1;
    sampling.borderColor[2] = 0.5f;

    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    OK(cudaMalloc(&rows.devPtr, 1024));
    FAILS(cudaErrorInvalidValue, cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    rows.pitchInBytes = 64;
    FAILS(cudaErrorInvalidFilterSetting,
          cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    FAILS(cudaErrorInvalidValue, cudaCreateSurfaceObject(&surface, &resource));
    sampling.readMode = cudaReadModeNormalizedFloat;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));

    cudaResourceViewDesc view;
    OK(cudaGetTextureObjectResourceDesc(&resource_back, texture));
    TRUE(resource_back.res.pitch2D.devPtr == rows.devPtr && resource_back.res.pitch2D.desc.y == 8);
    OK(cudaGetTextureObjectTextureDesc(&sampling_back, texture));
    TRUE(!memcmp(&sampling, &sampling_back, sizeof sampling));
    FAILS(cudaErrorInvalidValue, cudaGetTextureObjectResourceViewDesc(&view, texture));
    FAILS(cudaErrorInvalidValue, cudaDestroySurfaceObject(texture));
    OK(cudaDestroyTextureObject(texture));
    FAILS(cudaErrorInvalidValue, cudaDestroyTextureObject(texture));
    OK(cudaFree(rows.devPtr));
}

__global__ void sample(cudaTextureObject_t texture, float *out)
{
    *out = tex1D<float>(texture, 1.5f);
}

// Unlike the runtime, it reads integers as fractions unless told otherwise.
void driver()
{
    CUarray array;
    CUDA_ARRAY_DESCRIPTOR shape = {4, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1}, shape_back;
    char back[5] = "";
    OK(DRIVER(cuArrayCreate)(&array, &shape));
    OK(DRIVER(cuArrayGetDescriptor)(&shape_back, array));
    TRUE(!memcmp(&shape, &shape_back, sizeof shape));
    OK(DRIVER(cuMemcpyHtoA)(array, 0, "a\xff", 2));
    OK(DRIVER(cuMemcpyAtoA)(array, 2, array, 0, 2));
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.srcXInBytes = 1;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = back;
    copy.WidthInBytes = 2;
    copy.Height = 1;
    OK(DRIVER(cuMemcpy2D)(&copy));
    TRUE(!strcmp(back, "\xff\x61"));

    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    resource.res.array.hArray = array;
    CUDA_TEXTURE_DESC sampling = {};
    CUtexObject texture;
    float *out;
    OK(cudaMalloc(&out, sizeof *out));
    OK(DRIVER(cuTexObjectCreate)(&texture, &resource, &sampling, nullptr));
    sample<<<1, 1>>>(texture, out);
    TRUE(fetch(out) == 1);
    OK(DRIVER(cuTexObjectDestroy)(texture));
    OK(DRIVER(cuArrayDestroy)(array));
}

int main()
{
    shapes();
    rows();
    volumes();
    objects();
    driver();
    return verdict();
}
