"""The Array API's namespace: nothing is missing, and every function agrees with NumPy's."""

import inspect
import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace

import tensel as ts
from strategies import arrays, axis_of, dtypes, examples, shapes, xps
from support import DTYPES, assert_same

# For each function, what draws its arguments and gives the call as a function of the namespace.
CALLS = {}


def calls(names):
    def register(build):
        CALLS.update(dict.fromkeys(names.split(), build))
        return build

    return register


def call(*args, **kwargs):
    return args, kwargs


small = st.integers(-6, 6)
counts = st.integers(0, 3)


def some_axes(a):
    return st.none() | xps.valid_tuple_axes(a.ndim) | (axis_of(a) if a.ndim else st.nothing())


@calls("zeros ones")
def _(draw):
    return call(draw(shapes()), dtype=draw(dtypes()))


@calls("full")
def _(draw):
    return call(draw(shapes()), draw(counts), dtype=draw(dtypes()))


@calls("asarray zeros_like ones_like from_dlpack ravel copy transpose atleast_1d atleast_2d unique_counts")
def _(draw):
    return call(draw(arrays()))


@calls("full_like")
def _(draw):
    return call(draw(arrays()), draw(counts))


@calls("astype")
def _(draw):
    return call(draw(arrays(kinds="bu")), draw(dtypes()))


@calls("arange")
def _(draw):
    return call(draw(small) * 3, draw(small) * 5, draw(small.filter(bool)), dtype=draw(dtypes("if")))


@calls("linspace")
def _(draw):
    steps, endpoint = draw(st.sampled_from([4, 8, 1])), draw(st.booleans())
    return call(draw(small), draw(small), steps + endpoint, endpoint=endpoint, dtype=draw(dtypes("if")))


@calls("eye")
def _(draw):
    return call(3 - draw(counts), 4 - draw(counts), k=draw(small), dtype=draw(dtypes()))


@calls("tril triu")
def _(draw):
    return call(draw(arrays(shapes(1))), k=draw(small))


@calls("diag")
def _(draw):
    return call(draw(arrays(shapes(1, 2))), k=draw(small))


@calls("diagonal")
def _(draw):
    a = draw(arrays(shapes(2)))
    return call(a, draw(small), *draw(st.permutations(range(a.ndim)))[:2])


@calls("trace")
def _(draw):
    return call(draw(arrays(shapes(2))), draw(small))


@calls("meshgrid")
def _(draw):
    vectors = [draw(arrays(shapes(1, 1))) for _ in range(2 + draw(st.integers(-1, 1)))]
    return call(*vectors, indexing=draw(st.sampled_from(["xy", "ij"])))


@calls("broadcast_arrays")
def _(draw):
    return call(*(draw(arrays(shape)) for shape in draw(xps.mutually_broadcastable_shapes(2, max_side=3))[0]))


@calls("broadcast_to")
def _(draw):
    a = draw(arrays())
    return call(
        a, np.broadcast_shapes(a.shape, draw(xps.broadcastable_shapes(a.shape, min_dims=1, min_side=0)))
    )


@calls("concat")
def _(draw):
    a = draw(arrays(shapes(1), "biu").filter(lambda a: a.dtype != np.uint64))
    axis = draw(axis_of(a))
    others = [
        np.repeat(a[::-1], n, axis).astype(np.int16) for n in draw(st.lists(counts, min_size=1, max_size=10))
    ]
    return call([a, *others], axis=draw(st.just(axis) | st.none()))


@calls("stack")
def _(draw):
    a = draw(arrays())
    others = [draw(arrays(a.shape, dtype=a.dtype)) for _ in range(2 - draw(st.integers(0, 2)))]
    return call([a, *others], axis=draw(st.integers(-a.ndim - 1, a.ndim)))


@calls("hstack vstack dstack column_stack")
def _(draw):
    a = draw(arrays(shapes(0, 3)))
    return call([a, draw(arrays(a.shape, dtype=a.dtype))])


@calls("unstack")
def _(draw):
    a = draw(arrays(shapes(1)))
    return call(a, axis=draw(axis_of(a)))


@calls("array_split")
def _(draw):
    a = draw(arrays(shapes(1)))
    return call(a, draw(st.integers(2, 4) | st.lists(small, max_size=2)), axis=draw(axis_of(a)))


@calls("expand_dims")
def _(draw):
    a = draw(arrays())
    return call(a, axis=draw(st.sampled_from([(0, -1), -1, a.ndim, (a.ndim + 1, 0)])))


@calls("squeeze")
def _(draw):
    return call(draw(arrays())[None, ..., None], axis=draw(st.sampled_from([(0, -1), 0, None])))


@calls("flip")
def _(draw):
    a = draw(arrays())
    return call(a, axis=draw(some_axes(a)))


@calls("rot90")
def _(draw):
    return call(draw(arrays(shapes(2))), 1 + draw(small), draw(st.sampled_from([(0, 1), (-1, 0)])))


@calls("permute_dims")
def _(draw):
    a = draw(arrays())
    return call(a, tuple(draw(st.permutations(range(a.ndim))))[::-1])


@calls("moveaxis")
def _(draw):
    a = draw(arrays(shapes(2)))
    source, destination = (draw(st.permutations(range(-a.ndim, 0))) for _ in range(2))
    count = 1 + draw(counts)
    return call(a, source[:count], destination[::-1][:count])


@calls("matrix_transpose")
def _(draw):
    return call(draw(arrays(shapes(2))))


@calls("reshape")
def _(draw):
    a = draw(arrays())
    return call(a, (1, *draw(st.permutations(a.shape))[::-1]))


@calls("roll")
def _(draw):
    a = draw(arrays(shapes(1)))
    axes = draw(st.tuples(axis_of(a), axis_of(a)) | axis_of(a) | st.none())
    return call(a, draw(st.tuples(small, st.just(1)) | small), axis=axes)


@calls("tile")
def _(draw):
    return call(draw(arrays(shapes(0, 3))), (*draw(st.lists(counts, max_size=3)), 2))


@calls("repeat")
def _(draw):
    a = draw(arrays(shapes(1)))
    axis = draw(axis_of(a) | st.none())
    each = draw(arrays((a.size if axis is None else a.shape[axis],), dtype=np.uint8)) % 3
    return call(a, draw(st.just(each) | counts), axis=axis)


@calls("diff")
def _(draw):
    a = draw(arrays(shapes(1)))
    ends = draw(st.sampled_from([{}, {"prepend": a[::-1]}, {"append": a.dtype.type(1)}]))
    return call(a, axis=draw(axis_of(a)), n=draw(st.sampled_from([1, 2, 0, 7])), **ends)


@calls("cumulative_sum cumulative_prod")
def _(draw):
    a = draw(arrays(shapes(1), "biu"))
    return call(a, axis=draw(axis_of(a)), include_initial=not draw(st.booleans()))


def indices_into(draw, shape, extent):
    dtype = draw(dtypes("iu").filter(lambda dtype: dtype != np.uint64))
    signed = dtype.kind == "i"
    return draw(arrays(shape, dtype=dtype)) % ((1 + signed) * extent) - signed * extent


@calls("take")
def _(draw):
    a = draw(arrays(shapes(1, 3, min_side=1)))
    axis = draw(axis_of(a))
    return call(a, indices_into(draw, shapes(0, 2), a.shape[axis]), axis=draw(st.just(axis) | st.none()))


@calls("take_along_axis")
def _(draw):
    a = draw(arrays(shapes(1, min_side=1)))
    axis = draw(axis_of(a))
    shape = [draw(st.sampled_from([extent, 1])) for extent in a.shape]
    shape[axis] = 3 - draw(counts)
    return call(a, indices_into(draw, tuple(shape), a.shape[axis]), axis=axis)


@calls("vecdot")
def _(draw):
    a = draw(arrays(shapes(1)))
    axis = draw(st.integers(-a.ndim, -1))
    return call(a, draw(arrays(a.shape[axis:], dtype=a.dtype)), axis=axis)


@calls("tensordot")
def _(draw):
    a = draw(arrays(shapes(0, 3), "if").filter(lambda a: a.dtype != np.float16))
    axes = draw(st.permutations(range(a.ndim)))[: 1 + draw(st.integers(-1, 2))]
    b = draw(arrays((3, *(a.shape[axis] for axis in axes)), dtype=a.dtype))
    return call(a, b, axes=(axes, list(range(1, b.ndim))))


@calls("matmul dot")
def _(draw):
    a = draw(arrays(shapes(1, 3), "if"))
    return call(a, draw(arrays((a.shape[-1], *draw(shapes(0, 1))), dtype=a.dtype)))


@calls("outer isin append")
def _(draw):
    a = draw(arrays(shapes(0, 2)))
    return call(a, draw(arrays(shapes(0, 2), dtype=a.dtype)))


@calls("sum prod max min all any count_nonzero ptp")
def _(draw):
    a = draw(arrays(shapes(min_side=1), "iu"))
    return call(a, axis=draw(some_axes(a)), keepdims=draw(st.booleans()))


@calls("mean std var")
def _(draw):
    a = draw(arrays(shapes(min_side=1), dtype=np.float32))
    return call(a, axis=draw(some_axes(a)), keepdims=draw(st.booleans()))


@calls("argmax argmin sort")
def _(draw):
    a = draw(arrays(shapes(1, min_side=1)))
    return call(a, axis=draw(axis_of(a)))


@calls("argsort")
def _(draw):
    return call(draw(arrays(shapes(1))), stable=True)


@calls("nonzero unique_all unique_inverse")
def _(draw):
    return call(draw(arrays(shapes(1))))


@calls("unique_values")
def _(draw):
    return call(draw(arrays(kinds="f")))


@calls("searchsorted")
def _(draw):
    a = np.sort(draw(arrays(shapes(1, 1))))
    return call(a, draw(arrays(dtype=a.dtype)), side=draw(st.sampled_from(["left", "right"])))


@calls("where")
def _(draw):
    a = draw(arrays())
    return call(draw(arrays(a.shape, "b")), a, draw(arrays(a.shape[1:], dtype=a.dtype)))


@calls("clip")
def _(draw):
    return call(draw(arrays(kinds="iuf")), draw(counts), 3 + draw(counts))


def special_floats(draw):
    """Not subnormal, as some devices flush those. Large angles have a bound of their own."""
    elements = st.floats(2**-10, 64, width=32) | st.floats(-64, -(2**-10), width=32)
    drawn = draw(xps.arrays(np.float32, 8, elements=elements))
    return np.concat([drawn, np.float32([0, 1, -1, 0.3, 2.5, np.inf, -np.inf, np.nan])])


@calls("""
    abs acos acosh asin asinh atan atanh ceil conj cos cosh exp expm1 floor imag isfinite isinf isnan log
    log10 log1p log2 logical_not negative positive real reciprocal round sign signbit sin sinh sqrt
    square tan tanh trunc nan_to_num
""")
def _(draw):
    return call(special_floats(draw))


@calls("""
    add atan2 copysign divide equal greater greater_equal hypot isclose less less_equal logaddexp
    logical_and logical_or logical_xor maximum minimum multiply nextafter not_equal pow subtract
""")
def _(draw):
    return call(special_floats(draw)[:, None], special_floats(draw))


@calls("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift floor_divide remainder")
def _(draw):
    return call(*(draw(xps.arrays(np.int32, 16)) for _ in range(2)))


@calls("bitwise_invert")
def _(draw):
    return call(draw(arrays(kinds="biu")))


def on_device(value):
    if isinstance(value, list):
        return [on_device(item) for item in value]
    return ts.asarray(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("name", CALLS)
@examples(3)
@given(st.data())
def test_function_agrees_with_numpy(name, data):
    args, kwargs = CALLS[name](data.draw)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*args, **kwargs)
    result = getattr(ts, name)(*map(on_device, args), **{key: on_device(v) for key, v in kwargs.items()})
    if not isinstance(expected, tuple | list):
        result, expected = [result], [expected]
    for got, want in zip(result, expected, strict=True):
        assert isinstance(got, ts.Tensor)
        if want.dtype == np.float32:
            np.testing.assert_allclose(np.asarray(got), want, rtol=2e-5, atol=1e-6, strict=True)
        else:
            assert_same(got, want)


@pytest.fixture(scope="module")
def standard():
    """The functions and constants of the standard's main namespace, complex types aside."""
    strict = pytest.importorskip("array_api_strict")
    others = re.compile("complex|strict|Strict|^(fft|linalg|__version__)$")
    return {name: getattr(strict, name) for name in strict.__all__ if not others.search(name)}


def test_no_standard_name_or_keyword_is_missing(standard):
    assert [name for name in standard if not hasattr(ts, name)] == []
    for name, function in standard.items():
        if inspect.isfunction(function) and not isinstance(getattr(ts, name), type):
            ours = getattr(ts, name)
            text = str(inspect.signature(ours) if inspect.isfunction(ours) else ours.__nb_signature__[0][0])
            parameters = inspect.signature(function).parameters.values()
            keywords = {p.name for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
            assert keywords <= set(re.findall(r"(\w+):", text)), name


def test_no_standard_method_is_missing(standard):
    members = {name for name in vars(type(standard["asarray"](0))) if not re.match("_[a-z]", name)}
    assert members - set(dir(ts.Tensor)) <= {"__annotations__", "__buffer__", "__slots__", "__weakref__"} | {
        "__firstlineno__", "__static_attributes__",
    }  # fmt: skip


def test_every_standard_function_is_compared(standard):
    functions = {name for name, value in standard.items() if inspect.isfunction(value)}
    below = {
        "broadcast_shapes",
        "can_cast",
        "empty",
        "empty_like",
        "finfo",
        "iinfo",
        "isdtype",
        "result_type",
    }
    assert functions - CALLS.keys() == below | {"__array_namespace_info__"}


@examples(20)
@given(xps.mutually_broadcastable_shapes(3, min_side=0))
def test_shapes_broadcast(shapes):
    assert ts.broadcast_shapes(*shapes.input_shapes) == shapes.result_shape
    assert ts.empty_like(ts.empty(shapes.result_shape, ts.int8)).nbytes == np.prod(shapes.result_shape)


def test_result_type_is_the_type_of_a_result():
    for a, b in itertools.product(DTYPES, [*DTYPES, True, 1, 1.5]):
        if ts.default_device().supports(ts.result_type(a, b)):
            x = ts.zeros(1, a)
            assert ts.result_type(x, b) == (x + (ts.zeros(1, b) if isinstance(b, np.dtype) else b)).dtype


def test_type_functions_take_types_and_tensors():
    assert (ts.finfo(ts.zeros(1)).eps, ts.iinfo(ts.zeros(1, ts.uint8)).max) == (2**-23, 255)
    assert [ts.can_cast(ts.zeros(1, ts.int32), to) for to in (ts.int64, ts.float32, ts.int8)] == [
        True,
        False,
        False,
    ]
    assert [ts.isdtype(ts.uint8, kind) for kind in ("integral", "signed integer", ts.uint8)] == [
        True,
        False,
        True,
    ]


def test_inspection_describes_the_device():
    assert ts.zeros(1).__array_namespace__(api_version="2023.12") is ts
    with pytest.raises(ValueError, match=r"1999\.12"):
        ts.zeros(1).__array_namespace__(api_version="1999.12")
    info = ts.__array_namespace_info__()
    assert info.default_device() in info.devices()
    assert set(info.dtypes().values()) == set(DTYPES) - {ts.float16}
    assert list(info.dtypes(kind=("bool", "signed integer"))) == ["bool", "int8", "int16", "int32", "int64"]
    assert info.default_dtypes()["indexing"] == ts.argmax(ts.zeros(2)).dtype
    assert ts.zeros((1,) * info.capabilities()["max dimensions"]).size == 1


@pytest.mark.filterwarnings("ignore:Array module tensel does not have the following dtypes")
@examples(3)
@given(st.data())
def test_hypothesis_can_make_tensors_itself(data):
    x = data.draw(make_strategies_namespace(ts).arrays(ts.int32, (2, 3), elements=st.integers(5, 9)))
    assert (x.shape, x.dtype) == ((2, 3), ts.int32)
    assert 5 <= x.min().item() <= x.max().item() <= 9
