// expect: clean
// Copies and fills in one, two and three dimensions, and the variables of a module.
#include "expect.h"

#include <cstring>

__device__ int table[4] = {1, 2, 3, 4};
__device__ int *third = &table[2];
__constant__ int factor;
__managed__ int product = 5;

__device__ int negate(int value)
{
    return -value;
}

__device__ int (*operation)(int) = negate;

__global__ void multiply()
{
    product *= operation(*third) * factor;
}

void linear()
{
    char *a, *b, text[8] = "abcdefg", back[8] = "";
    OK(cudaMalloc(&a, 8));
    OK(cudaMalloc(&b, 8));
    OK(cudaMemcpy(a, text, 8, cudaMemcpyHostToDevice));
    OK(cudaMemset(a + 1, 0x100 + 'x', 2));
    OK(cudaMemcpyPeer(b, 0, a, 0, 8));
    OK(cudaMemcpyAsync(back, b, 8, cudaMemcpyDefault));
    TRUE(!strcmp(back, "axxdefg"));
    OK(cudaMemcpy(back, text, 8, cudaMemcpyHostToHost));
    TRUE(!strcmp(back, text));
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    OK(cudaMemset(nullptr, 0, 0));
}

void planar()
{
    char *plane, rows[3][5] = {"abcd", "efgh", "ijkl"}, back[3][5];
    size_t pitch;
    OK(cudaMallocPitch(&plane, &pitch, 5, 3));
    EQUAL(pitch, 512);
    OK(cudaMemcpy2D(plane, pitch, rows, 5, 5, 3, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(plane + pitch + 1, pitch, '.', 2, 2));
    OK(cudaMemcpy2D(back, 5, plane, pitch, 5, 3, cudaMemcpyDeviceToHost));
    TRUE(!memcmp(back, "abcd\0e..h\0i..l", sizeof back));
}

void solid()
{
    char host[2][3][4];
    cudaPitchedPtr device;
    OK(cudaMalloc3D(&device, make_cudaExtent(8, 6, 4)));
    OK(cudaMemset3D(device, 1, make_cudaExtent(8, 6, 4)));
    OK(cudaMemset((char *)device.ptr + (3 * 6 + 4) * device.pitch + 5, 9, 1));

    cudaMemcpy3DParms copy = {};
    copy.srcPtr = device;
    copy.srcPos = make_cudaPos(4, 2, 2);
    copy.dstPtr = make_cudaPitchedPtr(host, 4, 4, 3);
    copy.extent = make_cudaExtent(4, 3, 2);
    copy.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
    for (int i = 0; i < 24; i++)
        EQUAL(host[i / 12][i / 4 % 3][i % 4], i == 12 + 2 * 4 + 1 ? 9 : 1);
}

void symbols()
{
    int value = 10, *address;
    size_t size;
    OK(cudaMemcpyToSymbol(factor, &value, sizeof value));
    EQUAL(product, 5);
    multiply<<<1, 1>>>();
    OK(cudaMemcpyFromSymbol(&value, table, sizeof value, 3 * sizeof(int)));
    EQUAL(value, 4);
    EQUAL(product, -150);
    OK(cudaMemcpyFromSymbol(&value, product, sizeof value));
    EQUAL(value, -150);

    OK(cudaGetSymbolSize(&size, table));
    EQUAL(size, sizeof table);
    OK(cudaGetSymbolAddress((void **)&address, table));
    EQUAL(fetch(address + 1), 2);
    FAILS(cudaErrorInvalidSymbol, cudaGetSymbolSize(&size, value));
}

int main()
{
    linear();
    planar();
    solid();
    symbols();
    return verdict();
}
