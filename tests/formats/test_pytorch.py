import numpy as np
import pytest

import verify
from verify import InputError

torch = pytest.importorskip("torch")
nn = torch.nn


class Custom(nn.Module):
    def __init__(self, compute, **parts):
        super().__init__()
        torch.manual_seed(0)
        self.compute = compute
        for name, part in ({"a": nn.Linear(4, 4), "b": nn.Linear(4, 2)} | parts).items():
            self.add_module(name, part)

    def forward(self, *inputs):
        return self.compute(self, *inputs)


def assert_reproduces(model, source, shape):
    rows = torch.randn(20, *shape)
    outputs = verify.evaluate(source, rows.flatten(1).numpy()).outputs
    np.testing.assert_allclose(outputs, model(rows).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "compute",
    [
        lambda net, x: net.b(nn.functional.leaky_relu(net.a(x * 0.1), 0.3)).softmax(1),
        lambda net, x: net.b(net.a(x.view(-1, 4).float()).tanh()),
        lambda net, x: net.b(net.a(x).relu() + x),
        lambda net, x: net.b(torch.cat([nn.functional.gelu(net.a(x[:, :4]))[:, :2], x[:, 4:6].abs()], 1)),
    ],
)
def test_any_module_is_read_through_its_exporter(compute):
    assert_reproduces(model := Custom(compute), model, verify.load(model).shape[:1])
    assert model.training and model.a.weight.dtype == torch.float32


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Custom(lambda net, x: net.b(x) if x.max() < 1e9 else -net.b(x)), "can't export"),
        (Custom(lambda net, x: net.b(x) * (1 if len(x) == 1 else 2)), "PyTorch gives"),
        (Custom(lambda net, x: net.b(nn.functional.dropout(x, 0.5, net.training))), "PyTorch gives"),
        (Custom(lambda net, x: net.b(net.a(x)), a=nn.Dropout()), r"module a \(Dropout\).*model\.eval"),
        (Custom(lambda net, x: net.b(x[:, -4:])), r"shape \(4,\) or \(5,\)"),
        (Custom(lambda net, x, y: net.b(x + y)), "example of its input"),
        (Custom(lambda net, x: (net.a(x), net.b(x))), "2 results"),
    ],
)
def test_a_module_that_its_export_may_not_show_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        verify.load(model)


def test_the_shape_of_an_image_is_found_or_given():
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.SiLU(), nn.Flatten(), nn.Linear(18, 2))
    assert_reproduces(model, model, [1, 5, 5])
    model = nn.Sequential(nn.Conv2d(1, 2, 3, 2, 1), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(18, 2)).eval()
    with pytest.raises(InputError, match=r"\(1, 5, 5\) or \(1, 6, 6\)"):
        verify.load(model)
    assert_reproduces(model, (model, torch.zeros(7, 1, 6, 6)), [1, 6, 6])


def test_an_embedding_makes_a_category():
    model = Custom(lambda net, x, codes: net.b(torch.cat([x, net.a(codes[:, 0])], 1)), a=nn.Embedding(3, 2))
    example = torch.tensor([[0.5, -1]]), torch.tensor([[2]])
    network = verify.load((model, example))
    assert [each.categories for each in network.features] == [(), (), ("0", "1", "2")]
    np.testing.assert_allclose(verify.evaluate(network, [0.5, -1, 2]), model(*example).detach(), atol=1e-6)


def test_an_embedding_of_a_column_needs_no_example():
    model = Custom(
        lambda net, x: net.b(torch.cat([x[:, 1:], net.a(x[:, 0].long())], 1)), a=nn.Embedding(3, 2)
    )
    assert [each.categories for each in verify.load(model).features] == [("0", "1", "2"), (), ()]


def test_a_check_of_the_shape_is_no_branch_on_the_values():
    pytest.importorskip("onnxscript")
    model = Custom(lambda net, x: net.b(net.a(x).relu() + x) if x.shape[1] == 4 else None / 0)
    assert_reproduces(model, model, [4])
