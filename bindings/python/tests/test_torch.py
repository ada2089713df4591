"""`torch.compile`, `torch.export`, and PyTorch's tensors as arguments."""

import gc
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import eyrie
import pytest
from models import SUBTRACT, copier

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional

# Whatever is left to PyTorch would match it, so that must not pass unnoticed.
pytestmark = pytest.mark.filterwarnings("error:eyrie")


@pytest.fixture(autouse=True)
def inference() -> Iterator[None]:
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.no_grad():
        yield


def check(model: Any, compiled: Any, *inputs: Any) -> None:
    found, expected = compiled(*inputs), model(*inputs)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5, check_stride=True)


def modules() -> set[Path]:
    return set(Path(os.environ["EYRIE_CACHE_DIR"]).glob("*.eyr"))


def block() -> Any:
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    layers[1].running_mean.normal_()
    layers[1].running_var.uniform_(1, 2)
    return nn.Sequential(nn.GroupNorm(1, 3), nn.SiLU(), *layers).eval()


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.norm = nn.Embedding(50, 16), nn.LayerNorm(16)
        self.mix, self.out = nn.Linear(16, 48), nn.Linear(16, 16)
        self.register_buffer("places", torch.randn(40, 16))

    def forward(self, ids: Any, mask: Any) -> Any:
        x = self.words(ids) + self.places[: ids.shape[1]]
        q, k, v = self.mix(x).unflatten(2, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(q, k, v, mask[:, None, None])
        x = self.norm(x + functional.gelu(self.out(seen.transpose(1, 2).flatten(2))))
        return x, x.mean(1)


def sentence(batch: int, length: int) -> Any:
    return torch.randint(50, (batch, length)), torch.rand(batch, length) < 0.7


def test_one_module_serves_every_shape() -> None:
    model, before = Encoder().eval(), modules()
    compiled = torch.compile(model, backend="eyrie", dynamic=True)
    for shape in (2, 7), (3, 33), (5, 2):
        check(model, compiled, *sentence(*shape))
    assert len(modules() - before) == 1
    with pytest.raises(eyrie.InputError, match="embedding"):
        compiled(torch.full((2, 3), -1), sentence(2, 3)[1])


@pytest.mark.parametrize("form", [torch.contiguous_format, torch.channels_last], ids=str)
def test_convolutions_keep_their_memory_format(form: Any) -> None:
    model = block().to(memory_format=form)
    compiled = torch.compile(model, backend="eyrie")
    for size in 8, 13:
        check(model, compiled, torch.randn(2, 3, size, size).to(memory_format=form))


def test_weights_stay_off_the_disk_and_changes_to_them_count() -> None:
    model, x, before = nn.Linear(512, 512), torch.randn(3, 512), modules()
    compiled = torch.compile(model, backend="eyrie")
    for change in [
        lambda: None,
        lambda: model.weight[3, 5].add_(1),
        lambda: model.weight.data.mul_(2),
        lambda: setattr(model.weight, "data", torch.eye(512)),
        lambda: model.load_state_dict(nn.Linear(512, 512).state_dict(), assign=True),
    ]:
        change()
        check(model, compiled, x)
    [module] = modules() - before
    assert module.stat().st_size < model.weight.nbytes / 8


def test_weights_are_packed_once_for_each_layer(monkeypatch: pytest.MonkeyPatch) -> None:
    started, start = [], eyrie._native.Session
    monkeypatch.setattr(eyrie._native, "Session", lambda *a: started.append(1) or start(*a))
    run = torch.compile(lambda layer, x: layer(x), backend="eyrie")
    layers, x = [nn.Linear(4, 4), nn.Linear(4, 4)], torch.randn(2, 4)
    for layer in layers * 3:
        torch.testing.assert_close(run(layer, x), layer(x))
    assert len(started) == 2
    memory = weakref.ref(layer.weight.untyped_storage())
    del layers, layer
    gc.collect()
    assert memory() is None


def test_a_weight_whose_storage_moves_or_shrinks() -> None:
    # So large that freeing it unmaps it, and any later read crashes.
    model, x = nn.Embedding(10_000, 1024), torch.tensor([0, 9999])
    compiled = torch.compile(model, backend="eyrie")
    check(model, compiled, x)
    storage = model.weight.untyped_storage()
    storage.resize_(0)
    with pytest.raises(eyrie.InputError, match="only 0 bytes"):
        compiled(x)
    storage.resize_(model.weight.nbytes)
    model.weight.data.fill_(2)
    check(model, compiled, x)
    model.share_memory()
    check(model, compiled, x)


def test_every_change_to_a_buffer_counts(monkeypatch: pytest.MonkeyPatch) -> None:
    class Cached(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.out = nn.BatchNorm1d(64).eval(), nn.Linear(64, 2)
            self.register_buffer("keys", torch.zeros(64, 16))

        def forward(self, query: Any) -> Any:
            return self.out(self.norm(query @ self.keys.T))

    frozen, start = [], eyrie._native.Session
    monkeypatch.setattr(eyrie._native, "Session", lambda *a: frozen.append(a[4]) or start(*a))
    with torch.inference_mode():
        model, query = Cached(), torch.randn(8, 16)
        compiled = torch.compile(model, backend="eyrie")
        check(model, compiled, query)
        model.keys.index_copy_(0, torch.tensor([3]), torch.randn(1, 16))
        check(model, compiled, query)
        model.norm.running_mean[3] = 5
        check(model, compiled, query)
    # All but the keys are packed: at first, and again only for the change to the statistics.
    assert [len(arrays) for [(_, arrays)] in frozen] == [6, 6]


def test_with_nothing_frozen_every_change_counts() -> None:
    model, x = nn.Linear(64, 64), torch.randn(8, 64)
    compiled = torch.compile(model, backend="eyrie", options={"freeze": False})
    check(model, compiled, x)
    model.weight.data[3] = 1
    check(model, compiled, x)


@pytest.mark.parametrize("divide", [torch.floor_divide, torch.remainder, torch.fmod])
def test_integer_division_by_zero_is_refused(divide: Any) -> None:
    compiled, x = torch.compile(lambda x, y: divide(x, y), backend="eyrie"), torch.tensor([7, -7])
    check(divide, compiled, x, torch.tensor([-2, 3]))
    with pytest.raises(eyrie.InputError, match="division by zero"):
        compiled(x, torch.tensor([2, 0]))
    with pytest.warns(UserWarning, match="PyTorch runs"), pytest.raises(RuntimeError, match="Zero"):
        torch.compile(lambda x: divide(x, 0), backend="eyrie")(x)


def test_the_primitive_cast() -> None:
    def cast(x: Any) -> Any:
        return torch.ops.prims.convert_element_type(x, torch.int32) + 1

    check(cast, torch.compile(cast, backend="eyrie"), torch.tensor([1.5, -2.5]))


def test_pytorch_runs_what_eyrie_cannot() -> None:
    def mixed(x: Any) -> Any:
        y = x.t().exp()
        return torch.lgamma(y) * y + y[1:].as_strided((3,), (2,)).sum(), y[:, ::2]

    with pytest.warns(UserWarning, match="PyTorch runs aten.lgamma"):
        check(mixed, torch.compile(mixed, backend="eyrie"), torch.rand(3, 4))


def test_sizes_mutations_and_graph_breaks() -> None:
    def step(cache: Any, x: Any, count: int) -> Any:
        cache[:, 1] += x
        torch._dynamo.graph_break()
        return torch.arange(count) * cache.sum(), x.shape[0] * 2

    compiled = torch.compile(step, backend="eyrie", dynamic=True)
    for rows, count in (2, 3), (4, 5):
        ours, theirs, x = torch.ones(rows, 3), torch.ones(rows, 3), torch.randn(rows)
        torch.testing.assert_close(
            (compiled(ours, x, count), ours), (step(theirs, x, count), theirs)
        )


def test_a_symbolic_integer_may_be_negative() -> None:
    compiled = torch.compile(torch.tril, backend="eyrie", dynamic=True)
    for diagonal in -2, 3, -3:
        check(torch.tril, compiled, torch.randn(5, 6), diagonal)


def test_resizing_by_a_symbolic_ratio() -> None:
    def resize(x: Any, like: Any) -> Any:
        modes = "nearest", "bilinear"
        return [functional.interpolate(x, like.shape[2:], mode=mode) for mode in modes]

    compiled = torch.compile(resize, backend="eyrie", dynamic=True)
    for old, new in ((4, 5), (9, 7)), ((6, 11), (8, 3)):
        check(resize, compiled, torch.randn(1, 2, *old), torch.randn(1, 2, *new))


def test_deeply_nested_sizes_are_left_to_pytorch() -> None:
    def pad(x: Any) -> Any:
        for window in 4, 5, 7:
            x = functional.pad(x, (0, (window - x.shape[0] % window) % window)) + 1
        return x

    with pytest.warns(UserWarning, match="PyTorch runs aten.constant_pad_nd"):
        check(pad, torch.compile(pad, backend="eyrie", dynamic=True), torch.randn(9))


def test_training_is_left_to_pytorch() -> None:
    model = nn.Linear(2, 1)
    with torch.enable_grad(), pytest.warns(UserWarning, match="no_grad"):
        torch.compile(model, backend="eyrie")(torch.ones(2)).backward()
    assert model.weight.grad.tolist() == [[1, 1]]


def test_bfloat16_under_inference_mode() -> None:
    with torch.inference_mode():
        model, x = nn.Linear(8, 8, dtype=torch.bfloat16), torch.randn(2, 8, dtype=torch.bfloat16)
        compiled = torch.compile(model, backend="eyrie", options={"threads": 1})
        torch.testing.assert_close(compiled(x), model(x))


def test_an_exported_program_holds_its_weights(tmp_path: Path) -> None:
    model, shape = Encoder().eval(), {0: torch.export.Dim("b"), 1: torch.export.Dim("n", max=39)}
    program = torch.export.export(model, sentence(2, 5), dynamic_shapes=[shape, shape])
    eyrie.compile(program).save(tmp_path / "encoder.eyr")
    ids, mask = sentence(3, 9)
    found = map(torch.from_numpy, eyrie.load(tmp_path / "encoder.eyr")(mask=mask, ids=ids))
    torch.testing.assert_close(tuple(found), model(ids, mask), rtol=1e-4, atol=1e-5)


def test_a_cache_may_start_empty() -> None:
    class Append(nn.Module):
        def forward(self, x: Any) -> Any:
            return torch.cat([torch.tensor([]).clone(), x], dim=-2), x[:0] + 1

    model, x = Append(), torch.randn(2, 3)
    check(model, torch.compile(model, backend="eyrie"), x)
    found = eyrie.compile(torch.export.export(model, (x,)))(x)
    torch.testing.assert_close(tuple(map(torch.from_numpy, found)), model(x))


def test_an_exported_program_is_refused_by_name() -> None:
    class Gamma(nn.Module):
        def forward(self, x: Any) -> Any:
            return x.lgamma()

    with pytest.raises(eyrie.CompileError, match="unsupported operators: aten.lgamma"):
        eyrie.compile(torch.export.export(Gamma(), (torch.ones(2),)))
    with pytest.raises(eyrie.CompileError, match="changes running_mean"):
        eyrie.compile(torch.export.export(nn.BatchNorm1d(2), (torch.ones(2, 2),)))


def test_tensors_as_inputs_and_buffers() -> None:
    subtract, x, out = eyrie.compile(SUBTRACT), torch.randn(4, 4), torch.empty(3, 4)
    subtract(x.t()[1:], x[1:], out=out)
    assert out.equal(x.t()[1:] - x[1:])
    assert eyrie.compile(copier("bf16"))(torch.arange(3).bfloat16()).tolist() == [2, 1, 0]
    with pytest.raises(eyrie.InputError, match='input "y".*detach'):
        subtract(x, nn.Parameter(x))
