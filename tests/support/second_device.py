"""A second device for a CPU build of torch: it computes real numbers under CUDA's rules.

Registering it cannot be undone, so only a process of its own may call `use_second_device`.
"""

import torch
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

NAME = "second"
aten = torch.ops.aten
TAKE_CPU_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
AVAILABLE = hasattr(backend_registration, "_setup_privateuseone_for_python_backend")


class Remote(torch.Tensor):
    """Claims to be on the device, and keeps its values in an ordinary tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    operations = 0

    def __new__(cls, local):
        layout = local.shape, local.stride(), local.storage_offset()
        remote = cls._make_wrapper_subclass(cls, *layout, dtype=local.dtype, device=f"{NAME}:0")
        remote.local = local
        return remote

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _compute(operator, args, kwargs or {})

    def __tensor_flatten__(self):
        return ["local"], None

    @staticmethod
    def __tensor_unflatten__(tensors, *_):
        return Remote(tensors["local"])

    def __repr__(self):
        return f"Remote({self.local})"

    def __reduce_ex__(self, protocol):
        return self.local.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        if isinstance(self, torch.nn.Parameter):
            copy = torch.nn.Parameter(copy, self.requires_grad)
        return memo.setdefault(id(self), copy)

    def tolist(self):
        return self.local.tolist()

    def numpy(self, force=False):
        if force:
            return self.local.numpy(force=True)
        raise TypeError("NumPy cannot read a tensor on another device; use .cpu()")


class _Everywhere(TorchDispatchMode):
    """Also sees the operators that make a tensor on the device from none."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _compute(operator, args, kwargs or {})


def _enforce(operator, args, given):
    if "mkldnn" in str(operator):
        raise RuntimeError(f"{operator} runs only on a CPU")
    if any(isinstance(one, torch.Generator) for one in given):
        raise RuntimeError(f"{operator} got a CPU's generator")
    if operator.overloadpacket in TAKE_CPU_INDICES and isinstance(args[0], Remote):
        given = [args[0], *tree_leaves(args[2:])]
    places = {
        isinstance(one, Remote)
        for one in given
        if torch.is_tensor(one) and (one.ndim or isinstance(one, Remote))
    }
    if len(places) > 1 and operator is not aten.copy_.default:
        raise RuntimeError(f"{operator} got tensors on two devices")


def _compute(operator, args, kwargs):
    given, wanted = tree_leaves((args, kwargs)), kwargs.get("device")
    has_remote = any(isinstance(one, Remote) for one in given)
    goes_remote = has_remote if wanted is None else wanted.type == NAME
    if not has_remote and not goes_remote:
        return operator(*args, **kwargs)
    Remote.operations += 1
    _enforce(operator, args, given)
    local_args, local_kwargs = tree_map_only(Remote, lambda one: one.local, (args, kwargs))
    here = {"device": torch.device("cpu"), "pin_memory": False}
    result = operator(
        *local_args, **{name: here.get(name, one) for name, one in local_kwargs.items()}
    )
    if operator is aten.copy_.default:
        return args[0]
    if not goes_remote:
        return result
    result = tree_map_only(torch.Tensor, Remote, result)
    return return_and_correct_aliasing(operator, args, kwargs, result) if has_remote else result


def use_second_device():
    """From now on every Trainer of one process computes there."""
    backend_registration._setup_privateuseone_for_python_backend(NAME)
    backend = getattr(torch, NAME)
    backend.get_rng_state, backend.set_rng_state = lambda *_: torch.zeros(1), lambda *_: None
    backend.get_amp_supported_dtype = lambda: [torch.bfloat16]
    SingleDeviceStrategy.root_device = torch.device(NAME, 0)
    CPUAccelerator.setup_device = lambda *_: None
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    _Everywhere().__enter__()
