#include "tools/core/view.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tools/image.hpp"

namespace pinyon::tools::core {
namespace {

/// With its directions, an answer stays under 8 KB.
constexpr std::size_t k_answer_bytes = 6000;
constexpr std::size_t k_most_bytes = 7900;
constexpr std::size_t k_error_bytes = 3000;

Params brief_params(const View& view, const Tool& full) {
  Params params;
  for (const auto& [name, description] : view.params) {
    const auto found = std::ranges::find(full.params, name, &Param::name);
    if (found == full.params.end()) throw failure("the tool {} has no parameter '{}'", view.name, name);
    Param& param = params.emplace_back(*found);
    param.description = description;
    param.schema = nullptr;
    param.required |= std::ranges::count(view.required, name) > 0;
    if (param.fallback == "" || param.fallback == false) param.fallback = nullptr;
  }
  return params;
}

Json answer_through(const View& view, const Tool& full, const Json& arguments, const Work& work) {
  Json given = Json::object();
  for (const auto& entry : arguments.items()) {
    if (!entry.value().is_null()) given[entry.key()] = entry.value();
  }
  try {
    Json answer = full.run(checked_arguments(full.params, given), work);
    Reply reply(view.trim ? view.trim(std::move(answer), given) : std::move(answer), given);
    const std::string how = view.direct(reply);
    return std::move(reply).finish(how);
  } catch (const Error& error) {
    throw Error(error.kind(), shorten(error.what(), k_error_bytes));
  }
}

}  // namespace

Reply::Reply(Json answer, const Json& arguments)
    : m_answer(std::move(answer)),
      m_arguments(arguments),
      m_image(detach_image(m_answer)),
      m_cuts(cut_to(m_answer, k_answer_bytes)) {}

std::size_t Reply::lacks(const std::string& list, std::size_t count, const std::string& how) {
  if (const auto cut = m_cuts.rows.extract(list)) count += cut.mapped();
  if (count > 0) m_left_out.push_back({{"what", list}, {"count", count}, {"how", how}});
  return count;
}

void Reply::leaves_out(const std::string& what, const std::string& how) {
  m_left_out.push_back({{"what", what}, {"how", how}});
}

void Reply::next(const std::string& tool, Json arguments, const std::string& why) {
  m_next = {{"tool", tool}, {"arguments", std::move(arguments)}, {"why", why}};
}

Json Reply::finish(const std::string& how) && {
  while (!m_cuts.rows.empty()) lacks(std::string(m_cuts.rows.begin()->first), 0, how);
  if (m_cuts.texts) leaves_out("the ends of long texts", how);
  m_answer["left_out"] = std::move(m_left_out);
  m_answer["next"] = std::move(m_next);
  if (to_text(m_answer).size() > k_most_bytes) cut_to(m_answer, k_most_bytes);  // paths of a thousand bytes
  if (!m_image.is_null()) m_answer[k_image_key] = std::move(m_image);
  return std::move(m_answer);
}

Json only(const Json& object, std::initializer_list<const char*> keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    if (const Json& value = member(object, key); !value.empty()) kept[key] = value;
  }
  return kept;
}

Tool tool_of(const View& view) {
  const Tool& full = find_tool(view.name);
  Tool tool{.name = view.name,
            .description = view.description,
            .params = brief_params(view, full),
            .effect = full.effect,
            .run = std::bind_front(answer_through, view, std::cref(full)),
            .failure_fields = [view](const Json&) {
              std::error_code ignored;
              return Json{{"repair", fmt::format("{} Paths are relative to {}.", view.repair,
                                                 fs::current_path(ignored).string())},
                          {"example", parse_json(view.example, "the example")}};
            }};
  const auto is_offered = [&](const std::string& name) {
    return std::ranges::count(tool.params, name, &Param::name) > 0;
  };
  std::ranges::copy_if(full.effect_params, std::back_inserter(tool.effect_params), is_offered);
  if (!full.effect_params.empty() && tool.effect_params.empty()) tool.effect = Effect::reads;
  return tool;
}

}  // namespace pinyon::tools::core
