"""The ways to remove or weaken one piece of synchronization, and the mutants that they give.

An operator finds its own sites in a program's text. It takes away order and nothing else: a mutant
that computed something different in every order would be wrong in a way that no checker can know.
So a barrier or a poll whose value is used, such as __syncthreads_count, is never removed.
"""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .nonatomic import nonatomic_edits
from .statements import Edit, Source, Statement


@dataclass(frozen=True)
class Mutant:
    operator: str
    line: int
    text: str
    is_on_device: bool

    def diff(self, original: str) -> str:
        lines = difflib.unified_diff(original.splitlines(), self.text.splitlines(), lineterm="")
        return "\n".join(list(lines)[2:])


Operator = Callable[[Source], Iterator[Edit]]

# --- The kinds of statement, as patterns for a whole statement's code

OBJECT = r"(?:\(void\))?[\w\[\]]+(?:\.|->)"


def call(*names: str) -> str:
    return rf"(?:{'|'.join(names)})\(.*\);"


def ptx(*opcodes: str) -> str:
    return rf'asm volatile\("(?:{"|".join(map(re.escape, opcodes))}).*\);'


def either(*patterns: str) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


GRID_BARRIER = call(r"grid\.sync", "grid_barrier")
BLOCK_BARRIER = call("__syncthreads", r"block\.sync")
BARRIER = either(
    GRID_BARRIER,
    BLOCK_BARRIER,
    call("__syncwarp", OBJECT + "(?:sync|arrive_and_wait)"),
    ptx("bar.sync"),
)
VOTING_BARRIER = r"[\w ]+ = " + call("__syncthreads_(?:count|and|or)")
FENCE = call(r"__threadfence\w*", "cuda::atomic_thread_fence")

SPIN_WAIT = r"while \([^;{}]*\) (?:\{ \}|__nanosleep\(\d+\);)"
LOCK = call("lock", OBJECT + "acquire")
BARRIER_WAIT = call(OBJECT + "(?:wait|barrier_wait)")
COPY_WAIT = either(
    call(r"[\w:]*wait_prior(?:<\d+>)?", "cg::wait", OBJECT + "(?:consumer_wait|producer_acquire)"),
    ptx("cp.async.wait"),
)
HOST_WAIT = call("cuda(?:Device|Stream|Event)Synchronize")
EVENT_WAIT = call("cudaStreamWaitEvent")
WAIT = either(SPIN_WAIT, LOCK, BARRIER_WAIT, COPY_WAIT, HOST_WAIT, EVENT_WAIT)

UNLOCK = call("unlock", OBJECT + "(?:release|consumer_release)")
ARRIVAL = either(call(OBJECT + "(?:arrive|count_down)"), ptx("bar.arrive", "mbarrier.arrive"))
COMMIT = either(
    call("__pipeline_(?:commit|arrive_on)", OBJECT + "producer_commit"), ptx("cp.async.commit")
)
EVENT_RECORD = call("cudaEventRecord")
ARRIVAL_WITH_TOKEN = r"[\w ]+ = " + call(r"[\w.]*arrive")
FLAG_STORE = either(call("atomicExch", "__atomic_store_n", OBJECT + "store"), ptx("st.release"))
SIGNAL = either(UNLOCK, ARRIVAL, ARRIVAL_WITH_TOKEN, COMMIT, EVENT_RECORD, FLAG_STORE)

# --- What makes two neighbouring statements unsafe to exchange

JUMP = re.compile(r"\b(?:return|break|continue)\b")
DECLARATION_WITHOUT_ASSIGNMENT = re.compile(r"(?!asm )[\w:]+(?:<[^;]*>)? [*&]?\w[^=]*;")
ASSIGNED_NAME = re.compile(r"(\w+)(?:\[[^=;]*\])? ?(?:[-+*/%&|^]?=(?!=)|\+\+|--)")


def assigns_what_is_used(writer: Statement, user: Statement) -> bool:
    return not set(ASSIGNED_NAME.findall(writer.code)).isdisjoint(re.findall(r"\w+", user.code))


def can_pass(statement: Statement, neighbour: Statement) -> bool:
    """Whether one thread on its own would compute the same with the two exchanged."""
    return not (
        JUMP.search(neighbour.code)
        or DECLARATION_WITHOUT_ASSIGNMENT.fullmatch(neighbour.code)
        or assigns_what_is_used(statement, neighbour)
        or assigns_what_is_used(neighbour, statement)
    )


# --- The shapes of operator


def statements_like(pattern: str, source: Source) -> Iterator[tuple[Statement, re.Match[str]]]:
    for statement in source.statements:
        if match := re.fullmatch(pattern, statement.code):
            yield statement, match


def rewrite(*rules: tuple[str, str]) -> Operator:
    """Replaces each whole statement that matches a rule's pattern."""

    def edits(source: Source) -> Iterator[Edit]:
        for pattern, template in rules:
            for statement, match in statements_like(pattern, source):
                yield Edit(statement.start, statement.start, statement.end, match.expand(template))

    return edits


def remove(pattern: str) -> Operator:
    return rewrite((pattern, ";"))


def substitute(*rules: tuple[str, str]) -> Operator:
    """Replaces each piece of text that matches a rule's pattern, declarations included."""

    def edits(source: Source) -> Iterator[Edit]:
        for pattern, template in rules:
            for match in re.finditer(pattern, source.uncommented):
                yield Edit(match.start(), match.start(), match.end(), match.expand(template))

    return edits


def move(pattern: str, *, earlier: bool = False, later: bool = False) -> Operator:
    """Exchanges each matching statement with the one before it, or the one after it."""

    def exchange(source: Source, site: int, first: Statement, second: Statement) -> Edit:
        spans = (second.start, second.end), (first.end, second.start), (first.start, first.end)
        return Edit(site, first.start, second.end, "".join(source.text[a:b] for a, b in spans))

    def edits(source: Source) -> Iterator[Edit]:
        for statement, _ in statements_like(pattern, source):
            if earlier and statement.previous and can_pass(statement, statement.previous):
                yield exchange(source, statement.start, statement.previous, statement)
            if later and statement.next and can_pass(statement, statement.next):
                yield exchange(source, statement.start, statement, statement.next)

    return edits


def leave_one_more_pending(source: Source) -> Iterator[Edit]:
    for match in re.finditer(r"(?<=wait_prior[(<]|wait_group )\d+", source.uncommented):
        yield Edit(match.start(), match.start(), match.end(), str(int(match[0]) + 1))


OTHER_STREAM = "non_blocking_stream()"
ADD_NODE = r"(cudaGraphAdd\w+Node\w*\([^,]+, \w+), ([^,]+)"

OPERATORS: dict[str, Operator] = {
    # Barriers
    "remove-barrier": remove(BARRIER),
    "narrow-barrier": rewrite(
        (GRID_BARRIER, "__syncthreads();"),
        (BLOCK_BARRIER, "__syncwarp();"),
        (r"__syncwarp\(\);", "__syncwarp(0xffffu << (threadIdx.x & 16));"),
    ),
    "arrive-without-waiting": rewrite(
        (rf"({OBJECT})arrive_and_wait\(\);", r"(void)\1arrive();"),
        (r'(asm volatile\("bar)\.sync(.*)', r"\1.arrive\2"),
    ),
    "move-barrier": move(either(BARRIER, VOTING_BARRIER), earlier=True, later=True),
    # Fences, scopes and atomics
    "remove-fence": remove(FENCE),
    "narrow-fence": substitute(
        (r"__threadfence\(", "__threadfence_block("), (r"__threadfence_system\(", "__threadfence(")
    ),
    "move-fence": move(FENCE, earlier=True, later=True),
    "narrow-scope": substitute(
        (r"\b(atomic[A-Z][A-Za-z]+)\(", r"\1_block("),
        ("thread_scope_system", "thread_scope_device"),
        ("thread_scope_device", "thread_scope_block"),
        (r"\.gpu\b", ".cta"),
    ),
    "relax-order": substitute(
        ("memory_order_(?:acquire|release|acq_rel|seq_cst)", "memory_order_relaxed"),
        (r"\b(ld|st)\.(?:acquire|release)\b", r"\1.relaxed"),
    ),
    "atomic-to-plain": partial(nonatomic_edits, False),
    "atomic-to-volatile": partial(nonatomic_edits, True),
    "remove-volatile": substitute((r"(?<!asm )\bvolatile ", "")),
    # Waits and signals, of which some are on the host
    "remove-spin-wait": remove(SPIN_WAIT),
    "remove-lock": remove(LOCK),
    "remove-barrier-wait": remove(BARRIER_WAIT),
    "remove-signal": remove(either(UNLOCK, ARRIVAL)),
    "wait-later": move(WAIT, later=True),
    "signal-earlier": move(SIGNAL, earlier=True),
    # Asynchronous copies in a kernel
    "remove-copy-wait": remove(COPY_WAIT),
    "weaken-copy-wait": leave_one_more_pending,
    "remove-copy-commit": remove(COMMIT),
    # Streams, events and graphs
    "remove-host-wait": remove(HOST_WAIT),
    "narrow-host-wait": rewrite(
        (r"cudaDeviceSynchronize\(\);", "cudaStreamSynchronize(cudaStreamLegacy);")
    ),
    "query-without-waiting": substitute((r"(cudaStream|cudaEvent)Synchronize", r"\1Query")),
    "remove-event-wait": remove(EVENT_WAIT),
    "remove-event-record": remove(EVENT_RECORD),
    "non-blocking-stream": rewrite(
        (r"cudaStreamCreate\((.*)\);", r"cudaStreamCreateWithFlags(\1, cudaStreamNonBlocking);")
    ),
    "legacy-to-per-thread": substitute(("cudaStreamLegacy", "cudaStreamPerThread")),
    "other-stream": rewrite(
        (r"(\w+<<<.*, 0), \w+(>>>.*)", rf"\1, {OTHER_STREAM}\2"),
        (r"(cuda\w+Async\(.*|cudaGraphLaunch\(.*), \w+\);", rf"\1, {OTHER_STREAM});"),
        (r"(cudaLaunchHostFunc|cudaStreamAddCallback)\(\w+(.*)", rf"\1({OTHER_STREAM}\2"),
    ),
    "copy-to-async": substitute((r"(cudaMemcpy|cudaMemcpyToSymbol|cudaMemset)\(", r"\1Async(")),
    "remove-graph-edge": rewrite(
        (call("cudaGraphAddDependencies"), ";"),
        (ADD_NODE + ", 1,(.*)", r"\1, nullptr, 0,\3"),
        (ADD_NODE + ", 2,(.*)", r"\1, \2, 1,\3"),
        (ADD_NODE + ", 2,(.*)", r"\1, \2 + 1, 1,\3"),
    ),
}


def apply(edit: Edit, text: str) -> str:
    """Lost line breaks are put back, so that a finding's lines are those of the original."""
    lost = text.count("\n", edit.start, edit.end) - edit.text.count("\n")
    return text[: edit.start] + edit.text + "\n" * lost + text[edit.end :]


def mutants_of(text: str) -> list[Mutant]:
    """All distinct mutants, by line. Where operators agree, the first in the table is named."""
    source = Source(text)
    seen = {tuple(text.split())}
    mutants = []
    for name, operator in OPERATORS.items():
        for edit in operator(source):
            mutated = apply(edit, text)
            if (words := tuple(mutated.split())) not in seen:
                seen.add(words)
                line = source.line_of(edit.site)
                mutants.append(Mutant(name, line, mutated, source.is_on_device(edit.site)))
    return sorted(mutants, key=lambda mutant: mutant.line)
