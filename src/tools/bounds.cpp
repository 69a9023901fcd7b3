#include "tools/bounds.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pinyon::tools {
namespace {

/// An object with more members is a table, and may lose some; a smaller one is a record.
constexpr std::size_t k_largest_record = 32;

bool shorten_texts(Json& value, std::size_t limit) {
  if (value.is_string()) {
    const std::string& text = value.get_ref<const std::string&>();
    if (text.size() <= limit) return false;
    value = shorten(text, limit);
    return true;
  }
  bool shortened = false;
  for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item)
    shortened |= shorten_texts(*item, limit);
  return shortened;
}

struct List {
  Json* items = nullptr;
  std::size_t bytes = 0;
  std::string field;
};

void find_bulkiest(Json& value, const std::string& field, List& bulkiest) {
  if (value.size() > (value.is_array() ? 1 : k_largest_record)) {
    if (const std::size_t bytes = to_text(value).size(); bytes > bulkiest.bytes)
      bulkiest = {&value, bytes, field};
  } else if (value.is_structured()) {
    for (Json& item : value) find_bulkiest(item, field, bulkiest);
  }
}

bool cut_bulkiest(Json& answer, std::size_t bytes, Cuts& cuts) {
  List bulkiest;
  for (const auto& entry : answer.items()) find_bulkiest(entry.value(), entry.key(), bulkiest);
  if (bulkiest.items == nullptr) return false;
  const std::size_t count =
      std::max<std::size_t>(1, bulkiest.items->size() / (bulkiest.bytes > 2 * bytes ? 2 : 8));
  bulkiest.items->erase(std::prev(bulkiest.items->end(), static_cast<std::ptrdiff_t>(count)),
                        bulkiest.items->end());
  cuts.rows[bulkiest.field] += count;
  return true;
}

}  // namespace

void fit_answer(const Json& answer, AnswerSize most, std::initializer_list<Cut> cuts) {
  for (const Cut& cut : cuts) {
    do {
      if (to_text(answer, most.indent).size() <= most.bytes) return;
    } while (cut());
  }
}

Cut cut_longest(std::vector<Json*> lists, std::size_t least) {
  return [lists = std::move(lists), least] {
    Json* longest = nullptr;
    for (Json* list : lists) {
      if (list->is_structured() && list->size() > least &&
          (longest == nullptr || list->size() >= longest->size()))
        longest = list;
    }
    if (longest != nullptr) longest->erase(std::prev(longest->end()));
    return longest != nullptr;
  };
}

Cuts cut_to(Json& answer, std::size_t bytes) {
  Cuts cuts;
  const auto texts = [&](std::size_t limit) {
    return [&, limit] {
      cuts.texts |= shorten_texts(answer, limit);
      return false;
    };
  };
  const auto lists = [&] { return cut_bulkiest(answer, bytes, cuts); };
  fit_answer(answer, {.bytes = bytes, .indent = -1},
             {texts(2000), texts(1000), texts(500), lists, texts(100)});
  return cuts;
}

}  // namespace pinyon::tools
