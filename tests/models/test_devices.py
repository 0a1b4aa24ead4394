"""Every family on devices that this machine lacks."""

from contextlib import nullcontext

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._pytree import tree_leaves

from cutline.core.errors import InputError
from cutline.models.encoders.runtime import Runtime
from cutline.models.settings import FAMILIES
from cutline.models.training.loop import step_together
from cutline.models.training.optimizers import buckets, make_optimizer
from cutline.models.training.trainee import Trainee


@pytest.fixture
def moved(tiny, tmp_path, monkeypatch):
    """A trainee that was built on the CPU, with every weight and encoder moved to a device."""

    def move(name, device, convert, optimizer="bert_adam"):
        trainer, fit = tiny.trainer(cache_gb=0), tiny.fit(name, training={"optimizer": optimizer})
        built = trainer.trainee(fit, tmp_path)
        model, runtime = built.model, trainer.pool.runtime
        texts = {one.network for one in model.contexts.encoders.values() if hasattr(one, "network")}
        for network in (model, model.image_encoder.backbone, *texts):
            for module in network.modules():
                for held in (module._parameters, module._buffers):
                    for key, tensor in held.items():
                        if tensor is not None:
                            held[key] = convert(tensor.detach()).requires_grad_(
                                tensor.requires_grad
                            )
        if hasattr(article := model.contexts.encoders["article"], "_table"):
            article._table = convert(article._table.detach())
        model.is_tiny = False
        monkeypatch.setattr(Runtime, "seed", lambda *_: None)
        object.__setattr__(runtime, "device", torch.device(device))
        return Trainee(fit, model, built._description, tmp_path, built.train, built.val)

    return move


@pytest.mark.slow_unless(name="Tell(full)")
@pytest.mark.parametrize(
    ("name", "optimizer"), [*((name, "bert_adam") for name in FAMILIES), ("Tell", "adamw")]
)
def test_a_step_reads_nothing_back_and_needs_no_special_kernel(moved, name, optimizer):
    """`meta` has no values, so whatever would wait for a GPU fails on it."""
    trainee = moved(name, "meta", lambda tensor: tensor.to("meta"), optimizer)
    for _ in range(2):
        step_together({trainee: [trainee.train.batch(range(4))]}, None)
    assert trainee.step == 2
    assert len(trainee._optimizer.state) == len(trainee._learned)


@pytest.mark.slow_unless(name="Tell(full)")
@pytest.mark.parametrize("name", FAMILIES)
def test_loss_decoding_steps_and_adamw_mix_no_devices_on_cuda(moved, name, monkeypatch):
    mode = FakeTensorMode(allow_non_fake_inputs=True)

    def on_cuda(tensor):
        with mode:
            return torch.empty_strided(
                tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cuda"
            )

    trainee = moved(name, "cuda:0", on_cuda)
    model, samples = trainee.model, trainee.train.batch(range(3))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    with torch.no_grad(), Uploads(mode, on_cuda):
        loss, _ = model.loss(samples)
        state, _ = model.start(samples)
        tokens = on_cuda(torch.zeros(3, dtype=torch.long))
        for _ in range(2):
            log_probs = model.decoder.next_log_probs(tokens, state)
            state.select(tokens)
        with pytest.raises(RuntimeError, match="device"):
            log_probs + torch.ones(log_probs.shape)
    assert (loss.device.type, log_probs.device.type) == ("cuda", "cuda")
    with mode:
        for weight in trainee._learned:
            weight.grad = torch.zeros_like(weight)
        make_optimizer(model, trainee.settings).step()


class Uploads(torch.overrides.TorchFunctionMode):
    """Whatever goes to the GPU, or is made there, is fake. The host's tensors keep their values."""

    def __init__(self, mode, on_cuda):
        super().__init__()
        self.mode, self.on_cuda = mode, on_cuda

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if str(options.get("device")).startswith("cuda"):
            return self.on_cuda(function(*arguments, **options | {"device": "meta"}))
        if function is torch.Tensor.to and arguments[0].is_cpu and "cuda" in str(arguments[1:]):
            return self.on_cuda(arguments[0])
        is_fake = any(isinstance(one, FakeTensor) for one in tree_leaves(arguments))
        with self.mode if is_fake else nullcontext():
            return function(*arguments, **options)


@pytest.mark.parametrize("beams", [1, 3])
def test_the_decoding_loop_makes_no_tensor_on_the_default_device(tiny, tmp_path, beams):
    trainee = tiny.trainer().trainee(tiny.fit("JoGANIC", decoding={"beams": beams}), tmp_path)
    samples = trainee.train.batch(range(3))
    captions = trainee.model.generate(samples)
    with torch.device("meta"):
        assert trainee.model.generate(samples) == captions


def test_a_device_that_gives_memory_but_cannot_compute_is_refused():
    with pytest.raises(InputError, match=r"cannot compute on meta.*--device cpu"):
        Runtime.choose("meta")


def test_the_choice_is_announced_and_cudnn_attention_is_off(capsys):
    from cutline.models.encoders.runtime import _announce

    _announce.cache_clear()
    torch.backends.cuda.enable_cudnn_sdp(True)
    Runtime.choose("cpu", "fp32")
    assert capsys.readouterr().err == "Running on cpu, fp32.\n"
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_gradients_travel_in_a_few_buckets_of_one_type():
    tensors = [torch.zeros(n) for n in (10, 10, 50, 5)] + [torch.zeros(1, dtype=torch.bfloat16)]
    assert [list(map(len, one)) for one in buckets(tensors, 100)] == [[10, 10], [50], [5], [1]]
