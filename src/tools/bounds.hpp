// Keeps answers small enough for an agent's context.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace pinyon::tools {

/// How long an answer may print.
struct AnswerSize {
  std::size_t bytes = 0;
  int indent = 2;  ///< As for to_text.
};

/// Takes something out of an answer. False if there is nothing more that it could take.
using Cut = std::function<bool()>;

/// Applies each cut in turn, for as long as the answer is too long and the cut finds something.
void fit_answer(const Json& answer, AnswerSize most, std::initializer_list<Cut> cuts);

/// Takes the last item off the longest of these lists or objects, if that leaves at least `least`.
Cut cut_longest(std::vector<Json*> lists, std::size_t least);

/// What was taken out of an answer.
struct Cuts {
  std::map<std::string, std::size_t> rows;  ///< How many items, by the top-level field that held them.
  bool texts = false;                       ///< Whether long texts lost their ends.
};

/// For an answer of any shape: shortens the longest texts, then the bulkiest lists from their ends, until it
/// prints on one line of `bytes`.
Cuts cut_to(Json& answer, std::size_t bytes);

}  // namespace pinyon::tools
