// Every exported name is a stub of 16 bytes that passes its number to the gate (see gate.h), with
// the caller's arguments untouched.

#define EXPORT(name) stub name;

        .set number, 0
        .macro stub name
        .balign 16
        .globl \name
        .type \name, @function
\name:  mov $number, %r11d
        jmp enter_gate
        .size \name, . - \name
        .set number, number + 1
        .endm

        .text
        .balign 16
        .globl gate_stubs
        .hidden gate_stubs
gate_stubs:
#include EXPORTED_NAMES

#ifdef EXPORTS_RUNTIME
#define OF_CUDA_12(name) .symver name##_cuda12, name@libcudart.so.12
        OF_CUDA_12(cudaGraphAddDependencies)
        OF_CUDA_12(cudaGraphAddNode)
        OF_CUDA_12(cudaGraphGetEdges)
        OF_CUDA_12(cudaGraphNodeGetDependencies)
        OF_CUDA_12(cudaGraphNodeGetDependentNodes)
        OF_CUDA_12(cudaGraphRemoveDependencies)
        OF_CUDA_12(cudaMemAdvise)
        OF_CUDA_12(cudaMemPrefetchAsync)
        OF_CUDA_12(cudaMemPrefetchAsync_ptsz)
        OF_CUDA_12(cudaRuntimeGetVersion)
        OF_CUDA_12(cudaStreamGetCaptureInfo)
        OF_CUDA_12(cudaStreamGetCaptureInfo_ptsz)
        OF_CUDA_12(cudaStreamUpdateCaptureDependencies)
        OF_CUDA_12(cudaStreamUpdateCaptureDependencies_ptsz)
#endif

// Pushes the argument registers below the return address, which makes a GateFrame of the stack.
        .type enter_gate, @function
enter_gate:
        .cfi_startproc
        .irp register, rbp, r9, r8, rcx, rdx, rsi, rdi
        push %\register
        .cfi_adjust_cfa_offset 8
        .endr
        mov %r11d, %edi
        mov %rsp, %rsi
        call gate_pass
        add $56, %rsp
        .cfi_adjust_cfa_offset -56
        ret
        .cfi_endproc
        .size enter_gate, . - enter_gate

        .section .note.GNU-stack, "", @progbits
