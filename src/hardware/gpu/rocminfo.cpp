// Reads what rocminfo prints.
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "hardware/gpu/smi.hpp"

namespace pinyon::hardware {
namespace {

/// What one agent's lines say, under the heading above them where the same label occurs under several.
class Agent {
 public:
  void add(std::string_view line) {
    const std::size_t colon = line.find(':');
    const std::string label(trim(line.substr(0, colon)));
    const std::string value(colon == std::string_view::npos ? "" : trim(line.substr(colon + 1)));
    if (colon == std::string_view::npos && label.size() > 2 && label[1] == ' ') {
      m_values.emplace(m_heading + "/" + label[0], trim(label.substr(2)));
    } else if (value.empty() && colon != std::string_view::npos) {
      m_heading = label;
    } else if (label == "Segment") {
      m_heading = value.substr(0, value.find(';'));
    } else {
      m_values.emplace(label, value);
      m_values.emplace(m_heading + "/" + label, value);
    }
  }

  std::string text(const std::string& label) const {
    const auto found = m_values.find(label);
    return found == m_values.end() ? "" : found->second;
  }

  std::optional<double> number(const std::string& label) const { return leading_number(text(label)); }

 private:
  std::map<std::string, std::string> m_values;
  std::string m_heading;
};

ComputeSpec spec_of(const Agent& agent) {
  using Names = std::pair<const char*, const char*>;
  ComputeSpec spec;
  const auto add = [&](const char* name, const std::vector<std::string>& labels) {
    std::vector<std::int64_t> values;
    for (const std::string& label : labels) {
      if (const auto value = agent.number(label)) values.push_back(static_cast<std::int64_t>(*value));
    }
    if (values.size() == labels.size()) spec.numbers.emplace_back(name, values);
  };
  for (const auto& [name, label] : {Names{"compute_units", "Compute Unit"},
                                    {"simds_per_cu", "SIMDs per CU"},
                                    {"shader_engines", "Shader Engines"},
                                    {"wavefront_size", "Wavefront Size"},
                                    {"max_workgroup_size", "Workgroup Max Size"},
                                    {"max_waves_per_cu", "Max Waves Per CU"},
                                    {"max_workitems_per_cu", "Max Work-item Per CU"},
                                    {"grid_max_size", "Grid Max Size"},
                                    {"l1_cache_kb", "L1"},
                                    {"l2_cache_kb", "L2"},
                                    {"l3_cache_kb", "L3"},
                                    {"cacheline_bytes", "Cacheline Size"},
                                    {"lds_size_kb", "GROUP/Size"},
                                    {"chip_id", "Chip ID"}})
    add(name, {label});
  for (const auto& [name, label] :
       {Names{"max_workgroup_size_xyz", "Workgroup"}, {"grid_max_size_xyz", "Grid"}}) {
    const std::string heading = std::string(label) + " Max Size per Dimension/";
    add(name, {heading + "x", heading + "y", heading + "z"});
  }
  for (const auto& [name, label] :
       {Names{"isa_name", "ISA Info/Name"}, {"marketing_name", "Marketing Name"}, {"gpu_uuid", "Uuid"}}) {
    if (!agent.text(label).empty()) spec.texts.emplace_back(name, agent.text(label));
  }
  return spec;
}

Gpu gpu_of(const Agent& agent, int index) {
  Gpu gpu{GpuVendor::amd, index, index, agent.text("Marketing Name"), agent.text("Name"), agent.text("Uuid")};
  if (const auto id = agent.number("BDFID")) {
    const auto bits = static_cast<unsigned>(*id);
    gpu.bus = fmt::format("{:02x}:{:02x}.{:x}", bits >> 8 & 0xff, bits >> 3 & 0x1f, bits & 7);
  }
  if (const auto kib = agent.number("GLOBAL/Size")) gpu.memory_bytes = *kib * 1024;
  gpu.clock_max_mhz.core = agent.number("Max Clock Freq. (MHz)");
  gpu.compute_spec = spec_of(agent);
  return gpu;
}

}  // namespace

std::vector<Gpu> parse_rocminfo(std::string_view text) {
  std::vector<Agent> agents;
  for (const std::string_view line : split_lines(text)) {
    if (trim(line).starts_with("Agent ") && parse_integer(trim(trim(line).substr(6)))) agents.emplace_back();
    if (!agents.empty()) agents.back().add(line);
  }
  std::vector<Gpu> gpus;
  for (const Agent& agent : agents) {
    if (agent.text("Name").starts_with("gfx")) gpus.push_back(gpu_of(agent, static_cast<int>(gpus.size())));
  }
  return gpus;
}

}  // namespace pinyon::hardware
