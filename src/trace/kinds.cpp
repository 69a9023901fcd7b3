#include "trace/kinds.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"

namespace pinyon::trace {
namespace {

struct Rule {
  std::string_view kind;
  std::string_view words;  ///< In lower case, between spaces; '^' anchors one to the start.
};

// The first rule that matches wins, so a narrow one stands before the broad one that would hide it.
constexpr Rule k_rules[] = {
    // Inductor names a kernel after its neighbours in the graph too, but its prefix tells the truth.
    {"elementwise", "^triton_poi_ ^triton_for_"},
    {"kv_cache", "reshape_and_cache concat_and_cache kvcache kv_cache kv_indices page_indices kv_buffer"},
    {"attention", "attention attn fmha flash_fwd flash_bwd sdpa mla_ mha_ prefillwith decodewith"},
    {"routing",
     "routing router moe_align moe_sort moesorting topk_softmax topkgating gatingsoftmax grouped_topk "
     "topk_forward bitmatrix finalize_matmul moe_sum moe::dev::finalize"},
    {"moe_gemm", "matmul_ogs fused_moe fmoe moe_gemm moe_stage moe_ck moe_wna16 ^bmm_mx ^bmm_bfloat16_mx"},
    {"normalization",
     "rmsnorm rms_norm layernorm layer_norm batch_norm batchnorm group_norm groupnorm ::bn_ "
     "^bn_ rowwisemoments gammabeta mean_mul_pow_rsqrt"},
    {"convolution",
     "convol conv1d conv2d conv3d _conv_ ::conv ^conv_ _conv< depthwise fprop dgrad wgrad winograd scudnn "
     "implicit_gemm ^igemm_ cask_cudnn im2col col2im miopensp3"},
    {"gemm",
     "gemm gemv matmul mat_mul matrixmul ^cijk_ nvjet wvsplitk wvspltk splitkreduce marlin ^bmm_ _mm_ "
     "^triton_tem_ ^triton_mm"},
    {"softmax", "softmax"},
    {"embedding", "embeddingbag embedding_bag embedding_codegen embedding_backward embedding_forward"},
    {"optimizer", "adam sgd adagrad multi_tensor_apply"},
    {"quantization", "quant"},
    {"copy", "copy transpose nchwtonhwc nhwctonchw permute memcpy"},
    {"indexing", "index indices gather scatter sort topk devicescan"},
    {"reduction", "reduce argmax _pool_ ^triton_red_ ^triton_per_ ^dot_kernel"},
    {"elementwise", "elementwise act_and_mul silu gelu relu rotary rope fill dropout subtensorop"},
};

bool has_word(std::string_view lower, std::string_view words) {
  return std::ranges::any_of(split(words, ' '), [&](std::string_view word) {
    return word.starts_with('^') ? lower.starts_with(word.substr(1)) : contains(lower, word);
  });
}

std::string_view kind_by_rules(std::string_view lower) {
  for (const Rule& rule : k_rules) {
    if (has_word(lower, rule.words)) return rule.kind;
  }
  return {};
}

}  // namespace

bool is_communication(std::string_view kernel) {
  // A bare "all_reduce" would catch fused Triton kernels.
  return has_word(to_lower(kernel), "nccl rccl cross_device_reduce multimem_all_reduce deep_ep:: dpsk::ep::");
}

bool is_copy_kernel(std::string_view kernel) {
  return kernel.starts_with("MEMORY_COPY_") || kernel.starts_with("__amd_rocclr_copyBuffer");
}

bool is_runtime_kernel(std::string_view kernel) {
  return is_copy_kernel(kernel) || has_word(kernel, "^__amd_rocclr_ ^__hip_");
}

std::string_view kernel_kind(std::string_view kernel, std::string_view op) {
  if (is_communication(kernel)) return "communication";
  const std::string name = to_lower(bare_name(kernel));
  const std::string_view function = std::string_view(name).substr(0, name.find('<'));
  if (contains(function, "elementwise")) {  // PyTorch's wrapper: its functor is in the template arguments
    return contains(name, "copy")                    ? "copy"
           : contains(function, "index_elementwise") ? "indexing"
                                                     : "elementwise";
  }
  std::string_view kind = kind_by_rules(function);
  if (kind.empty()) kind = kind_by_rules(name);
  const std::string_view by_op = kind_by_rules(to_lower(op));
  if (kind.empty()) return by_op.empty() ? "other" : by_op;
  return kind == "gemm" && (by_op == "convolution" || by_op == "moe_gemm") ? by_op : kind;
}

}  // namespace pinyon::trace
