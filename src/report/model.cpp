#include "report/model.hpp"

#include <cmath>

namespace pinyon::report {
namespace {

const Raw* find_raw(const std::vector<Raw>& raw, std::string_view metric) {
  for (auto entry = raw.rbegin(); entry != raw.rend(); ++entry) {
    if (entry->key->name == metric || entry->key->metric == metric) return &*entry;
  }
  return nullptr;
}

}  // namespace

std::string_view name_of(Domain domain) {
  constexpr std::string_view k_names[] = {"gpu_kernel",   "gpu_pass",     "gpu_finding", "kernel_codegen",
                                          "cpu_function", "framework_op", "benchmark",   "build_phase",
                                          "build_step",   "build_diag",   "ci_step",     "repo_change"};
  return k_names[static_cast<int>(domain)];
}

bool means_loss(std::string_view warning) {
  return warning == "cut_off" || warning == "unreadable_files" || warning == "damaged_files";
}

std::optional<double> Metrics::get(const Term& term) const {
  for (const Entry& entry : m_entries) {
    if (entry.term == &term) return entry.value;
  }
  return std::nullopt;
}

std::optional<double> Metrics::get(std::string_view name) const {
  for (const Entry& entry : m_entries) {
    if (entry.term->name == name) return entry.value;
  }
  return std::nullopt;
}

void Metrics::set(const Term& term, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  for (Entry& entry : m_entries) {
    if (entry.term == &term) {
      entry.value = *value;
      return;
    }
  }
  if (m_entries.empty()) m_entries.reserve(4);
  m_entries.push_back({&term, *value});
}

std::optional<double> Unit::raw_number(std::string_view metric) const {
  const Raw* found = find_raw(raw, metric);
  const double* number = found ? std::get_if<double>(&found->value) : nullptr;
  if (!number || !found->key->to_base) return std::nullopt;
  return *number * *found->key->to_base;
}

std::optional<std::string_view> Unit::raw_text(std::string_view metric) const {
  const Raw* found = find_raw(raw, metric);
  const auto* text = found ? std::get_if<const std::string*>(&found->value) : nullptr;
  if (!text) return std::nullopt;
  return **text;
}

const std::string& Pool::keep(std::string_view text) {
  auto found = m_texts.find(text);
  if (found == m_texts.end()) {
    found = m_texts.emplace(text).first;
    m_bytes += text.size() + 2 * sizeof(std::string);
  }
  return *found;
}

const RawKey* Pool::key(const RawKey& key) {
  auto found = m_keys.find(key);
  if (found == m_keys.end()) {
    found = m_keys.insert({keep(key.name), keep(key.unit), keep(key.metric), key.to_base}).first;
    m_bytes += 2 * sizeof(RawKey);
  }
  return &*found;
}

void Report::warn(std::string_view name, std::string_view message, std::int64_t count) {
  if (count <= 0) return;
  for (Warning& warning : warnings) {
    if (warning.name == name) {
      warning.count += count;
      return;
    }
  }
  warnings.push_back({std::string(name), count, std::string(message)});
}

}  // namespace pinyon::report
