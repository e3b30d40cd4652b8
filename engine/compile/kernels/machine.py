"""Three things that a processor can do and Python can't spell."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
DOUBLE = ir.DoubleType()
VECTOR = ir.VectorType(DOUBLE, LANES)


def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, rounded once."""
    return a(a, b, c), lambda context, builder, signature, args: builder.fma(*args)


def _c_pow(typing: Any, a: Any, k: Any) -> Any:
    """The C library's pow, which the compiler may not swap for a product or a square root."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(DOUBLE, [DOUBLE, DOUBLE])
        function = cgutils.get_or_insert_function(builder.module, kind, "pow")
        function.attributes.add("nobuiltin")
        return builder.call(function, args)

    return a(a, k), build


def _add_scaled(typing: Any, to: Any, i: Any, source: Any, j: Any, factor: Any) -> Any:
    """to[i : i + LANES] += source[j : j + LANES] · factor, as one vector operation."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def address(which: int) -> Any:
            array = context.make_array(signature.args[which])(context, builder, args[which])
            return builder.bitcast(builder.gep(array.data, [args[which + 1]]), VECTOR.as_pointer())

        factors = ir.Constant(VECTOR, ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, args[4], ir.IntType(32)(lane))
        products = builder.fmul(builder.load(address(2), align=8), factors)
        builder.store(
            builder.fadd(builder.load(address(0), align=8), products), address(0), align=8
        )

    return types.void(to, types.intp, source, types.intp, factor), build


fma, c_pow, add_scaled = intrinsic(_fma), intrinsic(_c_pow), intrinsic(_add_scaled)
