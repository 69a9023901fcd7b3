// Which variables and flags hold secrets, going by their names.
#pragma once

#include <string_view>

namespace pinyon {

/// For hiding values in texts, which a false alarm would garble: HF_TOKEN, but not HF_TOKEN_PATH.
bool names_a_secret(std::string_view name);

/// For withholding variables, where a false alarm costs little. True of all the above, and more.
bool may_name_a_secret(std::string_view name);

}  // namespace pinyon
