// What a kernel does, by its (demangled) name.
#pragma once

#include <string_view>

namespace pinyon::trace {

bool is_communication(std::string_view kernel);
/// ROCm runs some copies as kernels.
bool is_copy_kernel(std::string_view kernel);
/// One that the GPU's runtime starts for its own ends, and not the user's code.
bool is_runtime_kernel(std::string_view kernel);

/// One of: communication, attention, gemm, moe_gemm, routing, convolution, normalization, softmax, kv_cache,
/// embedding, optimizer, quantization, copy, indexing, reduction, elementwise, other. The name of the
/// operator that launched it, if known, settles what the kernel's name leaves open.
std::string_view kernel_kind(std::string_view kernel, std::string_view op = {});

}  // namespace pinyon::trace
