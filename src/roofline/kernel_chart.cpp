#include "roofline/kernel_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "base/text.hpp"
#include "roofline/plot/colours.hpp"

namespace pinyon::roofline {
namespace {

using hardware::Level;
using hardware::Peaks;

/// With more kernels than this, each appears at its slowest level and at the one that bounds it.
constexpr std::size_t k_most_at_every_level = 10;
/// A pipe that a kernel barely touches gets no ceiling.
constexpr double k_least_share_of_flops = 0.05;

struct Look {
  Rgb colour;
  Shape shape;
};

/// In the order of Level.
constexpr Look k_looks[] = {{k_roof_colours[4], Shape::wedge},
                            {k_roof_colours[3], Shape::triangle},
                            {k_roof_colours[2], Shape::square},
                            {k_roof_colours[5], Shape::diamond},
                            {k_roof_colours[0], Shape::circle}};

const Look& look_of(Level level) {
  return k_looks[static_cast<int>(level)];
}

bool is_plotted(const Kernel& kernel) {
  const auto has_level = [](const Limit& limit) { return limit.level.has_value(); };
  return kernel.point.flops() > 0 && std::ranges::any_of(kernel.placement.limits, has_level);
}

/// "gemm<half>" of "void ns::gemm<half>(half const*, int)". The label's number tells namesakes apart.
std::string plain_name(const std::string& name) {
  std::string text = short_name(name);
  if (text != name) text.erase(text.rfind('#'));
  if (text.starts_with("void ")) text.erase(0, 5);
  if (const std::size_t scope = text.rfind("::", text.find_first_of("<( ")); scope != std::string::npos)
    text.erase(0, scope + 2);
  return std::string(without_parameters(text));
}

/// The kernel's levels from the fastest, of those that are drawn.
std::vector<const Limit*> levels_of(const Kernel& kernel, bool every_level) {
  std::vector<const Limit*> levels;
  for (const Limit& limit : kernel.placement.limits) {
    if (limit.level) levels.push_back(&limit);
  }
  std::ranges::sort(levels, {}, &Limit::level);
  const Limit* slowest = levels.back();
  std::erase_if(levels, [&](const Limit* limit) {
    const bool bounds = limit == kernel.placement.limits.data();
    return limit != slowest && !bounds && (!every_level || limit->level == Level::shared);
  });
  return levels;
}

/// Returns the index of the labelled point, which is that of the slowest level.
std::size_t add_points(Chart& chart, const Kernel& kernel, const std::string& label, bool every_level,
                       bool earlier) {
  const double flops = kernel.point.flops();
  const Limit* bound = kernel.placement.limits.data();
  const std::vector<const Limit*> levels = levels_of(kernel, every_level);
  for (const Limit* limit : levels) {
    const bool last = limit == levels.back();
    if (earlier && !last) continue;
    if (!earlier && limit != levels.front())
      chart.links.push_back({chart.points.size() - 1, chart.points.size()});
    chart.points.push_back(
        {.label = last ? label : "",
         .tooltip = fmt::format("{}, {}", short_name(kernel.name), limit->name),
         .intensity = flops / limit->amount,
         .flop_per_s = flops / kernel.point.seconds,
         .colour = look_of(*limit->level).colour,
         .shape = look_of(*limit->level).shape,
         .above_roof = kernel.placement.above_roof && (bound->level ? limit == bound : last),
         .earlier = earlier});
  }
  return chart.points.size() - 1;
}

/// Pipes with one peak share a line.
std::vector<ChartCeiling> ceilings_of(const Peaks& peaks) {
  std::map<double, std::vector<std::string>, std::greater<>> names;
  for (const hardware::ComputePeak& peak : peaks.compute)
    names[peak.flops.per_second].push_back(name_of(peak));
  std::vector<ChartCeiling> ceilings;
  for (const auto& [rate, pipes] : names) ceilings.push_back({join(pipes, ", "), rate});
  return ceilings;
}

}  // namespace

Peaks peaks_in_use(const Peaks& peaks, const std::vector<Shown>& shown) {
  const auto is_used = [&](std::string_view name) {
    return std::ranges::any_of(shown, [&](const Shown& each) {
      return std::ranges::any_of(std::array{each.kernel, each.before}, [&](const Kernel* kernel) {
        if (kernel == nullptr) return false;
        const std::vector<Limit>& limits = kernel->placement.limits;
        const auto limit = std::ranges::find(limits, name, &Limit::name);
        return limit != limits.end() && (limit->level || limit == limits.begin() ||
                                         limit->amount >= k_least_share_of_flops * kernel->point.flops());
      });
    });
  };
  Peaks used = peaks;
  std::erase_if(used.compute, [&](const hardware::ComputePeak& peak) { return !is_used(name_of(peak)); });

  std::erase_if(used.memory,
                [&](const hardware::MemoryLevel& level) { return !is_used(title_of(level.level)); });
  return used.compute.empty() && used.memory.empty() ? peaks : used;
}

std::optional<Chart> chart_of(const Peaks& peaks, const std::vector<Shown>& shown) {
  std::string device;
  for (const Shown& each : shown) {
    if (each.kernel->peaks.get() == &peaks) device = each.kernel->device;
  }
  std::vector<Shown> here = shown;
  const auto belongs = [&](const Kernel* kernel) {
    return kernel != nullptr && is_plotted(*kernel) && kernel->device == device;
  };
  std::erase_if(here, [&](const Shown& each) { return !belongs(each.kernel); });
  Chart chart{.title = peaks.device, .ceilings = ceilings_of(peaks_in_use(peaks, here))};
  if (chart.ceilings.empty()) chart.ceilings = ceilings_of(peaks);
  if (chart.ceilings.empty() && here.empty()) return std::nullopt;
  if (chart.ceilings.empty()) chart.title += " (no compute peak is known)";

  std::map<const Kernel*, std::size_t> drawn;
  for (const auto& [kernel, before] : here) {
    const std::size_t row = std::ranges::find(shown, kernel, &Shown::kernel) - shown.begin() + 1;
    std::string label =
        shown.size() == 1 ? plain_name(kernel->name) : fmt::format("{}. {}", row, plain_name(kernel->name));
    const std::string pipe = main_pipe(kernel->placement);
    if (chart.ceilings.size() > 1 && !pipe.empty()) label += fmt::format(" ({})", pipe);
    drawn[kernel] = add_points(chart, *kernel, label, here.size() <= k_most_at_every_level, false);
    if (!belongs(before)) continue;
    if (!drawn.contains(before)) drawn[before] = add_points(chart, *before, "", false, true);
    chart.links.push_back({drawn[before], drawn[kernel], true});
  }
  // Without a ceiling the slopes have no end, and this only sets the axes.
  const double top = chart.ceilings.empty()
                         ? 10 * std::ranges::max(chart.points, {}, &ChartPoint::flop_per_s).flop_per_s
                         : chart.ceilings[0].flop_per_s;
  for (const hardware::MemoryLevel& level : peaks.memory) {
    const Look& look = look_of(level.level);
    const bool has_points = std::ranges::count(chart.points, look.shape, &ChartPoint::shape) > 0;
    if (!level.bytes || (level.level == Level::shared && !has_points)) continue;
    // A slope that falls on another lets it show through.
    const bool covers = std::ranges::any_of(chart.roofs, [&](const ChartRoof& other) {
      return std::abs(other.bytes_per_s / level.bytes->per_second - 1) < 0.08;
    });
    chart.roofs.push_back({.label = std::string(title_of(level.level)),
                           .flop_per_s = top,
                           .bytes_per_s = level.bytes->per_second,
                           .colour = look.colour,
                           .dashed = covers,
                           .level_shape = look.shape});
  }
  if (chart.roofs.empty()) return std::nullopt;
  return chart;
}

}  // namespace pinyon::roofline
