"""Tensors in other hands: NumPy's code and functions, printing, DLPack, pickles and Array API libraries."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tensel as ts
from support import assert_same, both_modes, iota, run


def test_a_numpy_program_runs_with_one_import_changed():
    def k_means(np, points):
        points = np.array(points, dtype=np.float32)
        centres = points[[0, 1]].copy()
        for _ in range(2):
            distances = np.power(points[:, np.newaxis] - centres, 2).sum(axis=2)
            nearest = distances.argmin(1)
            for k in range(len(centres)):
                centres[k] = points[nearest == k].mean(axis=0)
        return np.concatenate([centres.T.reshape(1, -1), np.vstack([nearest[:4]]).astype(np.float32)])

    points = [[0, 0], [1, 0], [9, 9], [0, 1], [8, 9], [9, 8]]
    np.testing.assert_allclose(k_means(ts, points), k_means(np, points), rtol=1e-6, strict=True)


def test_methods_take_numpys_arguments():
    a = iota(2, 3, 4)
    for call in [
        lambda x: x.reshape(4, -1).transpose(1, 0).ravel(),
        lambda x: x.transpose().mT.swapaxes(0, 1).flatten(),
        lambda x: x.clip(3, 9).cumsum(1).max((0, 2), keepdims=True).squeeze(),
        lambda x: x[0].take([1, 2], axis=1).repeat(2, 1).diagonal().real,
        lambda x: divmod(x, 5)[1],
    ]:
        assert_same(call(ts.asarray(a)), call(a))
    assert ts.asarray(a).T.tobytes() == a.T.tobytes()
    x = ts.asarray([2, 0, 1])
    x.sort()
    x[2:].fill(7)
    assert (x.tolist(), 7 in x, 2 in x, "abc"[x[1]], complex(x[2])) == ([0, 1, 7], True, False, "b", 7)


@both_modes
def test_a_list_of_tensors_is_stacked_on_the_device(mode):
    assert run(mode, lambda x: ts.asarray([x[1], x[0], 7]), iota(2)).tolist() == [1, 0, 7]


def test_numpys_functions_give_numpys_results():
    x = ts.asarray(iota(2, 3))
    assert type(np.sum(x, where=iota(2, 3) > 3)) is np.float32
    assert_same(np.concatenate([np.moveaxis(x, 0, 1), x.T]), np.concatenate([iota(2, 3).T] * 2))
    assert np.shape(ts.zeros(2**40)) == (2**40,)
    with pytest.raises(TypeError):
        np.copyto(x, 1)


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3), (1001,), (7, 2, 100)], ids=str)
def test_text_is_numpys(shape):
    a = iota(*shape)
    x = ts.asarray(a)
    assert str(x) == f"{x}" == str(a)
    assert repr(x).startswith("Tensor(" + np.array2string(a, separator=", ", prefix="Tensor("))


def test_repr_names_what_the_values_do_not_show():
    x = ts.asarray([1, 2], ts.uint8, layout=ts.Layout.pack4())
    assert repr(x) == f"Tensor([1, 2], dtype=uint8, device='{x.device.id}', layout=pack4(axis=0))"
    assert f"{ts.asarray([0.5, 1]).sum():.2f}" == "1.50"


def test_printing_computes_only_what_it_shows_and_keeps_a_tensor_lazy():
    x = ts.arange(10**9) * 2
    assert "1999999998], shape=(1000000000,)" in repr(x)
    y = ts.asarray([1, 2]) + 1
    assert (str(y), len(ts.explain(y).kernels)) == ("[2 3]", 1)


def test_a_traced_tensor_prints_its_shape():
    seen = []
    ts.compile(lambda x: seen.append(str(x)) or x)(ts.zeros(2))
    assert "is traced>, shape=(2,), dtype=float32" in seen[0]


@pytest.mark.parametrize("dtype", [ts.bool, ts.uint8, ts.float16, ts.int64], ids=str)
def test_dlpack_goes_both_ways(dtype):
    a = iota(3, 4, dtype=dtype)[:, ::2]
    x = ts.from_dlpack(a)
    assert_same(np.from_dlpack(x.T), a.T)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(x, copy=False)
    with pytest.raises(BufferError, match="copied"):
        ts.from_dlpack(a, copy=False)


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize(
    "layout", [ts.Layout.row_major(), ts.Layout.pack4(1, 16), ts.Layout.strided((1, 4))], ids=repr
)
def test_a_pickle_keeps_values_and_layout(layout, protocol):
    x = pickle.loads(pickle.dumps(ts.asarray(iota(3, 5), layout=layout), protocol))
    assert x.layout == layout
    assert_same(x, iota(3, 5))


def test_version_1_of_the_pickle_loads_and_others_are_refused():
    stored = b"\x80\x03ctensel._core\nTensor\n)\x81"
    stored += b"(K\x01X\x05\x00\x00\x00int16]K\x02a]K\x01NC\x04\x01\x00\xfe\xfftb."
    assert_same(pickle.loads(stored), np.int16([1, -2]))
    with pytest.raises(ValueError, match="newer Tensel"):
        pickle.loads(stored.replace(b"(K\x01", b"(K\x02"))
    with pytest.raises(ValueError, match="takes 6 bytes, but 4"):
        pickle.loads(stored.replace(b"]K\x02", b"]K\x03"))


@both_modes
def test_einops_works_on_tensors(mode):
    einops = pytest.importorskip("einops.array_api")

    def function(x):
        patches = einops.rearrange(x, "(h p) (w q) c -> h w (p q c)", p=2, q=3)
        pooled = einops.reduce(x, "(h 2) (w 3) c -> h w c", "max")
        return einops.pack([patches, einops.repeat(pooled, "h w c -> h w (c 2)")], "h w *")[0]

    result = run(mode, function, iota(4, 6, 2))
    assert isinstance(result, ts.Tensor)
    assert_same(result, function(iota(4, 6, 2)))


SCIPY = """
import numpy as np, tensel as ts
from scipy import integrate, special, stats

a = np.random.default_rng(0).random((3, 20), np.float32)
for function in [special.softmax, integrate.cumulative_trapezoid, stats.zscore]:
    result = function(ts.asarray(a), axis=1)
    assert isinstance(result, ts.Tensor)
    np.testing.assert_allclose(result, function(a, axis=1), rtol=1e-4, atol=1e-5)
"""


def test_scipy_works_on_tensors():
    pytest.importorskip("scipy", "1.16")
    # SciPy reads this when it is first imported.
    subprocess.run([sys.executable, "-c", SCIPY], env={**os.environ, "SCIPY_ARRAY_API": "1"}, check=True)
