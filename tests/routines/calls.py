"""Makes one call of each routine that has a stand-in, and saves what each call has changed.

    calls.py FILE

Run without warpcheck on a GPU, it writes the record that test_routines.py compares with.
"""

import ctypes
import sys
import zlib

import cupy
import numpy as np
from cuda.pathfinder import load_nvidia_dynamic_lib

SIDE = 6  # of each matrix in memory; a buffer holds two
TYPES = {"S": "f4", "D": "f8", "C": "c8", "Z": "c16", "H": "f2", "B": "u2", "b": "i1", "i": "i4"}
CODES = {"S": 0, "D": 1, "H": 2, "b": 3, "C": 4, "Z": 5, "i": 10, "B": 14}
WITH_BIAS, WITH_AUX = 4 | 16 | 256 | 512, 128  # bits of an epilogue
REAL = {"C": "S", "Z": "D"}

# A number stands for itself. Any other word is a kind and perhaps a type, which by default is the
# routine's, or with `r` its real part: M is device memory, P a batch's pointers, h a value on the
# host, T a type's code, and I pivots.
BLAS = """
SDCZ ?axpy_v2 5 h M 2 M -3
SDCZ ?copy_v2 5 M 2 M 1
SDCZ ?swap_v2 5 M 2 M 3
SDCZ ?scal_v2 5 h M 2
SD ?dot_v2 5 M 2 M 1 h
CZ ?dotu_v2 5 M 2 M 1 h
CZ ?dotc_v2 5 M 2 M 1 h
SD ?nrm2_v2 5 M 2 h
SD ?asum_v2 5 M 2 h
C Scnrm2_v2 5 M 2 hr
Z Dzasum_v2 5 M 2 hr
C Csscal_v2 5 hr M 2
Z Zdrot_v2 5 M 1 M 2 hr hr
S Isamax_v2 9 M 3 hi
Z Izamin_v2 9 M 3 hi
SD ?rot_v2 5 M 1 M 2 h h
SD ?rotg_v2 h h h h
H AxpyEx 5 hS TS M T 1 M T 2 TS
H ScalEx 5 hS TS M T 2 TS
B DotEx 5 M T 1 M T 2 h T TS
H Nrm2Ex 5 M T 1 h T TS
SDCZ ?gemv_v2 0 3 4 h M 6 M 1 h M 2
SDCZ ?gemv_v2 2 3 4 h M 6 M -1 h M 2
SZ ?gemvStridedBatched 1 3 4 h M 6 36 M 1 7 h M 1 9 2
D ?gemvBatched 0 3 4 h P 6 P 1 h P 1 2
SDCZ ?gbmv_v2 0 5 4 2 1 h M 6 M 1 h M 1
SD ?symv_v2 0 4 h M 6 M 1 h M 1
CZ ?hemv_v2 1 4 h M 6 M 1 h M 1
SD ?sbmv_v2 1 5 2 h M 6 M 1 h M 1
CZ ?hbmv_v2 0 5 2 h M 6 M 1 h M 1
SD ?spmv_v2 0 4 h M M 1 h M 1
CZ ?hpmv_v2 1 4 h M M 1 h M 1
SDCZ ?trmv_v2 1 1 1 4 M 6 M 2
SDCZ ?trsv_v2 0 2 0 4 M 6 M 1
SZ ?tbmv_v2 1 0 0 5 2 M 6 M 1
DC ?tbsv_v2 0 0 1 5 1 M 6 M 1
SZ ?tpmv_v2 0 1 0 4 M M 1
DC ?tpsv_v2 1 0 1 4 M M 1
SD ?ger_v2 3 4 h M 1 M 2 M 6
CZ ?geru_v2 3 4 h M 1 M 2 M 6
CZ ?gerc_v2 3 4 h M 1 M 2 M 6
SD ?syr_v2 0 4 h M 1 M 6
CZ ?her_v2 1 4 hr M 1 M 6
S ?spr_v2 1 4 h M 1 M
Z ?hpr_v2 0 4 hr M 1 M
D ?syr2_v2 1 4 h M 1 M 2 M 6
C ?her2_v2 0 4 h M 1 M 2 M 6
S ?spr2_v2 0 4 h M 1 M 2 M
Z ?hpr2_v2 1 4 h M 1 M 2 M
SDCZ ?gemm_v2 0 2 3 4 5 h M 6 M 6 h M 6
SZ ?gemm_v2_64 1 0 3 4 5 h M 6 M 6 h M 6
C ?gemm3m 2 1 3 4 5 h M 6 M 6 h M 6
H ?gemm 0 1 3 4 5 h M 6 M 6 h M 6
SZH ?gemmBatched 1 0 3 4 5 h P 6 P 6 h P 6 2
DCH ?gemmStridedBatched 0 0 3 4 5 h M 6 36 M 6 0 h M 6 36 2
H SgemmEx 0 0 3 4 5 hS M T 6 M T 6 hS MS TS 6
HBS GemmEx 0 1 3 4 5 hS M T 6 M T 6 hS M T 6 68 -1
H GemmEx 0 1 3 4 5 h M T 6 M T 6 h M T 6 64 -1
Z GemmEx 2 0 3 4 5 h M T 6 M T 6 h M T 6 70 -1
b GemmEx 1 0 4 4 8 hi M T 8 M T 8 hi Mi Ti 4 72 -1
B GemmBatchedEx 0 0 3 4 5 hS P T 6 P T 6 hS PS TS 6 2 68 -1
H GemmStridedBatchedEx 1 0 3 4 5 hS M T 6 36 M T 6 36 hS M T 6 36 2 68 -1
SDCZ ?symm_v2 1 0 3 4 h M 6 M 6 h M 6
CZ ?hemm_v2 0 1 3 4 h M 6 M 6 h M 6
SDCZ ?trmm_v2 0 1 1 0 3 4 h M 6 M 6 M 5
SDCZ ?trsm_v2 1 0 2 0 3 4 h M 6 M 6
D ?trsmBatched 0 1 0 1 3 4 h P 6 P 6 2
SDCZ ?syrk_v2 0 1 4 3 h M 6 h M 6
CZ ?herk_v2 1 2 4 3 hr M 6 hr M 6
SZ ?syr2k_v2 1 0 4 3 h M 6 M 6 h M 6
CZ ?her2k_v2 0 0 4 3 h M 6 M 6 hr M 6
SDCZ ?geam 2 0 3 4 h M 6 h M 6 M 5
SZ ?dgmm 0 3 4 M 6 M 2 M 5
D ?dgmm 1 3 4 M 6 M -1 M 5
SD ?getrfBatched 4 P 5 Mi Mi 2
CZ ?getrfBatched 4 P 6 Mi Mi 2
SZ ?getrsBatched 1 4 3 P 6 I P 6 hi 2
DC ?getriBatched 4 P 6 I P 5 Mi 2
SZ ?matinvBatched 4 P 6 P 5 Mi 2
"""
SOLVER = """
SDCZ Dn?getrf 5 4 M 5 W Mi Mi
SDCZ Dn?getrs 0 4 2 M 6 I M 6 Mi
SDCZ Dn?potrf 0 4 M 6 W 100000 Mi
SDCZ Dn?potrs 1 4 2 M 6 M 6 Mi
D Dn?potrs 0 4 2 M 6 M 6 Mi
SZ Dn?potrsBatched 0 4 1 P 6 P 6 Mi 2
"""

results = {}


def library(name):
    return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)


def call(library, name, *arguments):
    words = [ctypes.c_int64(a) if isinstance(a, int) else a for a in arguments]
    status = getattr(library, name)(*words)
    assert status == 0, f"{name} gives {status}"


def created(library, name, *arguments):
    handle = ctypes.c_int64()
    call(library, name, ctypes.byref(handle), *arguments)
    return handle.value


class Case:
    """Its buffers hold Hermitian matrices with a large diagonal, which every routine can take."""

    def __init__(self, title):
        self.title = title
        self.random = np.random.RandomState(zlib.crc32(title.encode()))
        self.buffers = []
        self.kept = []

    def numbers(self, letter, count=2 * SIDE * SIDE):
        shape = (-(-count // SIDE**2), SIDE, SIDE)
        values = self.random.uniform(-1, 1, shape) + 1j * self.random.uniform(-1, 1, shape)
        values = (values + values.conj().transpose(0, 2, 1)) / 2 + 4 * np.eye(SIDE)
        return self.converted(values.ravel()[:count], letter)

    @staticmethod
    def converted(values, letter):
        values = values if letter in "CZ" else values.real
        if letter == "B":
            return (values.astype("f4").view("u4") >> 16).astype("u2")
        return (values * 9 if letter in "bi" else values).astype(TYPES[letter])

    def device(self, letter, values=None):
        values = self.numbers(letter) if values is None else values
        self.buffers.append((letter, values, cupy.asarray(values)))
        return self.buffers[-1][2].data.ptr

    def host(self, letter):
        value = self.converted(np.array([self.random.uniform(0.5, 1.5) + 0.25j]), letter)
        self.buffers.append((letter, value.copy(), value))
        return value.ctypes.data

    def unsaved(self, values):
        self.kept.append(cupy.asarray(values))
        return self.kept[-1].data.ptr

    def argument(self, word, letter):
        if word[-1].isdigit():
            return int(word)
        letter = REAL.get(letter, letter) if word[1:] == "r" else word[1:] or letter
        if word[0] == "P":
            first, size = self.device(letter), np.dtype(TYPES[letter]).itemsize
            return self.unsaved(np.array([first, first + SIDE * SIDE * size]))
        if word[0] == "I":
            return self.unsaved(np.array([1, 2, 4, 4, 2, 2, 3, 4], "i4"))
        if word[0] == "W":
            return self.unsaved(np.zeros(200000, "c16"))
        return {"M": self.device, "h": self.host, "T": CODES.get}[word[0]](letter)

    def save(self):
        for number, (letter, before, buffer) in enumerate(self.buffers):
            after = cupy.asnumpy(buffer)
            if letter == "B":
                before, after = ((x.astype("u4") << 16).view("f4") for x in (before, after))
            if not np.array_equal(before, after):
                results[f"{self.title} #{number} {letter}"] = after


def run_table(name, prefix, creator, table):
    loaded = library(name)
    handle = created(loaded, prefix + creator)
    for letters, routine, *words in map(str.split, table.strip().splitlines()):
        for letter in letters:
            case = Case(" ".join([letter, routine, *words]))
            arguments = [case.argument(word, letter) for word in words]
            call(loaded, prefix + routine.replace("?", letter), handle, *arguments)
            case.save()


def run_lt():
    lt = library("cublasLt")
    handle = created(lt, "cublasLtCreate")
    m, n, k = 16, 8, 24

    def assign(kind, descriptor, attribute, value):
        size = ctypes.sizeof(value)
        call(lt, f"cublasLt{kind}SetAttribute", descriptor, attribute, ctypes.byref(value), size)

    def layout(letter, rows, columns, by_rows):
        leading = columns if by_rows else rows
        made = created(lt, "cublasLtMatrixLayoutCreate", CODES[letter], rows, columns, leading)
        assign("MatrixLayout", made, 1, ctypes.c_int(by_rows))
        return made

    epilogues = [1, 2, 4, 6, 32, 36, 164, 192, 208, 256, 512]
    forms = [("S", 1, 1), ("S", 4, 0), *(("H", e, 0) for e in epilogues), ("B", 164, 0)]
    for letter, epilogue, by_rows in forms:
        case = Case(f"{letter} LtMatmul {epilogue} {by_rows}")
        product = created(lt, "cublasLtMatmulDescCreate", 68, CODES["S"])
        transposes = epilogue == 512
        assign("MatmulDesc", product, 4, ctypes.c_int(transposes))
        assign("MatmulDesc", product, 7, ctypes.c_int(epilogue))
        a, b, c, d, aux = (case.device(letter, case.numbers(letter, m * k)) for _ in range(5))
        bias = case.device(letter, case.numbers(letter, m))
        for attribute, value, users in (
            (8, bias, WITH_BIAS),
            (11, aux, WITH_AUX),
            (12, m, WITH_AUX),
        ):
            if epilogue & users:  # cuBLAS refuses what the epilogue does not use
                assign("MatmulDesc", product, attribute, ctypes.c_int64(value))
        of_a, of_c = layout(letter, m, k, by_rows), layout(letter, m, n, by_rows)
        of_b = layout(letter, *((n, k) if transposes else (k, n)), by_rows)
        operands = (case.host("S"), a, of_a, b, of_b, case.host("S"), c, of_c, d, of_c)
        workspace = case.unsaved(np.zeros(1 << 20, "u1"))
        call(lt, "cublasLtMatmul", handle, product, *operands, 0, workspace, 1 << 20, 0)
        case.save()


def run_fft():
    fft = library("cufft")
    kinds = {"C2C": 0x29, "R2C": 0x2A, "C2R": 0x2C, "Z2Z": 0x69, "D2Z": 0x6A, "Z2D": 0x6C}
    shapes = [((7,), None), ((4, 6), None), ((2, 3, 4), None), ((3, 4), (3, 6))]
    for kind, (lengths, embed), in_place in (
        (kind, shape, in_place) for kind in kinds for shape in shapes for in_place in (0, 1)
    ):
        if in_place and embed:
            continue
        case = Case(f"{kind} {lengths} {embed} {in_place}")
        given, made = (letter.replace("R", "S") for letter in kind.split("2"))
        count = 2 * 40 * (2 if embed else 1)
        values = case.numbers(given, count)
        if made in "SD":  # only the spectrum of real numbers has a defined result
            spectra = np.fft.rfftn(
                case.random.uniform(-1, 1, (2, *lengths)), axes=range(1, 1 + len(lengths))
            )
            places = np.indices(spectra.shape)
            strides = (40, 12, 2) if embed else np.array(spectra.copy().strides) // spectra.itemsize
            values[np.tensordot(strides, places, 1)] = spectra
        source = case.device(given, values) if in_place else case.unsaved(values)
        target = source if in_place else case.device(made, case.numbers(made, count))
        sizes, extents = (np.array(x or (), "i4") for x in (lengths, embed))
        side = (extents.ctypes.data if embed else 0, 2, 40)
        plan = created(
            fft, "cufftPlanMany", len(lengths), sizes.ctypes.data, *side, *side, kinds[kind], 2
        )
        call(fft, f"cufftExec{kind}", plan, source, target, 1 if len(lengths) == 2 else -1)
        if in_place and made in "SD":  # what is left in the rows' padding is not defined
            real = cupy.asnumpy(case.buffers[0][2]).view(TYPES[made])[: 2 * spectra.size]
            results[f"{case.title} {made}"] = real.reshape(*spectra.shape[:-1], -1)[
                ..., : lengths[-1]
            ]
        else:
            case.save()


def run_rand():
    rand = library("curand")
    floats, doubles = ((kind(1), kind(2)) for kind in (ctypes.c_float, ctypes.c_double))
    draws = [("", "u4"), ("Uniform", "u4"), ("UniformDouble", "u8")]  # bit for bit
    draws += [("Normal", "f4", *floats), ("LogNormalDouble", "f8", *doubles)]
    for kind in (100, 101, 121, 141, 142, 161, 201, 202):
        generator = created(rand, "curandCreateGenerator", kind)
        if kind < 200:
            call(rand, "curandSetPseudoRandomGeneratorSeed", generator, 1234)
        for name, dtype, *rest in draws:
            numbers = cupy.empty(10000, dtype)
            call(rand, f"curandGenerate{name}", generator, numbers.data.ptr, numbers.size, *rest)
            results[f"curand {kind} {name} {'S' if rest else 'i'}"] = numbers.get()[::499]
        call(rand, "curandDestroyGenerator", generator)


if __name__ == "__main__":
    cupy.cuda.runtime.free(0)
    run_table("cublas", "cublas", "Create_v2", BLAS)
    run_table("cusolver", "cusolver", "DnCreate", SOLVER)
    run_lt()
    run_fft()
    run_rand()
    np.savez_compressed(sys.argv[1], **results)
