import llvmlite.binding as llvm
import pytest

from basketry.runtime.aot.symbols import find_undefined_symbols
from basketry.runtime.aot.targets import Target

MODULE_IR = """
@external_table = external global i64
@own_table = global i64 1
declare i64 @_external_function(i64, i64, double)
declare void @unused_function()
declare double @llvm.log.f64(double)

define i64 @own_function(double %value) {
  %first = load i64, ptr @external_table
  %second = load i64, ptr @own_table
  %logarithm = call double @llvm.log.f64(double %value)
  %result = call i64 @_external_function(i64 %first, i64 %second, double %logarithm)
  ret i64 %result
}
"""


@pytest.mark.parametrize(
    "triple", ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu", "arm64-apple-darwin"]
)
def test_undefined_symbols_include_the_library_calls_that_llvm_adds(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    object_file = Target(triple).create_machine().emit_object(llvm.parse_assembly(MODULE_IR))
    assert find_undefined_symbols(object_file) == {"external_table", "_external_function", "log"}
