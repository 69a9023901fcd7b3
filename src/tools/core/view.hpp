// A core tool is a view of the full tool of its name: fewer parameters, and an answer that is bounded, says
// what it left out, and names the next call.
#pragma once

#include "tools/bounds.hpp"
#include "tools/tool.hpp"

namespace pinyon::tools::core {

/// An answer that fits, to which a view adds its directions.
class Reply {
 public:
  Reply(Json answer, const Json& arguments);

  const Json& answer() const { return m_answer; }
  /// As they were given.
  const Json& arguments() const { return m_arguments; }

  /// How many of the list's items were cut here.
  std::size_t was_cut(const std::string& list) const {
    return m_cuts.rows.contains(list) ? m_cuts.rows.at(list) : 0;
  }
  /// Notes that the list lacks `count` items beside those that were cut here, and how to get them. Returns
  /// how many it lacks in all.
  std::size_t lacks(const std::string& list, std::size_t count, const std::string& how);
  /// The same for something that cannot be counted.
  void leaves_out(const std::string& what, const std::string& how);
  void set(const char* key, Json value) { m_answer[key] = std::move(value); }
  /// A call that works as it stands.
  void next(const std::string& tool, Json arguments, const std::string& why);

  /// `how` leads to whatever was cut and no view has spoken for.
  Json finish(const std::string& how) &&;

 private:
  Json m_answer;
  Json m_arguments;
  Json m_image;
  Cuts m_cuts;
  Json m_left_out = Json::array();
  Json m_next;
};

struct View {
  std::string name;
  std::string description;
  /// The parameters that stay, with briefer descriptions.
  std::vector<std::pair<std::string, std::string>> params;
  std::vector<std::string> required;  ///< Beyond those that the full tool requires.
  /// What every error carries: how to call it, in a sentence and as JSON text.
  std::string repair;
  std::string example;
  /// Optional: takes out of the full answer what an agent can do without.
  std::function<Json(Json answer, const Json& arguments)> trim;
  /// Adds the directions, and returns how to get anything else that was cut.
  std::function<std::string(Reply& reply)> direct;
};

Tool tool_of(const View& view);

View compare_view();
View analyze_view();
View digest_view();
View diff_view();
View trace_view();
View roofline_view();
View advice_view();
View benchmark_view();

/// Those of these fields that hold something.
Json only(const Json& object, std::initializer_list<const char*> keys);

/// The call that judged the kernels of this report, if a core tool made it; else null.
Json call_behind(const std::string& report);

}  // namespace pinyon::tools::core
