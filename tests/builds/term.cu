// The second file of a build with -rdc=true.
__device__ float term(int i)
{
    return i % 4;
}
