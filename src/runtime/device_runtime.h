// The functions of CUDA's device runtime that Numba calls for grid.sync(). The toolkit has them as
// machine code only, so a program that needs them is linked with these.
//
// The handle is the launch's workspace, whose second word is the barrier's counter. Each block adds
// 1, except that the first adds so much that the top bit flips when all blocks have arrived.
#pragma once

#define DEVICE_RUNTIME_PREFIX "cudaCG"

// clang-format off
#define DEVICE_RUNTIME_PTX \
    ".version 8.0\n" \
    ".target sm_80\n" \
    ".weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {\n" \
    "    .reg .b32 low, high;\n" \
    "    mov.b32 high, %envreg1;\n" \
    "    mov.b32 low, %envreg2;\n" \
    "    st.param.v2.b32 [handle], {low, high};\n" \
    "}\n" \
    ".weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {\n" \
    "    .reg .pred p;\n" \
    "    .reg .b32 thread, blocks, round, seen;\n" \
    "    .reg .b64 workspace;\n" \
    "    ld.param.b64 workspace, [handle];\n" \
    "    setp.eq.b64 p, workspace, 0;\n" \
    "    @p trap;\n" \
    "    barrier.sync 0;\n" \
    "    lop3.b32 thread, %tid.x, %tid.y, %tid.z, 0xfe;\n" \
    "    setp.ne.b32 p, thread, 0;\n" \
    "    @p bra DONE;\n" \
    "    mul.lo.u32 blocks, %nctaid.x, %nctaid.y;\n" \
    "    mul.lo.u32 blocks, blocks, %nctaid.z;\n" \
    "    sub.u32 blocks, 0x80000001, blocks;\n" \
    "    lop3.b32 thread, %ctaid.x, %ctaid.y, %ctaid.z, 0xfe;\n" \
    "    setp.eq.b32 p, thread, 0;\n" \
    "    selp.b32 blocks, blocks, 1, p;\n" \
    "    atom.release.gpu.add.u32 round, [workspace + 4], blocks;\n" \
    "WAIT:\n" \
    "    ld.acquire.gpu.b32 seen, [workspace + 4];\n" \
    "    xor.b32 seen, seen, round;\n" \
    "    setp.ge.s32 p, seen, 0;\n" \
    "    @p bra WAIT;\n" \
    "DONE:\n" \
    "    barrier.sync 0;\n" \
    "    st.param.b32 [status], 0;\n" \
    "}\n"
// clang-format on
