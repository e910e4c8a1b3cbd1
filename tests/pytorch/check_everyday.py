"""What scripts do with PyTorch every day. `warpcheck pytest` runs this, and must find nothing."""

import copy
import ctypes
import gc
import io
import threading

import pytest
import torch
import triton
import triton.language as tl
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset
from triton.language.extra import libdevice

torch.backends.cudnn.enabled = torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False


@triton.jit
def scale_rows(x, out, factor, width, x_row, x_column, block: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * x_row + columns * x_column, mask=columns < width)
    tl.store(out + row * width + columns, values * factor, mask=columns < width)


@triton.jit
def double(x, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


def scaled(x, factor):
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    scale_rows[(len(x),)](x, out, factor, x.shape[1], *x.stride(), 64)
    return out


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return scaled(x, 3)

    @staticmethod
    def backward(_, gradient):
        return scaled(gradient, 3)


class Recurrent(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layer = kind(8, 6, batch_first=True, bidirectional=True)

    def forward(self, x):
        packed = nn.utils.rnn.pack_padded_sequence(x, [5, 4, 2, 1], batch_first=True)
        return self.layer(packed)[0].data


MODELS = {
    "convolution": lambda: nn.Sequential(
        nn.Conv1d(5, 10, 3, groups=5), nn.BatchNorm1d(10), nn.ReLU(True), nn.MaxPool1d(2)
    ),
    "attention": lambda: nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True),
    "norms": lambda: nn.Sequential(nn.RMSNorm(8), nn.GroupNorm(1, 5), nn.SiLU(), nn.LayerNorm(8)),
    "lstm": lambda: Recurrent(nn.LSTM),
    "gru": lambda: Recurrent(nn.GRU),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_as_on_the_cpu(name):
    torch.manual_seed(0)
    model, x = MODELS[name](), torch.randn(4, 5, 8)
    twin, weights = copy.deepcopy(model).cuda(), torch.randn_like(copy.deepcopy(model)(x))
    for each, device in [(model, "cpu"), (twin, "cuda")]:
        optimizer = torch.optim.SGD(each.parameters(), 0.1, momentum=0.9)
        for _ in range(2):
            optimizer.zero_grad()
            (each(x.to(device)) * weights.to(device)).mean().backward()
            nn.utils.clip_grad_norm_(each.parameters(), 1.0)
            optimizer.step()
    assert_close(twin.state_dict(), model.state_dict(), check_device=False, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_with_a_scaler_and_a_fused_optimizer(dtype):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(9, 8), nn.Linear(8, 8), nn.LayerNorm(8), nn.Dropout(0.1))
    model.append(nn.Linear(8, 9)).cuda()
    tokens, losses = torch.randint(9, (64,), device="cuda"), []
    optimizer = torch.optim.AdamW(model.parameters(), 0.05, fused=True)
    scaler = torch.amp.GradScaler()
    for _ in range(12):
        with torch.autocast("cuda", dtype):
            logits = model(tokens)
            loss = functional.cross_entropy(logits, tokens) + 0 * logits.softmax(1).sum()
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert (logits.dtype, loss.dtype) == (dtype, torch.float32)
    assert losses[-1] < losses[0] / 2


OPERATIONS = [
    lambda x: x % 3 + 2**x - x // 0.5 + (x.int() & 5) / 2,
    lambda x: x.sum() * 0.1,
    lambda x: torch.add(x, 1, out=x.new_empty(0)),
    lambda x: torch.cat([x, x.flip(0)], out=x.new_empty(12, 5)),
    lambda x: x[x > 0].sort().values.cumsum(0),
    lambda x: x[[0, 2], torch.tensor([1, 3])],
    lambda x: x.clone().index_put_((x < 0,), torch.tensor(7.0)),
    lambda x: x.t().topk(2).indices.unique(),
    lambda x: x.to(torch.float64).t().contiguous(),
    lambda x: torch.fft.fft(x).conj() @ torch.fft.fft(x).mH,
    lambda x: torch.linalg.inv(x[:5] + 5 * torch.eye(5, device=x.device)),
    lambda x: x[torch.tril_indices(3, 3, device=x.device)[0]],
    lambda x: torch.arange(1 << 16, device=x.device).float().sqrt().resize_(1 << 17)[: 1 << 16],
    lambda x: torch.vmap(torch.func.grad(lambda row: row.sin().sum()))(x),
    lambda x: x[:0].sum(0),
    lambda x: torch.sparse.mm(x.relu().to_sparse() * 2, x.t()),
    lambda x: x.relu().to_sparse_csr() @ x.t(),
]


@pytest.mark.parametrize("operation", OPERATIONS, ids=range(len(OPERATIONS)))
def test_an_operator_agrees_with_the_cpu(operation):
    x = torch.randn(6, 5)
    result = operation(x.cuda())
    assert result.is_cuda
    assert_close(result.cpu(), operation(x), atol=1e-4, rtol=1e-4)


def test_halves_are_rounded_once_as_on_a_gpu():
    x = torch.randn(4, 3000, device="cuda").bfloat16()
    assert (x.log_softmax(1) != x.float().log_softmax(1).bfloat16()).float().mean() < 0.01


def test_tensors_on_two_devices_are_an_error():
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(3, device="cuda") + torch.ones(3)


def test_seeds_repeat_and_leave_the_cpus_numbers_alone():
    def draw():
        ones = torch.ones(99, device="cuda")
        return torch.randn(99, device="cuda"), functional.dropout(ones), torch.rand_like(ones)

    torch.manual_seed(3)
    on_host, first, state, second = torch.rand(3), draw(), torch.cuda.get_rng_state(), draw()
    torch.manual_seed(3)
    assert_close(draw(), first)
    assert_close(torch.rand(3), on_host)
    torch.cuda.set_rng_state(state)
    assert_close(draw(), second)
    assert not any(map(torch.equal, first, second))


def test_a_checkpoint_repeats_its_dropout():
    x = torch.ones(99, device="cuda", requires_grad=True)
    y = checkpoint(functional.dropout, x, use_reentrant=False)
    y.sum().backward()
    assert_close(x.grad, y.detach())


def test_a_sparse_embedding_trains():
    table = nn.Embedding(9, 4, sparse=True)
    twin = copy.deepcopy(table).cuda()
    for each in (table, twin):
        optimizer = torch.optim.SparseAdam(each.parameters())
        for _ in range(2):
            each(torch.tensor([1, 3, 1], device=each.weight.device)).square().sum().backward()
            optimizer.step()
    assert_close(twin.weight.cpu(), table.weight)


def test_deterministic_mode():
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.ones(3, device="cuda").cumsum(0, dtype=int).tolist() == [1, 2, 3]
    finally:
        torch.use_deterministic_algorithms(False)


def test_saving_and_loading():
    model, file = nn.Linear(3, 4).cuda(), io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    assert_close(torch.load(file), model.state_dict())


def test_a_loader_with_workers_prefetches_in_a_stream():
    data = torch.arange(64.0).view(16, 4)
    total, side = torch.zeros(4, device="cuda"), torch.cuda.Stream()
    for (batch,) in DataLoader(TensorDataset(data), 4, num_workers=2, pin_memory=True):
        with torch.cuda.stream(side):
            batch = batch.to("cuda", non_blocking=True)
        torch.cuda.current_stream().wait_stream(side)
        batch.record_stream(torch.cuda.current_stream())
        total += scaled(batch, 2).sum(0)
    assert_close(total.cpu(), 2 * data.sum(0))


def test_a_worker_inherits_garbage_that_holds_a_tensor():
    cycle = [torch.ones(3, device="cuda")]
    cycle.append(cycle)
    gc.collect()  # so that it is old, and waits for the worker's collection
    del cycle
    loader = DataLoader([1, 2], num_workers=1, worker_init_fn=lambda _: gc.collect())
    assert [batch.item() for batch in loader] == [1, 2]


def test_streams_share_a_tensor_by_columns_and_are_timed():
    x, streams = torch.zeros(8, 2, device="cuda"), [torch.cuda.Stream(), torch.cuda.Stream()]
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for column, stream in enumerate(streams):
        stream.wait_event(start)
        with torch.cuda.stream(stream):
            x[:, column] += column + 1
    for stream in streams:
        torch.cuda.current_stream().wait_stream(stream)
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    assert x.sum().item() == 24


def test_a_backward_pass_crosses_streams():
    x, side = torch.ones(4, 8, device="cuda", requires_grad=True), torch.cuda.Stream()
    for _ in range(3):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y = Triple.apply(x)
        torch.cuda.current_stream().wait_stream(side)
        (y * y).sum().backward()
    assert x.grad.unique().tolist() == [54]


def test_another_thread_and_inference_mode():
    results = []

    @torch.inference_mode()
    def work():
        results.append(scaled(torch.ones(2, 3, device="cuda") + 1, 2).sum().item())

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results == [24]


def test_the_profiler_runs():
    with torch.profiler.profile() as profile:
        torch.ones(3, device="cuda").cos()
    assert "aten::cos" in profile.key_averages().table()


@pytest.mark.parametrize(
    "view", [lambda x: x.t(), lambda x: x[1:, ::2], lambda x: x[:1].expand(6, 6)]
)
def test_a_kernel_that_takes_strides_is_given_a_view(view):
    x = view(torch.randn(6, 6, device="cuda"))
    assert_close(scaled(x, 2), 2 * x)


def test_an_elementwise_kernel_is_given_transposed_tensors():
    x = torch.randn(5, 7, device="cuda").t()
    out = torch.empty_like(x)
    double[(1,)](x, out, 35, 64)
    assert_close(out, 2 * x)


def test_only_the_written_part_of_a_buffer_is_used():
    buffer = torch.empty(4, 8, device="cuda")
    double[(1,)](torch.ones(16, device="cuda"), buffer, 16, 64)
    is_written = torch.arange(4, device="cuda") < 2
    assert (buffer + 1).sum(1)[:2].tolist() == [24, 24]
    assert torch.where(is_written[:, None], buffer, 0).sum().item() == 32
    assert buffer[is_written].sum().item() == 32
    assert (buffer @ torch.ones(8, 3, device="cuda"))[1].tolist() == [16] * 3
    buffer[~is_written] = 1
    assert buffer.sum().item() == 48


@triton.jit
def draw_ticket(counter, out, block: tl.constexpr):
    ticket = tl.load(counter)
    tl.store(counter, ticket + 1)
    tl.store(out + tl.arange(0, block), ticket)


@pytest.mark.cpu  # a GPU may run the warps in another order
def test_all_warps_load_a_number_before_one_stores_it():
    counter, out = torch.tensor(5, device="cuda"), torch.empty(256, dtype=int, device="cuda")
    draw_ticket[(1,)](counter, out, 256)
    assert (counter.item(), out.unique().tolist()) == (6, [5])


@triton.jit
def show_sine(x):
    tl.device_print("sine", libdevice.sin(tl.load(x)))


def test_a_kernel_prints_through_short_pointers_to_its_stack(capfd):
    show_sine[(1,)](torch.tensor(1e9, device="cuda"), num_warps=1)
    torch.cuda.synchronize()
    ctypes.CDLL(None).fflush(None)
    assert "sine: 0.545843" in capfd.readouterr().out


def test_compiled_code_with_a_graph_break():
    @torch.compile(mode="reduce-overhead")
    def step(x):
        y = scaled(x.sin(), 2)
        return y.sum(1) * y.max().item()

    x = torch.randn(4, 8, device="cuda")
    assert_close(step(x), (2 * x.sin()).sum(1) * 2 * x.sin().max())
