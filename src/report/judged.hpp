// pinyon's own reports and the answers of analyze and compare, which have Magpie's layout.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "report/model.hpp"

namespace pinyon::report {

/// A judged kernel's unit has the raw values `verdict`, `position` (0 for the baseline), `device`,
/// `precision` and `threads`.
constexpr std::string_view k_judged_format = "pinyon";

/// Each kernel's state, from the `results` of an analysis or of a comparison.
const Json& kernel_states(const Json& results);
/// The object that holds a state's `kernel_id`: itself in a tool's answer, its `extra` in a stored report.
const Json& identity_of(const Json& state);

/// For a document that is in memory. The report may have no units.
std::shared_ptr<const Report> judged_report(const Json& document);

}  // namespace pinyon::report
