#include "tools/roofline/findings.hpp"

#include <set>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace pinyon::tools {
namespace {

constexpr std::size_t k_digest_findings = 3;

}  // namespace

Json finding_json(const advice::Finding& finding) {
  Json evidence = Json::object();
  for (const auto& [name, value] : finding.evidence)
    evidence[std::string(name)] = value == std::round(value) ? value : rounded(value, 4);
  return {{"rule", finding.rule},
          {"kernel", finding.kernel.empty() ? Json() : Json(short_name(finding.kernel))},
          {"message", finding.message},
          {"evidence", std::move(evidence)},
          {"best_speedup", rounded_or_null(finding.best_speedup, 3)},
          {"stake_us", rounded_or_null(finding.stake_us, 3)},
          {"stake_pct", rounded_or_null(finding.stake_pct, 3)},
          {"try", finding.remedy}};
}

void add_top_findings(Json& digest, const report::Report& report, std::string_view selector,
                      const Work& work) {
  Json& findings = digest["findings"] = Json::array();
  std::set<std::string_view> rules;
  for (const advice::Finding& finding : advice::advise(report, {}, work)) {
    if (!selector.empty() && !selects(selector, finding.kernel)) continue;
    if (!rules.insert(finding.rule).second) continue;
    findings.push_back(finding_json(finding));
    findings.back().erase("evidence");  // the message has the values
    if (findings.size() == k_digest_findings) break;
  }
}

std::string render_findings(const Json& findings, const Style& style) {
  std::string text;
  for (const Json& finding : findings) {
    const Json& kernel = finding.at("kernel");
    std::vector<std::string> gain;
    if (finding.at("best_speedup").is_number())
      gain.push_back(fmt::format("at best {} times faster", format_number(finding.at("best_speedup"))));
    if (finding.at("stake_us").is_number())
      gain.push_back(format_duration_us(finding.at("stake_us")) + " at stake");
    text += style.paint(finding.at("rule").get<std::string>(), Colour::yellow) + " in " +
            style.paint(kernel.is_null() ? "the run" : shorten(kernel.get<std::string>(), 70), Colour::bold) +
            "\n" + style.wrap(finding.at("message").get<std::string>(), 2);
    if (!gain.empty()) text += style.wrap("Gain: " + join(gain, "; ") + ".", 2);
    text += style.wrap("Try: " + finding.at("try").get<std::string>(), 2);
  }
  return text;
}

}  // namespace pinyon::tools
