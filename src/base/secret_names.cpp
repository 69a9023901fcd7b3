#include "base/secret_names.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace pinyon {
namespace {

/// These also count as a part of a word, as in PGPASSWORD.
constexpr std::array k_telling_parts{"TOKEN",      "SECRET",      "PASSWORD", "PASSWD", "PASSPHRASE",
                                     "CREDENTIAL", "CREDENTIALS", "APIKEY",   "COOKIE", "WEBHOOK"};
constexpr std::array k_telling_words{"KEY", "PASS", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "DSN"};

bool is_among(std::string_view word, const auto& words) {
  return std::ranges::count(words, word) > 0;
}

}  // namespace

bool names_a_secret(std::string_view name) {
  std::string upper = replaced(to_upper(name), "-", "_");
  upper.erase(upper.find_last_not_of("_0123456789") + 1);  // HF_TOKEN_2
  // A tokenizer's special tokens, and sizes such as KV_BYTES_PER_TOKEN.
  for (const char* harmless : {"EOS_TOKEN", "BOS_TOKEN", "PAD_TOKEN", "STOP_TOKEN", "_PER_TOKEN"}) {
    if (upper.ends_with(harmless)) return false;
  }
  return is_among(upper.substr(upper.rfind('_') + 1), k_telling_words) ||
         std::ranges::any_of(k_telling_parts, [&](const char* part) { return upper.ends_with(part); });
}

bool may_name_a_secret(std::string_view name) {
  const std::string upper = to_upper(name);
  const auto is_part = [&](const char* part) {
    return contains(upper, part) && !contains(upper, "TOKENIZER");
  };
  const auto tells = [](std::string_view word) {
    return is_among(word, k_telling_words) || word == "KEYS" || word == "SESSION";
  };
  return names_a_secret(name) || is_part("PRIVATE") || is_part("PASSW") ||
         std::ranges::any_of(k_telling_parts, is_part) || std::ranges::any_of(split(upper, '_'), tells);
}

}  // namespace pinyon
