#include "hardware/gpu/smi.hpp"

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"

namespace pinyon::hardware {
namespace {

constexpr Seconds k_limit{20};

}  // namespace

std::map<int, GpuReading> Smi::read(const Work& work) const {
  std::map<int, GpuReading> readings;
  for (const Gpu& gpu : list(work)) readings[gpu.index] = gpu.reading;
  return readings;
}

std::string Smi::run(const std::vector<std::string>& arguments, const Work& work) const {
  ProcessSpec spec{.argv = {find_vendor_program(program()).value_or(program())}, .capture_bytes = 32 << 20};
  spec.argv.insert(spec.argv.end(), arguments.begin(), arguments.end());
  const ProcessResult result = run_process(spec, k_limit, work);
  if (result.ok()) return result.out.empty() ? result.err : result.out;
  const std::string said = printable(trim(result.out + result.err));
  const std::size_t shown = std::min<std::size_t>(said.size(), 300);  // its usage comes before its complaint
  std::string ending = said.substr(said.size() - shown);
  std::ranges::replace(ending, '\n', ' ');
  throw failure("{} {}{}", program(), result.cause, ending.empty() ? "" : ": " + ending);
}

std::optional<double> leading_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('(')) text.remove_prefix(1);
  return parse_number(text.substr(0, text.find_first_not_of("0123456789.")));
}

}  // namespace pinyon::hardware
