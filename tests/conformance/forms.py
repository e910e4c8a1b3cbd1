"""The forms to record, as patterns in which (a|b) stands for each of its choices.

A pattern may give combinations that PTX does not have. The assembler sorts those out.
"""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import HEAD, RECORDED_TARGET, Module

ROUNDING = "(|.rn|.rz|.rm|.rp)"
COMPARISONS = "(eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan)"
INTEGERS = {f"{sign}{bits}": f"i{bits}" for sign in "us" for bits in (8, 16, 32, 64)}
BITS = {f"b{bits}": f"i{bits}" for bits in (16, 32, 64)}
FLOATS = {name: name for name in ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64")}


def on_integers() -> Iterator[str]:
    for name, k in (INTEGERS | BITS).items():
        wide = f"i{2 * int(k[1:])}"
        yield f"(add|sub|add.sat|sub.sat|mul.lo|mul.hi|mul24.lo|mul24.hi).{name} >{k}, <{k}, <{k}"
        yield f"(div|rem|min|max|and|or|xor).{name} >{k}, <{k}, <{k}"
        yield f"(mad|mad24)(.lo|.hi|.hi.sat).{name} >{k}, <{k}, <{k}, <{k}"
        yield f"sad.{name} >{k}, <{k}, <{k}, <{k}"
        yield f"(abs|neg|not|cnot|brev|mov).{name} >{k}, <{k}"
        yield f"(popc|clz|bfind|bfind.shiftamt).{name} >i32, <{k}"
        yield f"(shl|shr).{name} >{k}, <{k}, (<below70|<i32)"
        yield f"bfe.{name} >{k}, <{k}, <below70, <below70"
        yield f"bfi.{name} >{k}, <{k}, <{k}, <below70, <below70"
        yield f"(szext|bmsk).(clamp|wrap).{name} >{k}, (<{k}|<below70), <below70"
        if k != "i64":
            yield f"mul.wide.{name} >{wide}, <{k}, <{k}"
            yield f"mad.wide.{name} >{wide}, <{k}, <{k}, <{wide}"
        three = f"{name} >{k}, <{k}, <{k}"
        for step in ("add", "sub"):
            yield f"{step}.cc.{three}; {step}c.cc.{three}; {step}c.{three}"
        yield f"mad.(lo|hi).cc.{three}, <{k}; madc.(lo|hi).cc.{three}, <{k}; madc.hi.{three}, <{k}"
    yield "(dp4a|dp2a.lo|dp2a.hi).(u32|s32).(u32|s32) >i32, <i32, <i32, <i32"
    yield "prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) >i32, <i32, <i32, <bits"
    yield "shf.(l|r).(clamp|wrap).b32 >i32, <i32, <i32, <below70"
    yield "lop3.b32 >i32, <i32, <i32, <i32, (0x1a|0x80|0x96|0xca|0xe8|0xfe)"
    yield "lop3.(and|or).b32 (>i32|_)<or>>p, <i32, <i32, <i32, (0x80|0x1a), <p"
    yield "(add|min|max|min.relu|max.relu).(u16x2|s16x2|s32) >i32, <i32, <i32"
    yield "fns.b32 >i32, <i32, <below32, (0|1|2|5|-1|-3)"
    yield "(and|or|xor).pred >p, <p, <p"
    yield "(not|mov).pred >p, <p"
    yield "mov.b32 {>i16, >i16}, <i32; mov.b64 >i64, {<i16, <i16, <i16, <i16}"


def on_floats() -> Iterator[str]:
    for k in FLOATS:
        yield f"(add|sub|mul|div){ROUNDING}(|.ftz)(|.sat).{k} >{k}, <{k}, <{k}"
        yield f"(fma|mad){ROUNDING}(|.ftz)(|.sat|.relu).{k} >{k}, <{k}, <{k}, <{k}"
        yield f"fma.rn.oob(|.relu).{k} >{k}, " + ", ".join([f"<{k}"] * 3)
        if k.endswith("x2"):
            yield f"fma.rn.oob(|.relu).{k} >{k}, <fills, <fills, <fills"
        yield f"(rcp|sqrt){ROUNDING}(|.ftz).{k} >{k}, <{k}"
        yield f"(abs|neg)(|.ftz).{k} >{k}, <{k}"
        yield f"(min|max)(|.ftz)(|.NaN)(|.xorsign.abs).{k} >{k}, <{k}, <{k}"
        yield f"copysign.{k} >{k}, <{k}, <{k}"
        yield f"testp.(finite|infinite|number|notanumber|normal|subnormal).{k} >p, <{k}"
        yield f"(rcp|sqrt|rsqrt|sin|cos|lg2|ex2|tanh).approx(|.ftz).{k} >{k}, <{k}"
        yield f"div.(approx|full)(|.ftz).{k} >{k}, <{k}, <{k}"


def comparisons() -> Iterator[str]:
    for name, k in (INTEGERS | BITS | FLOATS).items():
        results = ">p" if name in ("f16", "bf16") else ">p<or>>p"
        yield f"setp.{COMPARISONS}(|.ftz).{name} {results}, <{k}, <{k}"
        yield f"setp.(lt|ne).(and|or|xor).{name} {results}, <{k}, <{k}, (|!)<p"
        for to, kind in (INTEGERS | FLOATS).items():
            yield f"set.(lt|ne|geu)(|.ftz).{to}.{name} >{kind}, <{k}, <{k}"
        yield f"set.ge.(and|or|xor).u32.{name} >i32, <{k}, <{k}, <p"
        yield f"selp.{name} >{k}, <{k}, <{k}, <p"
        yield f"slct.{name}.s32 >{k}, <{k}, <{k}, <i32"
        yield f"slct(|.ftz).{name}.f32 >{k}, <{k}, <{k}, <f32"


def conversions() -> Iterator[str]:
    scalars = INTEGERS | {name: name for name in FLOATS if not name.endswith("x2")}
    rounding = "(|.rn|.rz|.rm|.rp|.rni|.rzi|.rmi|.rpi)"
    for (to, result), (name, k) in itertools.product(scalars.items(), repeat=2):
        yield f"cvt{rounding}(|.ftz)(|.sat).{to}.{name} >{result}, <{k}"
    limits = "(|.relu|.satfinite|.relu.satfinite)"
    for k in ("f16", "bf16"):
        yield f"cvt.(rn|rz){limits}.{k}.f32 >{k}, <f32"
        yield f"cvt.(rn|rz){limits}.{k}x2.f32 >{k}x2, <f32, <f32"
    yield f"cvt.(rna|rn|rz){limits}.tf32.f32 >f32, <f32"
    yield "cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).(f32 >i16, <f32, <f32|f16x2 >i16, <f16x2)"
    yield "cvt.rn(|.relu).f16x2.(e4m3x2|e5m2x2) >f16x2, <i16"
    yield "cvt.pack.sat.(u16|s16).s32 >i32, <i32, <i32"
    yield "cvt.pack.sat.(u8|s8|u4|s4|u2|s2).s32.b32 >i32, <i32, <i32, <i32"


def video() -> Iterator[str]:
    signs = "(u32|s32).(u32|s32)"
    for start in (
        f"(vadd|vsub|vabsdiff|vmin|vmax).{signs}.(u32|s32)(|.sat)",
        f"vset.{signs}.(eq|lt|ge)",
    ):
        yield f"{start} >i32, (<i32, <i32|<i32.b1, <i32.h1)"
        yield f"{start}.add >i32, <i32.h0, <i32.b3, <i32"
    operands = ">i32, <i32, <below70"
    yield f"(vshl|vshr).{signs}.u32.(clamp|wrap)( {operands}|.add {operands}, <i32)"
    for count, selectors in (("2", (".h0", ".h02", ".h31")), ("4", (".b310", ".b0426", ".b7135"))):
        operations = f"(vadd|vsub|vavrg|vabsdiff|vmin|vmax){count}.{signs}.(u32|s32)(|.sat|.add)"
        for start in (operations, f"vset{count}.{signs}.(eq|ne|lt|le|gt|ge)(|.add)"):
            yield f"{start} >i32, <i32, <i32, <i32"
            yield "{} >i32{}, <i32{}, <i32{}, <i32".format(start, *selectors)


def in_memory() -> Iterator[str]:
    for name, k in (INTEGERS | BITS | FLOATS).items():
        width = {"f16": 16, "bf16": 16, "f16x2": 32, "bf16x2": 32}.get(name) or k[1:]
        operations = "(add|add.noftz|min|max|inc|dec|and|or|xor|exch)"
        for space, cell in (("global", "[%cell]"), ("shared", "[%shared_cell]")):
            store, load = f"st.{space}.b{width} {cell}, <{k}", f"ld.{space}.b{width} >{k}, {cell}"
            yield f"{store}; atom.{space}.{operations}.{name} >{k}, {cell}, <{k}; {load}"
            yield f"{store}; red.{space}.{operations}.{name} {cell}, <{k}; {load}"
            yield f"{store}; atom.{space}.cas.{name} >{k}, {cell}, <{k}, <{k}; {load}"
        yield f"st.b64 [%cell], <i64; ld.{name} >i64, [%cell]"
    fill = "st.v4.b32 [%cell], {<i32, <i32, <i32, <i32}"
    yield fill + "; ld.v4.(s8|u8|s16|u16) {>i32, >i32, >i32, >i32}, [%cell]"
    fill = "st.v2.b64 [%cell], {<i64, <i64}; st.shared.v2.b64 [%shared_cell], {0, -1}"
    for size in (4, 8, 16):
        limit = f"(|, <below{size + 1}|, <p)"
        copy = f"cp.async.(ca|cg).shared.global [%shared_cell], [%cell], {size}{limit}"
        wait = "(cp.async.wait_all|cp.async.commit_group; cp.async.wait_group 0)"
        yield f"{fill}; {copy}; {wait}; ld.shared.v2.b64 {{>i64, >i64}}, [%shared_cell]"


def wide_atomics() -> Iterator[str]:
    for k, count in itertools.product(("f16", "bf16", "f16x2", "bf16x2", "f32"), (2, 4, 8)):
        terms, results = (vector([mark + k] * count) for mark in "<>")
        cell = f"global.v{count}.b{16 if k.endswith('16') else 32}"
        action = f"global.(add|add.noftz|min.noftz|max.noftz).v{count}.{k}"
        for atomic in (f"atom.{action} {results},", f"red.{action}"):
            update = f"st.{cell} [%cell], {terms}; {atomic} [%cell], {terms}"
            yield f"{update}; ld.{cell} {results}, [%cell]"
    for space, cell in (("global", "[%cell]"), ("shared", "[%shared_cell]")):
        names = ("%old", "%guess", "%new")
        start = "; ".join(
            f".reg .b128 {name}; mov.b128 {name}, {{<below2, <below2}}" for name in names
        )
        atomic = f"(exch.b128 %old, {cell}|cas.b128 %old, {cell}, %guess), %new"
        end = f"mov.b128 {{>i64, >i64}}, %old; ld.{space}.v2.b64 {{>i64, >i64}}, {cell}"
        start += f"; st.{space}.b128 {cell}, %old"
        yield f"{start}; mov.b128 %new, {{<i64, <i64}}; atom.{space}.{atomic}; {end}"


def across_lanes() -> Iterator[str]:
    for mode, clamp in (("up", 0), ("down", 31), ("bfly", 31), ("idx", 31)):
        segments = "|".join(str(32 - width << 8 | clamp) for width in (32, 8, 2))
        yield f"shfl.sync.{mode}.b32 >i32<or>>p, <i32, (<below32|3), ({segments}), -1"
    mask = "(-1|%half_mask)"
    test = "setp.lt.u32 %predicate, <i32, 256"
    yield f"{test}; vote.sync.(all|any|uni).pred >p, (|!)%predicate, {mask}"
    yield f"vote.sync.ballot.b32 >i32, (|!)<p, {mask}"
    yield f"match.any.sync.(b32 >i32, <i32|b64 >i32, <i64), {mask}"
    yield f"match.all.sync.(b32 >i32<or>>p, <i32|b64 >i32<or>>p, <i64), {mask}"
    yield f"redux.sync.(add|min|max|and|or|xor).(u32|s32|b32) >i32, <i32, {mask}"
    yield f"elect.sync (>i32|_)<or>>p, {mask}"
    yield "bar.red.(popc.u32 >i32|and.pred >p|or.pred >p), 0, <p"


ELEMENT_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "e4m3": 8, "e5m2": 8}
ELEMENT_BITS |= {"s32": 32, "s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1}
# The factors' types, and those of the sums.
PRODUCTS = [("f16", "f16", c, d) for c in ("f16", "f32") for d in ("f16", "f32")]
PRODUCTS += [(a, a, "f32", "f32") for a in ("bf16", "tf32")] + [("f64",) * 4]
PRODUCTS += [
    (a, b, c, c) for a in ("e4m3", "e5m2") for b in ("e4m3", "e5m2") for c in ("f16", "f32")
]
PRODUCTS += [(a + n, b + n, "s32", "s32") for a in "su" for b in "su" for n in "84"]
PRODUCTS += [("b1", "b1", "s32", "s32")]


def kind_of(element: str) -> str:
    return {"s32": "i32"}.get(
        element, "bits" if element[0] in "su" or element == "b1" else f"small_{element}"
    )


def result_kind(element: str) -> str:
    return {"s32": "i32", "f16": "f16x2"}.get(element, element)


def registers(count_of_elements: int, element: str) -> int:
    return count_of_elements * min(ELEMENT_BITS[element], 32) // 32 // 32


def vector(items) -> str:
    return "{" + ", ".join(items) + "}"


def matrices() -> Iterator[str]:
    for count in (1, 2, 4):
        fill = "st.shared.v2.b64 [%shared_cell], {<i64, <i64}; bar.warp.sync -1"
        load = f"ldmatrix.sync.aligned.m8n8.x{count}(|.trans).shared.b16"
        yield f"{fill}; {load} {vector(['>i32'] * count)}, [%shared_cell]"
        store = f"stmatrix.sync.aligned.m8n8.x{count}(|.trans).shared.b16 [%shared_cell]"
        fetch = "bar.warp.sync -1; ld.shared.v2.b64 {>i64, >i64}, [%shared_cell]"
        yield f"{fill}; {store}, {vector(['<bits'] * count)}; {fetch}"
    yield "movmatrix.sync.aligned.m8n8.trans.b16 >i32, <bits"
    for (a, b, c, d), m, k in itertools.product(PRODUCTS, (8, 16), (4, 8, 16, 32, 64, 128, 256)):
        scale = 4 if (m, k, a) == (8, 4, "f16") else 1
        marks = [f">{result_kind(d)}", *(f"<{kind_of(each)}" for each in (a, b, c))]
        counts = [
            registers(scale * n, each)
            for n, each in ((m * 8, d), (m * k, a), (k * 8, b), (m * 8, c))
        ]
        if all(counts) and max(counts) <= 8:
            operands = ", ".join(vector([mark] * n) for mark, n in zip(marks, counts, strict=True))
            layouts = "(row|col).(row|col)" if scale > 1 else "row.col"
            ending = "(.xor.popc|.and.popc)" if a == "b1" else ""
            types = f"{d}.{a}.{b}.{c}{ending}"
            yield f"mma.sync.aligned.m{m}n8k{k}.{layouts}(|.satfinite).{types} {operands}"


def rounded_products() -> Iterator[str]:
    """Those of doubles have a defined order, so any operands will do."""
    for m, k in ((8, 4), (16, 4), (16, 8), (16, 16)):
        counts = zip("><<<", (m // 4, m * k // 32, k // 4, m // 4), strict=True)
        operands = ", ".join(vector([mark + "f64"] * count) for mark, count in counts)
        yield f"mma.sync.aligned.m{m}n8k{k}.row.col{ROUNDING}.f64.f64.f64.f64 {operands}"


def sparse_products() -> Iterator[str]:
    for (a, b, c, d), k in itertools.product(PRODUCTS, (8, 16, 32, 64, 128)):
        parts = (
            (f">{result_kind(d)}", 128, d),
            (f"<{kind_of(a)}", 8 * k, a),
            (f"<{kind_of(b)}", 8 * k, b),
            (f"<{kind_of(c)}", 128, c),
        )
        counts = [registers(size, element) for _, size, element in parts]
        if counts[1] not in (2, 4):
            continue
        operands = ", ".join(vector([part[0]] * n) for part, n in zip(parts, counts, strict=True))
        opcode = f"sync.aligned.m16n8k{k}.row.col(|.satfinite).{d}.{a}.{b}.{c} {operands}"
        # With any other selector, the assembler may make an illegal instruction.
        selectors = "|".join(map(str, range(8 // counts[1] >> (ELEMENT_BITS[a] < 16))))
        for variant, metadata in (("sp", "pairs"), ("sp::ordered_metadata", "ordered_pairs")):
            kind = "singles" if a == "tf32" else metadata
            yield f"mma.{variant}.{opcode}, <{kind}, ({selectors})"


def tiles() -> Iterator[str]:
    """A fragment's layout is unspecified, so a whole product is loaded, made and stored."""
    shapes = (
        (16, 16, 16),
        (8, 32, 16),
        (32, 8, 16),
        (16, 16, 8),
        (8, 8, 4),
        (8, 8, 32),
        (8, 8, 128),
    )
    for (a, b, c, d), (m, n, k), *layouts in itertools.product(
        PRODUCTS, shapes, *[("row", "col")] * 3
    ):
        shape, parts, names = f"sync.aligned.m{m}n{n}k{k}", [], {}
        for role, element, size in zip(
            "abcd", (a, b, c, d), (m * k, k * n, m * n, m * n), strict=True
        ):
            count = 8 if element == "f16" and role in "ab" else registers(size, element)
            names[role] = vector(f"%{role}{i}" for i in range(count))
            parts.append(f".reg .b{max(ELEMENT_BITS[element], 32)} {names[role][1:-1]}")
        stride = ", 128" if layouts[2] == "col" and a == "b1" else ", 32" * (layouts[2] == "col")
        for role, element, layout in zip("abc", (a, b, c), layouts, strict=True):
            source = f"[&{'bits' if element == 's32' else kind_of(element)}]{stride}"
            parts.append(f"wmma.load.{role}.{shape}.{layout}.{element} {names[role]}, {source}")
        types = f"{d}.{c}" if a == "f16" else f"{d}.{a}.{b}.{c}"
        action = "wmma.mma(.xor.popc|.and.popc)" if a == "b1" else "wmma.mma"
        ending = "(|.satfinite)" if d == "s32" else ""
        operands = ", ".join(names[role] for role in "dabc")
        parts.append(f"{action}.{shape}.{layouts[0]}.{layouts[1]}.{types}{ending} {operands}")
        parts.append(f"wmma.store.d.{shape}.{layouts[2]}.{d} [%tile], {names['d']}")
        words = m * n * ELEMENT_BITS[d] // 32 // 64
        parts.append(
            f"bar.warp.sync -1; and.b32 %word, %thread, 31; "
            f"mad.wide.u32 %wide, %word, {8 * words}, %tile"
        )
        if words:
            yield "; ".join([*parts, *(f"ld.b64 >i64, [%wide+{8 * i}]" for i in range(words))])


# The assembler for sm_90 takes these, and makes code that contradicts PTX or is not defined by it.
MISCOMPILED = re.compile(r"set\.\w+\.f(16|32)\.u16|v[a-z]+\.u32\S*\.sat|fma\.r[zmp]\S*bf16")


def expand(pattern: str) -> Iterator[str]:
    parts = re.split(r"\((.*?)\)", pattern)
    choices = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    return ("".join(each).replace("<or>", "|") for each in itertools.product(*choices))


def assembled(forms: list[str]) -> list[str]:
    """Those that the assembler takes."""
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "forms.ptx")).write_text(Module(forms).text)
        command = [
            "ptxas",
            "-O0",
            f"-arch={RECORDED_TARGET}",
            source,
            "-o",
            source.with_suffix(".cubin"),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.returncode:
        return forms
    lines = re.findall(r"forms.ptx, line (\d+); (?:error|fatal)", done.stderr)
    wrong = {int(line) - HEAD.count("\n") - 1 for line in lines}
    if not wrong:
        half = len(forms) // 2
        return assembled(forms[:half]) + assembled(forms[half:]) if half else []
    rest = [form for index, form in enumerate(forms) if index not in wrong]
    return assembled(rest) if rest else []


def candidates() -> list[str]:
    groups = (
        on_integers,
        on_floats,
        comparisons,
        conversions,
        video,
        in_memory,
        wide_atomics,
        across_lanes,
        matrices,
        rounded_products,
        sparse_products,
        tiles,
    )
    forms = list(
        dict.fromkeys(form for group in groups for pattern in group() for form in expand(pattern))
    )
    return [form for form in forms if not MISCOMPILED.match(form)]


def accepted(forms: list[str]) -> list[str]:
    batches = (forms[at : at + 200] for at in range(0, len(forms), 200))
    with ThreadPoolExecutor() as pool:
        return [form for batch in pool.map(assembled, batches) for form in batch]
