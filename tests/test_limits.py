"""Input past a limit of docs/support.md is refused, with a message that names the limit.

unit/test_limits.c has each of the parser's limits. Here they are tested through the command.
"""

import struct
import subprocess

import pytest
from conftest import NOT_CHECKED, assert_refused, module

MIB = 1 << 20


def fatbin_that_unpacks_to(size):
    ptx, zstd = 1, 0x8000
    entry = struct.pack("<HHIQ12xI8xQ8xQ", ptx, 0, 64, 0, 80, zstd, size)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def shared_variables(count):
    return "".join(f".shared .b32 s{i}; st.shared.b32 [s{i}], 0;" for i in range(count))


PAST_A_LIMIT = {
    "nested more than 200 deep": lambda: module("{" * MIB),
    "larger than 1 TiB": lambda: module("", ".global .b8 x[1 << 41];"),
    "larger than 1024 MiB once unpacked": lambda: fatbin_that_unpacks_to(1024 * MIB + 1),
    "more than 262144 loads and stores": lambda: module("st.b32 [%out], 0;" * 262145),
    "more than 4000 shared variables": lambda: module(shared_variables(4001)),
    "more than 4 MiB of local memory": lambda: module(f".local .b8 x[{4 * MIB + 1}];"),
    "more than 1 MiB to a function": lambda: module(f".param .b8 x[{MIB + 1}];"),
    "more than 65536 stack frames": lambda: module(".local .b32 x;" * 65537),
    "more than 16 million registers": lambda: module(f".param .b8 x[{MIB}];" * 5000),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_module_past_a_limit(launch, limit):
    assert_refused(launch(PAST_A_LIMIT[limit]()), limit)


def test_a_launch_of_too_many_blocks(launch):
    assert_refused(launch(module(""), 250_000_001), "more than 250 million blocks")


def test_a_warp_that_overruns_too_often_is_abandoned(launch):
    loop = f"""
        .reg .pred %p;
        mov.b32 %r, {2 * MIB};
        again: st.b32 [%out+4], 0;
        sub.u32 %r, %r, 1;
        setp.ne.b32 %p, %r, 0;
        @%p bra again;"""
    run = launch(module(loop))
    assert [(found["kind"], found["count"]) for found in run.findings] == [("out-of-bounds", MIB)]


def test_suppressed_findings_cannot_hide_one_past_the_limit(warpcheck, loader, tmp_path):
    overruns = "".join(f".loc 1 {i + 1} 0 st.b32 [%out+4], 0;" for i in range(4097))
    (tmp_path / "image").write_bytes(module(overruns, '.file 1 "k.cu"'))
    (tmp_path / "known").write_text("out-of-bounds k.cu\n")
    run = warpcheck("--suppressions=known", loader, "image")
    assert (run.kinds, run.status) == ([], NOT_CHECKED), run.stderr
    assert "only the first 4096 distinct observations" in " ".join(run.stderr.split())


def test_calls_that_double_at_each_level_are_not_all_inlined(launch):
    """Inlined, this would be 2**40 operations. The branch keeps them from running."""
    functions = [".func f0() { .reg .b32 %r; mov.b32 %r, %clock; }"]
    functions += [f".func f{i + 1}() {{ call f{i}; call f{i}; }}" for i in range(40)]
    body = """
        .reg .pred %p;
        ld.b32 %r, [%out];
        setp.ne.b32 %p, %r, 0;
        @%p call f40;
        st.f32 [%out], 7.0;"""
    run = launch(module(body, "\n".join(functions)))
    assert (run.stdout, run.status) == ("7\n", 0), run.stderr


def test_endless_recursion_overruns_the_stack(launch):
    run = launch(module("call f;", ".func f() { call f; }"))
    assert run.kinds == ["out-of-bounds"], run.stderr


def test_decimals_are_read_in_a_program_whose_locale_has_a_comma(launch, tmp_path):
    (tmp_path / "definition").write_text('LC_NUMERIC\ndecimal_point ","\nEND LC_NUMERIC\n')
    letters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "letters").write_text(f"CHARMAP\n{letters}END CHARMAP\n")
    # localedef warns about everything that the definition leaves out.
    command = ["localedef", "--force", "--quiet", "-i", "definition", "-f", "./letters", "./comma"]
    subprocess.run(command, cwd=tmp_path, check=False)
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "", "LANG": "C", "LC_NUMERIC": "comma"}
    run = launch(module("st.f32 [%out], 1.5;"), env=env)
    assert (run.stdout, run.status) == ("1,5\n", 0), run.stderr


def test_a_suppression_file_of_more_than_a_mebibyte(warpcheck, loader, tmp_path):
    (tmp_path / "image").write_bytes(module(""))
    (tmp_path / "full").write_text("leak *\n".ljust(MIB, "#"))
    assert warpcheck("--suppressions=full", loader, "image").status == 0
    assert_refused(warpcheck("--suppressions=/dev/zero", loader, "image"), "larger than 1 MiB")
