// The PTX that nvcc made of device.cu, as a string.
        .section .rodata
        .globl gpu_library
        .hidden gpu_library
gpu_library:
        .incbin "device.ptx"
        .byte 0

        .section .note.GNU-stack, "", @progbits
