// A kernel takes at least as long as its busiest pipe or memory level needs, so the largest share of any
// peak is its share of the roof, and the inverse bounds its speedup.
#include "roofline/placement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"

namespace pinyon::roofline {
namespace {

using hardware::ComputePeak;
using hardware::Level;
using hardware::MemoryLevel;
using hardware::Peaks;
using hardware::Pipe;
using hardware::Precision;

/// No GPU of the device list has more cache. It stands in where a device's caches are unknown.
constexpr double k_most_cache_bytes = 320 << 20;

const ComputePeak* own_peak(const Operations& work, const Peaks& peaks) {
  if (work.pipe) return peaks.find(*work.precision, *work.pipe);
  const ComputePeak* vector = peaks.find(*work.precision, Pipe::vector);
  const ComputePeak* matrix = peaks.find(*work.precision, Pipe::matrix);
  if (vector == nullptr || matrix == nullptr) return vector != nullptr ? vector : matrix;
  return matrix->flops.per_second > vector->flops.per_second ? matrix : vector;
}

void add_pipe(Placement& placement, const Operations& work, double seconds, const Peaks& peaks) {
  if (work.flops <= 0) return;
  if (!work.precision) {
    placement.complete = false;
    return;
  }
  const ComputePeak* peak = own_peak(work, peaks);
  if (peak == nullptr) {
    const std::string kind =
        fmt::format("{}{}", name_of(*work.precision), work.pipe == Pipe::matrix ? " matrix" : "");
    // Without instructions of their own, narrow floats are widened to fp32.
    const bool widened =
        work.pipe != Pipe::matrix && work.precision != Precision::fp64 && work.precision != Precision::int8;
    if (widened) peak = peaks.find(Precision::fp32, Pipe::vector);
    if (peak == nullptr || work.flops / seconds > peak->flops.per_second) {
      placement.notes.push_back(fmt::format("No {} peak is known for this device.", kind));
      placement.complete = false;
      return;
    }
    placement.notes.push_back(
        fmt::format("No {} peak is known for this device, so that of fp32 stands in.", kind));
  }
  const std::string name = name_of(*peak);
  auto limit = std::ranges::find(placement.limits, name, &Limit::name);
  if (limit == placement.limits.end())
    limit = placement.limits.insert(limit, {.name = name, .peak = peak->flops});
  limit->amount += work.flops;
}

void add_level(Placement& placement, const MemoryLevel* level, double bytes) {
  if (level == nullptr || !level->bytes) return;
  placement.limits.push_back({std::string(title_of(level->level)), level->level, bytes, *level->bytes});
}

/// The fastest level that could hold so much, with the faster ones' help. Null if that may be an unknown
/// cache.
const MemoryLevel* home_of(double bytes, const Peaks& peaks) {
  double room = 0;
  for (const MemoryLevel& level : peaks.memory) {
    if (level.level == Level::dram) return room > 0 || bytes > k_most_cache_bytes ? &level : nullptr;
    room += level.capacity_bytes.value_or(0);
    if (level.capacity_bytes && bytes <= room) return &level;
  }
  return nullptr;
}

double highest(const hardware::Rate& rate) {
  return rate.highest.value_or(rate.per_second);
}

void add_tensors(Placement& placement, const Point& point, const Peaks& peaks) {
  const double bytes = *point.tensor_bytes;
  const MemoryLevel* home = home_of(bytes, peaks);
  const bool rated = home != nullptr && home->bytes;
  const MemoryLevel* roof = rated ? home : peaks.find(Level::dram);
  add_level(placement, roof, bytes);
  placement.impossible = rated && bytes / point.seconds > 2 * highest(*home->bytes);
  if (!rated && roof != nullptr && roof->bytes && bytes / point.seconds > roof->bytes->per_second) {
    placement.notes.emplace_back("Its tensors may fit in a cache, whose bandwidth is not known.");
  }
}

}  // namespace

double Point::flops() const {
  double sum = 0;
  for (const Operations& work : operations) sum += work.flops;
  return sum;
}

bool Point::has_work() const {
  return seconds > 0 && (!operations.empty() || !traffic.empty() || tensor_bytes);
}

std::string main_pipe(const Placement& placement) {
  const auto flops = [](const Limit& limit) { return limit.level ? 0 : limit.amount; };
  const auto main = std::ranges::max_element(placement.limits, {}, flops);
  return main == placement.limits.end() || main->level ? "" : main->name;
}

Placement place(const Point& point, const Peaks& peaks) {
  if (!(point.seconds > 0)) return {};
  Placement placement{.complete = !point.operations.empty()};
  for (const Operations& work : point.operations) add_pipe(placement, work, point.seconds, peaks);
  for (const LevelBytes& seen : point.traffic) add_level(placement, peaks.find(seen.level), seen.bytes);
  if (point.traffic.empty() && point.tensor_bytes) add_tensors(placement, point, peaks);
  placement.complete &=
      std::ranges::any_of(placement.limits, [](const Limit& limit) { return limit.level.has_value(); });
  std::erase_if(placement.limits, [](const Limit& limit) { return !(limit.amount > 0); });
  for (Limit& limit : placement.limits) {
    const double rate = limit.amount / point.seconds;
    const double slack = peaks.quick ? 1.15 : limit.peak.measured ? 1.05 : 1.01;
    limit.share = rate / limit.peak.per_second;
    placement.above_roof |= rate > slack * highest(limit.peak);
  }
  std::ranges::stable_sort(placement.limits, std::greater{}, &Limit::share);
  return placement;
}

Placement place(std::optional<double> flops, std::optional<double> tensor_bytes, double seconds,
                std::string_view dtype, const Peaks& peaks) {
  Point point{.seconds = seconds, .tensor_bytes = tensor_bytes};
  if (flops) point.operations.push_back({*flops, hardware::parse_precision(dtype)});
  return place(point, peaks);
}

std::string format_share(double share) {
  const double percent = 100 * share;
  return percent >= 9.95 ? fmt::format("{:.0f}%", percent) : fmt::format("{:.2g}%", percent);
}

std::string describe(const Placement& placement) {
  if (placement.limits.empty()) return "";
  const Limit& bound = placement.limits.front();
  const std::string share = format_share(bound.share);
  if (placement.above_roof) return fmt::format("above its roof, at {} of the {} peak", share, bound.name);
  const std::string where = placement.complete
                                ? fmt::format("bound by {} at {} of its roof", bound.name, share)
                                : fmt::format("at {} of the {} peak", share, bound.name);
  if (!placement.complete || bound.share > 0.995) return where;
  return fmt::format("{}; at best {} times faster", where, format_number(1 / bound.share));
}

}  // namespace pinyon::roofline
