"""The lowering of `primitives` to target-independent LLVM IR.

A function that takes `(context, builder, signature, arguments)` follows Numba's lowering protocol:
`arguments` are the LLVM values of the primitive's arguments, and `signature.args` their Numba
types.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, overload, type_callable

from basketry.runtime import primitives


def register_primitives() -> None:
    """Register the type and the lowering of each primitive with Numba."""
    if config.BOUNDSCHECK:  # only arrays know their bounds
        overload(primitives.span, strict=False)(_overload_checked_span)
    else:
        _register_primitive(primitives.span, _infer_pointer_type, _emit_span, 2)
    _register_primitive(primitives.popcount, lambda word: types.int64, _emit_popcount, 1)
    _register_primitive(primitives.bit_length, lambda value: types.int64, _emit_bit_length, 1)
    _register_primitive(
        primitives.count_trailing_zeros, lambda word: types.int64, _emit_trailing_zeros, 1
    )
    _register_primitive(primitives.load_word, lambda buffer, index: types.int64, _emit_load_word, 2)
    _register_primitive(
        primitives.copy_bytes, lambda source, target, length: types.none, _emit_copy_bytes, 3
    )
    _register_primitive(
        primitives.mask_equal_bytes,
        lambda buffer, index, byte: types.int64,
        _create_comparison_emitter("=="),
        3,
    )
    _register_primitive(
        primitives.mask_at_least,
        lambda counts, index, minimum: types.int64,
        _create_comparison_emitter(">="),
        3,
    )
    _register_primitive(
        primitives.sort_by_rank, lambda keys, length, output: types.none, _emit_sort_by_rank, 3
    )
    _register_primitive(
        primitives.count_weighted_intersection,
        lambda first, second, exponents, word_count: types.int64,
        _emit_weighted_intersection,
        4,
    )
    _register_primitive(primitives.prefetch, lambda array, index: types.none, _emit_prefetch, 2)


def _infer_pointer_type(array: Any, start: Any) -> Any:
    """Return the pointer type of a `span`. Numba cannot load a boolean through one, so it is uint8."""
    return types.CPointer(types.uint8 if array.dtype == types.boolean else array.dtype)


def _overload_checked_span(array: Any, start: Any) -> Callable[..., Any]:
    """Return an implementation of `span` as an array slice, which Numba can bounds-check."""
    if array.ndim == 1:
        return lambda array, start: array[start:]
    return lambda array, start: array.reshape(array.size)[start:]


def _register_primitive(
    function: Callable[..., Any],
    infer_type: Callable[..., Any],
    emit_lowering: Callable[..., Any],
    arity: int,
) -> None:
    type_callable(function)(lambda context: infer_type)
    lower_builtin(function, *[types.Any] * arity)(emit_lowering)


def _cast_last_to_int64(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the last of `arguments`, cast to int64."""
    return context.cast(builder, arguments[-1], signature.args[-1], types.int64)


def _get_data_pointer(context: Any, builder: Any, numba_type: Any, array: Any) -> Any:
    """Return the pointer to the first element of `array`, which is an array or already a pointer."""
    if isinstance(numba_type, types.Array):
        return context.make_array(numba_type)(context, builder, array).data
    return array


def _emit_span(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    base = _get_data_pointer(context, builder, signature.args[0], arguments[0])
    return builder.gep(base, [_cast_last_to_int64(context, builder, signature, arguments)])


def _emit_popcount(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(_cast_last_to_int64(context, builder, signature, arguments))


def _emit_bit_length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = _cast_last_to_int64(context, builder, signature, arguments)
    return builder.sub(value.type(64), builder.ctlz(value, cgutils.false_bit))


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = builder.bitcast(_emit_span(context, builder, signature, arguments), cgutils.voidptr_t)
    int32 = ir.IntType(32)
    llvm_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, llvm_type, "llvm.prefetch.p0")
    read_access, high_locality, data_cache = int32(0), int32(3), int32(1)
    builder.call(function, [address, read_access, high_locality, data_cache])
    return context.get_dummy_value()


def _emit_trailing_zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(
        _cast_last_to_int64(context, builder, signature, arguments), cgutils.false_bit
    )


def _emit_unaligned_load(
    context: Any, builder: Any, signature: Any, arguments: Any, llvm_type: Any
) -> Any:
    """Load an `llvm_type` from the array `arguments[0]` at the index `arguments[1]`."""
    address = _emit_span(
        context, builder, signature.replace(args=signature.args[:2]), arguments[:2]
    )
    return builder.load(builder.bitcast(address, llvm_type.as_pointer()), align=1)


def _emit_load_word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _emit_unaligned_load(context, builder, signature, arguments, ir.IntType(64))


def _emit_copy_bytes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source, target = (
        _get_data_pointer(context, builder, signature.args[i], arguments[i]) for i in (0, 1)
    )
    length = _cast_last_to_int64(context, builder, signature, arguments)
    cgutils.raw_memcpy(builder, target, source, length, 1)
    return context.get_dummy_value()


def _emit_broadcast(builder: Any, value: Any, lane_count: int) -> Any:
    """Return a vector of `lane_count` copies of the scalar `value`."""
    lane = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, lane_count)(None), value, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, lane_count)(None))


def _create_comparison_emitter(operator: str) -> Callable[..., Any]:
    """Return the lowering of a primitive that compares 64 elements with a scalar, to a bit mask."""

    def emit_comparison(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[-1], signature.args[-1], signature.args[0].dtype)
        broadcast = _emit_broadcast(builder, value, 64)
        lanes = _emit_unaligned_load(context, builder, signature, arguments, broadcast.type)
        return builder.bitcast(builder.icmp_signed(operator, lanes, broadcast), ir.IntType(64))

    return emit_comparison


def _get_vector_pointer(
    context: Any, builder: Any, numba_type: Any, array: Any, llvm_type: Any
) -> Any:
    return builder.bitcast(
        _get_data_pointer(context, builder, numba_type, array), llvm_type.as_pointer()
    )


def _emit_sort_by_rank(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Rank one vector of keys at a time against every key, so that nothing is summed across lanes."""
    keys, output = (
        _get_data_pointer(context, builder, signature.args[i], arguments[i]) for i in (0, 2)
    )
    length = context.cast(builder, arguments[1], signature.args[1], types.int64)
    llvm_type = ir.VectorType(context.get_data_type(signature.args[0].dtype), primitives.LANES)
    ranks, lane_count = cgutils.alloca_once(builder, llvm_type), length.type(llvm_type.count)
    with cgutils.for_range_slice(builder, length.type(0), length, lane_count) as (first, _):
        key_pointer = builder.gep(keys, [first])
        lanes = builder.load(builder.bitcast(key_pointer, llvm_type.as_pointer()), align=1)
        builder.store(llvm_type(None), ranks)
        with cgutils.for_range(builder, length) as other:
            broadcast = _emit_broadcast(
                builder, builder.load(builder.gep(keys, [other.index])), llvm_type.count
            )
            minus_ones = builder.sext(builder.icmp_signed("<", broadcast, lanes), llvm_type)
            builder.store(builder.sub(builder.load(ranks), minus_ones), ranks)
        remaining_count = builder.sub(length, first)
        key_count = builder.select(
            builder.icmp_signed("<", remaining_count, lane_count), remaining_count, lane_count
        )
        with cgutils.for_range(builder, key_count) as lane:
            rank = builder.load(builder.gep(builder.bitcast(ranks, keys.type), [lane.index]))
            key = builder.load(builder.gep(key_pointer, [lane.index]))
            builder.store(key, builder.gep(output, [rank]))
    return context.get_dummy_value()


def _emit_weighted_intersection(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word = ir.IntType(64)
    llvm_type = ir.VectorType(word, primitives.VECTOR_WORDS)

    def call_intrinsic(name: str, result: Any, vector: Any) -> Any:
        function_type, name = (
            ir.FunctionType(result, [llvm_type]),
            f"llvm.{name}.v{llvm_type.count}i64",
        )
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), [vector]
        )

    arrays = [
        _get_vector_pointer(context, builder, signature.args[i], arguments[i], llvm_type)
        for i in range(3)
    ]
    vector_count = builder.udiv(
        _cast_last_to_int64(context, builder, signature, arguments), word(llvm_type.count)
    )
    totals = cgutils.alloca_once_value(builder, llvm_type(None))
    with cgutils.for_range(builder, vector_count) as loop:
        first, second, exponents = (
            builder.load(builder.gep(array, [loop.index]), align=8) for array in arrays
        )
        counts = builder.shl(
            call_intrinsic("ctpop", llvm_type, builder.and_(first, second)), exponents
        )
        builder.store(builder.add(builder.load(totals), counts), totals)
    return call_intrinsic("vector.reduce.add", word, builder.load(totals))
